package check

import (
	"runtime"

	"github.com/schemagate/schemagate/internal/parallel"
)

// Check judges the selected contracts.
func (g *Gate) Check() *Result {
	result := g.newResult()
	result.Subjects = append(g.reviewSelected((*review).run), g.removedSubjects()...)
	result.Findings = g.configFindings()
	result.Errors = g.Failures()
	return result
}

// reviewSelected does the work on each selected contract, and returns the outcomes in order.
func (g *Gate) reviewSelected(work func(*review)) []Subject {
	items := g.Selected()
	// Edited contracts go first, so that the others fill the wait for their history.
	edited := make([]bool, len(items))
	parallel.Times(g.workers(), len(items), func(i int) { edited[i] = g.plainlyEdited(items[i]) })
	var first, rest []int
	for i := range items {
		if edited[i] {
			first = append(first, i)
		} else {
			rest = append(rest, i)
		}
	}
	subjects := make([]Subject, len(items))
	parallel.Each(g.workers(), append(first, rest...), func(i int) {
		r := g.newReview(items[i])
		work(r)
		subjects[i] = r.Subject
		// With a registry, the contracts that refer to this one still need it.
		if g.live == nil {
			g.forget(r.item)
			if r.item.old != nil {
				r.item.old = g.newBaseItem(g.base, r.item.old.Contract) // the other subjects of its file may be using the old one
			}
		}
	})
	return subjects
}

func (g *Gate) newResult() *Result {
	result := &Result{FormatVersion: FormatVersion, FailOn: g.options.FailOn}
	if g.base != nil {
		result.Base = &Base{Commit: g.base.Commit, Ref: g.base.Ref, ChosenBy: g.base.ChosenBy}
	}
	if g.options.Registry != nil {
		result.Registry = &Registry{URL: g.options.Registry.URL(), Snapshot: g.options.Snapshot}
	}
	return result
}

// workers is higher with a registry, where most of the time is spent waiting.
func (g *Gate) workers() int {
	if g.live != nil {
		return max(16, runtime.GOMAXPROCS(0))
	}
	return runtime.GOMAXPROCS(0)
}
