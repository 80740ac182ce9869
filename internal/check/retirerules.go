package check

import "github.com/schemagate/schemagate/internal/finding"

func retireRules() []finding.Rule {
	return []finding.Rule{retireConsumer, retireReferrer, retireRetention, retireUnchecked}
}

var (
	retireConsumer = finding.Rule{
		ID: "retire/consumer", Kind: finding.Policy, Severity: finding.Error,
		Summary: "a subject that is to be retired has a consumer",
		Why:     "The consumer would be left without messages, or without their schema.",
		Fix:     "have its owner move it to the successor, and take the subject out of its entry",
	}
	retireReferrer = finding.Rule{
		ID: "retire/referrer", Kind: finding.Policy, Severity: finding.Error,
		Summary: "a subject that is to be retired is referred to by another",
		Why:     "A schema cannot be read without the ones that it refers to, and the registry refuses to delete those.",
		Fix:     "move the referrer to the successor, or retire it first",
	}
	retireRetention = finding.Rule{
		ID: "retire/retention", Kind: finding.Policy, Severity: finding.Error,
		Summary: "messages of a subject that is to be retired can still be replayed",
		Why:     "They cannot be decoded without their schema. The retention counts from the commit that set the contract's state to no-new-writes.",
		Fix:     "wait until the retention has run out",
	}
	retireUnchecked = finding.Rule{
		ID: "retire/unchecked", Kind: finding.Policy, Severity: finding.Warning,
		Summary: "something that may block a retirement is not known",
		Why:     "Only the registry knows the referrers of other repositories, and only a declared retention says when the data is gone.",
		Fix:     "supply what is missing, and ask again",
	}
)
