package check

import (
	"slices"
	"sync"

	"github.com/schemagate/schemagate/internal/audience"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// judgeAudience runs after the findings of an untouched contract were softened,
// since a change to a consumer or a sample answers for itself.
func (r *review) judgeAudience() {
	if candidate, _ := r.item.link(); candidate != nil {
		findings := r.gate.inventory.Judge(r.gate.ctx, r.audienceCase(candidate))
		r.Findings = append(r.Findings, findings...)
	}
}

func (r *review) audienceCase(candidate schema.Schema) audience.Case {
	timeline := sync.OnceValues(r.timeline)
	return audience.Case{
		Contract: r.item.Contract, Graph: r.item.Graph(), Candidate: candidate, Old: r.item.oldContract(),
		Touched: r.touched, Standard: r.standard, Outlines: r.outlines, Timeline: timeline, Rate: r.rate, Fault: r.fault,
		Replaced:  func() schema.Schema { return r.replaced(candidate, timeline) },
		Committed: func() (history.Chain, error) { return r.committedVersions("") },
	}
}

func (r *review) replaced(candidate schema.Schema, timeline func() (audience.Timeline, error)) schema.Schema {
	if r.Change == Unchanged {
		return candidate
	}
	if base := r.gate.baseVersion(r.item); base != nil {
		return base.Schema
	}
	if r.gate.live == nil && r.gate.base == nil {
		return nil
	}
	past, _ := timeline() // whoever needs all of it reports the trouble
	return trial.Latest(past.Versions)
}

// fault records that something could not be checked. It fails the run only if this change answers for it.
func (r *review) fault(err error, answers bool) {
	if answers || r.touched || r.gate.ctx.Err() != nil {
		r.gate.fail(r.item.Subject, err)
	} else {
		r.report(notChecked.At(r.place(), err.Error(), "%s was not checked in full: %v", r.item.Subject, err))
	}
}

// strandedConsumers reports the consumers of subjects that no contract serves.
func (g *Gate) strandedConsumers() []finding.Finding {
	if slices.ContainsFunc(g.Items, func(item *Item) bool { return item.Unnamed && item.old == nil }) {
		return nil // a file that is too broken to name its subject may be the one meant
	}
	findings, unknown := g.inventory.Stranded()
	for _, u := range unknown {
		if u.Inherited && !g.options.All {
			findings = append(findings, notChecked.At(u.Fault.Place, u.Consumer+" "+u.Subject, "%s", u.Fault.Message))
		} else {
			g.fail("", u.Fault)
		}
	}
	return findings
}
