package policy

import (
	"github.com/schemagate/schemagate/internal/finding"
)

// Rules lists the rules that this package reports.
func Rules() []finding.Rule {
	return []finding.Rule{levelLowered, historyShortened, ruleLowered, requirementDropped, consumerRemoved, waiverAdded, waiverExpired, waiverUnused}
}

const loosenedFix = "undo this edit, or accept it with a waiver"

var (
	levelLowered = finding.Rule{
		ID: "config/level-lowered", Kind: finding.Policy, Severity: finding.Error, Fixed: true,
		Summary: "a contract's level or JSON policy allows more than before",
		Why:     "A change could otherwise pass by lowering the level that it is checked at.",
		Fix:     loosenedFix,
	}
	historyShortened = finding.Rule{
		ID: "config/history-shortened", Kind: finding.Policy, Severity: finding.Error, Fixed: true,
		Summary: "a contract's retention is shorter, or its history starts elsewhere",
		Why:     "Versions whose data may still be replayed would no longer be protected.",
		Fix:     loosenedFix,
	}
	ruleLowered = finding.Rule{
		ID: "config/rule-lowered", Kind: finding.Policy, Severity: finding.Error, Fixed: true,
		Summary: "a rule is turned off or down",
		Why:     "A change could otherwise pass by turning off the rule that it breaks.",
		Fix:     loosenedFix,
	}
	requirementDropped = finding.Rule{
		ID: "config/requirement-dropped", Kind: finding.Policy, Severity: finding.Error, Fixed: true,
		Summary: "something that the gate checked is gone from the config",
		Why:     "A change could otherwise pass by deleting the requirement that it fails.",
		Fix:     loosenedFix,
	}
	consumerRemoved = finding.Rule{
		ID: "config/consumer-removed", Kind: finding.Policy, Severity: finding.Error, Fixed: true,
		Summary: "a consumer no longer lists a subject",
		Why:     "A change could otherwise pass by deleting the consumer that it breaks.",
		Fix:     "put the consumer back, or have its owner confirm with a waiver that it has left",
	}
	waiverAdded = finding.Rule{
		ID: "waiver/added", Kind: finding.Policy, Severity: finding.Warning, Fixed: true,
		Summary: "the change adds or extends a waiver",
		Why:     "A waiver lets a failing change through, so reviewers must see it.",
		Fix:     "have the waiver's owner approve this change",
	}
	waiverExpired = finding.Rule{
		ID: "waiver/expired", Kind: finding.Policy, Severity: finding.Warning,
		Summary: "a waiver has passed its date",
		Why:     "An expired waiver accepts nothing.",
		Fix:     "remove the waiver, or give it a later date",
	}
	waiverUnused = finding.Rule{
		ID: "waiver/unused", Kind: finding.Policy, Severity: finding.Note,
		Summary: "a waiver matches no finding",
		Why:     "The change that it accepted was merged or altered. The release of that change may still need it.",
		Fix:     "remove the waiver once its change is released",
	}
)
