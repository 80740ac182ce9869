// Package policy decides what findings count for: their configured severity, the
// waivers that accept them, and whether a change loosens its own gate. It does no I/O.
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/suggest"
)

// Policy applies one config. It is safe for concurrent use.
type Policy struct {
	config *config.Config
	rules  map[string]finding.Rule
	now    time.Time

	mu   sync.Mutex
	used map[string]bool
}

// New returns the policy of a config, given every rule that exists.
func New(cfg *config.Config, rules []finding.Rule, now time.Time) *Policy {
	policy := &Policy{config: cfg, rules: map[string]finding.Rule{}, now: now, used: map[string]bool{}}
	for _, rule := range rules {
		policy.rules[rule.ID] = rule
	}
	return policy
}

// Faults reports rule settings that name no rule, or one that cannot be set.
func (p *Policy) Faults() []*config.Error {
	settings := []map[string]config.RuleSetting{p.config.Rules, p.config.Defaults.Rules}
	entries := slices.Clone(p.config.Contracts)
	for _, environment := range p.config.Environments {
		settings, entries = append(settings, environment.Rules), append(entries, environment.Contracts...)
	}
	for _, entry := range entries {
		settings = append(settings, entry.Rules)
	}
	var faults []*config.Error
	for _, rules := range settings {
		for id, setting := range rules {
			switch rule, known := p.rules[id]; {
			case !known:
				faults = append(faults, &config.Error{Place: setting.Place,
					Message: fmt.Sprintf("unknown rule %q%s", id, suggest.DidYouMean(id, slices.Sorted(maps.Keys(p.rules))))})
			case !rule.Configurable() && setting.Severity != rule.Severity:
				faults = append(faults, &config.Error{Place: setting.Place, Message: fmt.Sprintf("the severity of %s cannot be changed", id)})
			}
		}
	}
	slices.SortFunc(faults, func(a, b *config.Error) int {
		return cmp.Or(a.Place.Line-b.Place.Line, a.Place.Column-b.Place.Column)
	})
	return faults
}

// Rate gives findings the severity that the contract's rules or the config's set, and drops those that are off.
func (p *Policy) Rate(findings []finding.Finding, contractRules map[string]config.RuleSetting) []finding.Finding {
	for i, f := range findings {
		findings[i].Severity = cmp.Or(contractRules[f.Rule].Severity, p.config.Rules[f.Rule].Severity, f.Severity)
	}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Off })
}
