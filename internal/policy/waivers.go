package policy

import (
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
)

// Waive gives each finding its fingerprint within the subject, and its waiver if one holds.
func (p *Policy) Waive(subject string, findings []finding.Finding) {
	for i := range findings {
		f := &findings[i]
		f.Fingerprint = f.FingerprintFor(subject)
		f.Waivable = p.rules[f.Rule].Waivable()
		for _, waiver := range p.config.Waivers {
			if f.Waivable && waiver.Fingerprint == f.Fingerprint && !p.expired(waiver) {
				f.Waiver = &finding.Waiver{Reason: waiver.Reason, Owner: waiver.Owner, Expires: day(waiver.Expires)}
				p.mu.Lock()
				p.used[waiver.Fingerprint] = true
				p.mu.Unlock()
			}
		}
	}
}

// ReviewWaivers reports on the waivers themselves, after every finding went through Waive.
// Base is nil where the config has no earlier version to compare with. Whole says that every contract was checked.
func (p *Policy) ReviewWaivers(base *config.Config, whole bool) []finding.Finding {
	var findings []finding.Finding
	for _, waiver := range p.config.Waivers {
		report := func(rule finding.Rule, format string) {
			findings = append(findings, rule.At(waiver.Place, waiver.Fingerprint, format, waiver.Fingerprint, waiver.Owner, day(waiver.Expires), waiver.Reason))
		}
		covers := func(old config.Waiver) bool {
			return old.Fingerprint == waiver.Fingerprint && !old.Expires.Before(waiver.Expires)
		}
		if base != nil && !slices.ContainsFunc(base.Waivers, covers) {
			report(waiverAdded, "new waiver %s, owned by %s, until %s: %s")
		}
		if p.expired(waiver) {
			report(waiverExpired, "waiver %s, owned by %s, expired on %s: %s")
		} else if whole && !p.used[waiver.Fingerprint] {
			report(waiverUnused, "waiver %s, owned by %s, until %s, matches no finding: %s")
		}
	}
	return findings
}

func (p *Policy) expired(waiver config.Waiver) bool {
	return day(p.now) > day(waiver.Expires)
}

func day(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }
