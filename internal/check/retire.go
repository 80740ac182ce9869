package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// Retirement says whether a subject can go.
type Retirement struct {
	*Result
	// Fingerprint is that of the finding which deleting the contract will give.
	Fingerprint string
}

// Retire lists what still blocks the retirement of a subject. It changes nothing.
func (g *Gate) Retire(subject string) Retirement {
	retirement := Retirement{Result: g.newResult()}
	items, err := g.itemsNamed(subject)
	g.fail("", err)
	for _, item := range items {
		r := g.newReview(item)
		r.Change, r.touched = Unchanged, true
		for _, consumer := range g.inventory.Consumers(item.Name) {
			r.report(consumer.Tag(retireConsumer.At(consumer.Place, "", "%s still reads %s", consumer.Describe(), item.Subject)))
		}
		r.findReferrers()
		r.findRegisteredReferrers()
		r.awaitRetention()
		g.policy.Waive(item.Name, r.Findings)
		finish(r.Findings)
		retirement.Subjects = append(retirement.Subjects, r.Subject)
		retirement.Fingerprint = contractRemoved.At(finding.Place{}, "", "").FingerprintFor(item.Name)
	}
	retirement.Errors = g.Failures()
	return retirement
}

// findReferrers reports the contracts that use the subject's file, or pin one of its versions.
func (r *review) findReferrers() {
	g, item := r.gate, r.item
	// A file that serves other subjects too stays when this one goes.
	fileGoes := len(g.Set.OfFile(item.File)) == 1
	g.readAll()
	for _, other := range g.Items {
		switch {
		case other.File == item.File:
		case other.Graph() == nil:
			g.fail(other.Subject, other.unread())
		case fileGoes && slices.Contains(other.Graph().Paths, item.File):
			r.report(retireReferrer.At(referenceTo(other, item.File), other.Name, "%s refers to %s", other.Subject, item.File))
		case len(other.Graph().Faults) > 0:
			fault := other.Graph().Faults[0]
			f := retireReferrer.At(fault.Place, other.Name, "%s may refer to %s, but cannot be read: %s", other.Subject, item.Subject, fault.Message)
			f.Fix = "mend that file, and ask again"
			r.report(f)
		default:
			for _, pin := range other.Settings.References {
				if registry.Qualify(other.Subject, pin.Subject) == item.Subject || pin.Subject == item.Name {
					r.report(retireReferrer.At(pin.Place, other.Name, "%s pins version %d of %s", other.Subject, pin.Version, item.Subject))
				}
			}
		}
	}
}

// referenceTo locates where an item's own file names another, or else its start.
func referenceTo(item *Item, file string) finding.Place {
	if root := item.Graph().Root; root != nil {
		for _, need := range root.Document.Needs() {
			if slices.ContainsFunc(root.References, func(to schema.Reference) bool { return to.Name == need.Name && to.File.Path == file }) {
				return root.Place(need.Span)
			}
		}
	}
	return finding.Place{File: item.File, Line: 1}
}

func (r *review) findRegisteredReferrers() {
	g, subject := r.gate, r.item.Subject
	if g.options.Server == nil {
		f := retireUnchecked.At(r.place(), "registry", "no registry was asked whether other subjects refer to %s", subject)
		f.Fix = "set SCHEMA_REGISTRY_URL or pass --registry"
		r.report(f)
		return
	}
	if g.live == nil {
		return // its failure is the run's
	}
	versions, err := g.live.Source.Versions(g.ctx, subject)
	g.fail(subject, err)
	var referrers []registry.SubjectVersion
	for _, version := range versions {
		if !version.Deleted {
			found, err := g.options.Server.ReferencedBy(g.ctx, subject, version.Version)
			g.fail(subject, err)
			referrers = append(referrers, found...)
		}
	}
	slices.SortFunc(referrers, func(a, b registry.SubjectVersion) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), a.Version-b.Version)
	})
	numbers := map[string][]string{}
	for _, referrer := range slices.Compact(referrers) {
		numbers[referrer.Subject] = append(numbers[referrer.Subject], fmt.Sprintf("version %d", referrer.Version))
	}
	for _, referrer := range referrers {
		if held := numbers[referrer.Subject]; held != nil && referrer.Subject != subject {
			f := retireReferrer.At(r.place(), referrer.Subject, "in the registry, %s refers to %s in %s", referrer.Subject, subject, finding.List(held))
			f.New = string(finding.FromRegistry)
			r.report(f)
			delete(numbers, referrer.Subject)
		}
	}
}

// awaitRetention counts from when writing stopped, which the schema's last change says nothing about.
func (r *review) awaitRetention() {
	item, now := r.item, r.gate.options.Now
	retention := item.Settings.Retention
	if retention == nil {
		f := retireUnchecked.At(item.Place, "retention", "%s declares no retention, so it is not known whether its messages are gone", item.Subject)
		f.Fix = "declare the topic's `retention` in the contract's entry"
		r.report(f)
		return
	}
	period := config.FormatDuration(*retention)
	stopped := func(lifecycle config.Lifecycle) bool { return lifecycle.State == config.NoNewWrites }
	if !stopped(item.Settings.Lifecycle) {
		f := retireRetention.At(item.Place, "retention", "producers may still write %s, so its retention of %s has not begun to run out", item.Subject, period)
		f.Fix = "once they have stopped, commit `lifecycle: {state: no-new-writes}` in the contract's entry"
		r.report(f)
		return
	}
	switch since, err := r.gate.archive.DeclaredSince(item.Contract, r.gate.options.Env, stopped); {
	case !since.IsZero() && now.Sub(since) >= *retention:
	case err != nil:
		r.trouble(err)
	case since.IsZero():
		f := retireRetention.At(item.Place, "retention", "the state no-new-writes of %s is not committed, so its retention of %s has not begun to run out", item.Subject, period)
		f.Fix = "commit it, and wait until the retention has run out"
		r.report(f)
	default:
		r.report(retireRetention.At(item.Place, "retention", "writes to %s stopped on %s, and its retention of %s %s", item.Subject, config.FormatDay(since), period, config.FormatEnd(since, *retention)))
	}
}
