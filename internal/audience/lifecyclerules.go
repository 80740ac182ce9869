package audience

import "github.com/schemagate/schemagate/internal/finding"

var (
	notDeprecated = finding.Rule{
		ID: "lifecycle/not-deprecated", Kind: finding.Policy, Severity: finding.Error,
		Summary: "a field was removed without notice",
		Why:     "The contract promises its readers, those that nobody listed too, time to leave a field.",
		Fix:     "put the field back and mark it deprecated, in the schema or under `lifecycle.fields`; remove it once the notice has run",
	}
	noticeRunning = finding.Rule{
		ID: "lifecycle/notice-running", Kind: finding.Policy, Severity: finding.Error,
		Summary: "a field was removed before its notice ended",
		Why:     "Readers were told that they had until then. The notice counts from the commit that brought the deprecation to the base branch.",
		Fix:     "put the field back until the notice has run",
	}
	deprecatedUse = finding.Rule{
		ID: "lifecycle/deprecated-use", Kind: finding.Policy, Severity: finding.Warning,
		Summary: "a consumer starts to use a deprecated field or contract",
		Why:     "It will have to move again, and until it has, it holds up the removal.",
		Fix:     "use the successor that the contract's owner names",
	}
	unwrittenUse = finding.Rule{
		ID: "lifecycle/unwritten-use", Kind: finding.Hazard, Severity: finding.Error,
		Summary: "a consumer uses a field that producers no longer write",
		Why:     "In every new message the consumer finds the default, and cannot tell it from a real value.",
		Fix:     "keep writing the field until the consumer has left it; waive this for one that needs it only in old messages",
	}
	fieldStillWritten = finding.Rule{
		ID: "lifecycle/still-written", Kind: finding.Policy, Severity: finding.Error,
		Summary: "a new sample sets a field in the state no-new-writes",
		Why:     "Samples stand for what producers send, and the field can go only once they have stopped.",
		Fix:     "leave the field out of the sample, or tie the sample to the older version that wrote it",
	}
	removedButPresent = finding.Rule{
		ID: "lifecycle/removed-field-present", Kind: finding.Policy, Severity: finding.Error,
		Summary: "the schema holds a field whose state is removed",
		Why:     "Old messages and old readers still give that name its old meaning.",
		Fix:     "take the field out of the schema, or give a new field another name",
	}
	noticeShortened = finding.Rule{
		ID: "config/notice-shortened", Kind: finding.Policy, Severity: finding.Error, Fixed: true,
		Summary: "a contract's notice period is shorter, or turned off",
		Why:     "A change could otherwise pass by shortening the notice that it does not give.",
		Fix:     "undo this edit, or accept it with a waiver",
	}
)
