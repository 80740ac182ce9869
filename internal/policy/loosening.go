package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

func loosened(rule finding.Rule, place finding.Place, setting, old, current string) finding.Finding {
	f := rule.At(place, setting, "%s changed from %s to %s", setting, cmp.Or(old, "unset"), cmp.Or(current, "unset"))
	f.Old, f.New = old, current
	return f
}

// LoosenedContract compares a contract's resolved settings with the base's.
// Enforced is the registry's level, or "" where none was read.
func (p *Policy) LoosenedContract(base *config.Config, old, current config.Settings, enforced schema.Level, place finding.Place) []finding.Finding {
	var findings []finding.Finding
	fallback := cmp.Or(enforced, schema.DefaultLevel)
	if oldLevel := cmp.Or(old.Compatibility, fallback); !cmp.Or(current.Compatibility, fallback).Implies(oldLevel) &&
		(old.Compatibility != "" || enforced == "") {
		findings = append(findings, loosened(levelLowered, place, "compatibility", string(oldLevel), string(cmp.Or(current.Compatibility, fallback))))
	}
	if old.JSONPolicy != schema.Lenient && current.JSONPolicy == schema.Lenient {
		findings = append(findings, loosened(levelLowered, place, "json_policy", string(schema.Strict), string(schema.Lenient)))
	}
	if old.Retention != nil && (current.Retention == nil || *current.Retention < *old.Retention) {
		findings = append(findings, loosened(historyShortened, place, "retention", duration(old.Retention), duration(current.Retention)))
	}
	if current.HistorySince != "" && current.HistorySince != old.HistorySince {
		findings = append(findings, loosened(historyShortened, place, "history_since", old.HistorySince, current.HistorySince))
	}
	// From then on the files are the history, and git's versions of them no longer count.
	if versioned := func(s config.Settings) bool { return s.Versioned != nil && *s.Versioned }; versioned(current) && !versioned(old) {
		findings = append(findings, loosened(historyShortened, place, "versioned", "false", "true"))
	}
	return append(findings, p.loweredRules(place, []ruleSettings{old.Rules, base.Rules}, []ruleSettings{current.Rules, p.config.Rules})...)
}

// LoosenedConfig compares what belongs to no one contract with the base's.
func (p *Policy) LoosenedConfig(base *config.Config, oldMeaning, meaning []string) []finding.Finding {
	if base == p.config {
		return nil
	}
	place := finding.Place{File: cmp.Or(p.config.File, base.File)}
	findings := p.loweredRules(place, []ruleSettings{base.Rules}, []ruleSettings{p.config.Rules})
	dropped := func(setting string, old, current []string) {
		for _, name := range old {
			if !slices.Contains(current, name) {
				findings = append(findings, Dropped(place, setting, name))
			}
		}
	}
	dropped("meaning", oldMeaning, meaning)
	dropped("require", base.Require, p.config.Require)
	reads := map[[2]string]bool{}
	for _, consumer := range p.config.Consumers {
		for _, subject := range consumer.Subjects {
			reads[[2]string{consumer.Name, subject}] = true
		}
	}
	for _, consumer := range base.Consumers {
		for _, subject := range consumer.Subjects {
			if !reads[[2]string{consumer.Name, subject}] {
				f := consumerRemoved.At(finding.Place{File: consumer.Place.File}, subject, "consumer %q no longer reads %s", consumer.Name, subject)
				findings = append(findings, consumer.Tag(f))
			}
		}
	}
	return findings
}

// Dropped reports that a list in the config lost an item that the gate checked.
func Dropped(place finding.Place, setting, item string) finding.Finding {
	f := requirementDropped.At(place, setting, "%s no longer lists %s", setting, item)
	f.Old = item
	return f
}

type ruleSettings = map[string]config.RuleSetting

// loweredRules looks at the rules that the first layer of either side sets; later layers stand behind it.
func (p *Policy) loweredRules(place finding.Place, old, current []ruleSettings) []finding.Finding {
	severity := func(layers []ruleSettings, id string) finding.Severity {
		for _, layer := range layers {
			if setting, ok := layer[id]; ok {
				return setting.Severity
			}
		}
		return p.rules[id].Severity
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(old[0])), maps.Keys(current[0]))
	slices.Sort(ids)
	var findings []finding.Finding
	for _, id := range slices.Compact(ids) {
		if before, now := severity(old, id), severity(current, id); now.Rank() < before.Rank() {
			f := loosened(ruleLowered, cmp.Or(current[0][id].Place, place), "rule "+id, string(before), string(now))
			f.Message = fmt.Sprintf("rule %s is turned down from %s to %s", id, before, now)
			findings = append(findings, f)
		}
	}
	return findings
}

func duration(value *time.Duration) string {
	if value == nil {
		return ""
	}
	return config.FormatDuration(*value)
}
