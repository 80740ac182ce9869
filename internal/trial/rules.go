package trial

import "github.com/schemagate/schemagate/internal/finding"

// Rules lists the rules that this package reports.
func Rules() []finding.Rule { return []finding.Rule{formatChanged, inheritedBreaks} }

var (
	formatChanged = finding.Rule{
		ID: "schema/format-changed", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "a subject changed its format",
		Why:     "A reader of one format cannot decode another, and the registry refuses the change at every level but NONE.",
		Fix:     "publish the new format under a new subject and topic, and move consumers over",
	}
	inheritedBreaks = finding.Rule{
		ID: "history/inherited", Kind: finding.Policy, Severity: finding.Note,
		Summary: "the version before this change had the same findings",
		Why:     "A change is blamed only for what it does, so that an old repository can adopt the gate.",
		Fix:     "if the data of those versions is gone, set history_since to a later commit, with a waiver for that edit",
	}
)
