package check

import (
	"slices"
	"strings"
	"sync"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/registry"
)

// A release judges a contract again when the registry moves under it.

func releaseRules() []finding.Rule { return []finding.Rule{rejected, concurrentVersion} }

var (
	rejected = finding.Rule{
		ID: "release/rejected", Kind: finding.Compatibility, Severity: finding.Error, Fixed: true, Unwaivable: true,
		Summary: "the registry refused a registration",
		Why:     "The subject or its level changed after the check, or the server has rules that its own check does not apply.",
		Fix:     "make the change compatible, or publish it under a new subject; a second release then finishes the rest",
	}
	concurrentVersion = finding.Rule{
		ID: "release/concurrent-version", Kind: finding.Policy, Severity: finding.Warning, Fixed: true,
		Summary: "someone else registered a version during the release",
		Why:     "That version went through no gate here, and whichever came second is the latest.",
		Fix:     "run one release at a time, and turn auto.register.schemas off in producers",
	}
)

// Recheck judges one item anew. Make the registry's client forget the subject first.
func (g *Gate) Recheck(item *Item) Subject {
	item.standing = sync.OnceValues(func() (*Standing, error) { return g.findStanding(item) })
	r := g.newReview(item)
	r.run()
	return r.Subject
}

// RecheckBefore judges an item that became the numbered version against those before it.
func (g *Gate) RecheckBefore(item *Item, number int) (Subject, error) {
	r, standing := g.newReview(item), &Standing{}
	standing.candidate, _ = item.link()
	if err := g.readVersions(item, standing); err != nil {
		return r.Subject, err
	}
	settings, err := r.adoptSettings()
	if err != nil {
		return r.Subject, err
	}
	if i := slices.IndexFunc(standing.stored, func(v registry.Version) bool { return v.Version >= number }); i >= 0 {
		standing.stored, standing.versions = standing.stored[:i], standing.versions[:i]
	}
	r.judgeLive(standing, settings)
	g.policy.Waive(item.Name, r.Findings)
	finish(r.Findings)
	return r.Subject, nil
}

// Refused is the finding for a registration that the registry found incompatible or invalid.
func (g *Gate) Refused(item *Item, err error) finding.Finding {
	said := serverSays([]string{withoutOldSchema(err.Error())})
	if registry.ClassOf(err) == registry.InvalidSchema {
		return g.about(item, serverInvalid, "the registry finds this schema invalid: %s", said)
	}
	return g.about(item, rejected, "%s was not registered: %s", item.Subject, said)
}

// withoutOldSchema cuts out the whole text of the version that a refusal quotes.
func withoutOldSchema(refusal string) string {
	if before, _, quotes := strings.Cut(refusal, " {oldSchema:"); quotes {
		return before + "])"
	}
	return refusal
}

// Overtaken is the finding for versions that someone else registered during a release.
func (g *Gate) Overtaken(item *Item, versions []finding.Version) finding.Finding {
	f := g.about(item, concurrentVersion, "someone else registered %s of %s during this release, so the schema was checked against that too", finding.ListVersions(versions), item.Subject)
	f.Against = versions
	return f
}

func (g *Gate) about(item *Item, rule finding.Rule, format string, args ...any) finding.Finding {
	findings := []finding.Finding{rule.At(finding.Place{File: item.File, Line: 1}, "", format, args...)}
	g.policy.Waive(item.Name, findings)
	finish(findings)
	return findings[0]
}
