package resolve

import "github.com/schemagate/schemagate/internal/finding"

var (
	malformed = finding.Rule{
		ID: "schema/malformed", Kind: finding.Invalid, Severity: finding.Error,
		Summary: "the file cannot be parsed",
		Why:     "The text breaks the syntax of its format or passes a stated limit, so nothing can be said about it.",
		Fix:     "correct the text at this place",
	}
	ambiguousReference = finding.Rule{
		ID: "schema/ambiguous-reference", Kind: finding.Invalid, Severity: finding.Error,
		Summary: "two equally near files supply one reference",
		Why:     "The nearest definition of a name wins. When two different ones are equally near, either choice would be a guess.",
		Fix:     "delete or rename one of them, or list it under exclude in schemagate.yaml",
	}
	tooManyReferences = finding.Rule{
		ID: "schema/too-many-references", Kind: finding.Invalid, Severity: finding.Error,
		Summary: "a schema reaches too many files",
		Why:     "The limit keeps a runaway generator from stalling the gate.",
		Fix:     "split the contract, or merge its smallest files",
	}
)

// Rules lists the rules that this package reports.
func Rules() []finding.Rule {
	return []finding.Rule{malformed, ambiguousReference, tooManyReferences}
}
