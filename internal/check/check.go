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
	// Touched contracts go first, so that the others fill the wait for their history.
	var touched, others []int
	for i, item := range items {
		if g.touches(item) {
			touched = append(touched, i)
		} else {
			others = append(others, i)
		}
	}
	subjects := make([]Subject, len(items))
	parallel.EachOf(g.workers(), append(touched, others...), func(i int) {
		r := g.newReview(items[i]) // it is dropped at once, with the versions that it read
		work(r)
		subjects[i] = r.Subject
	})
	return subjects
}

// touches reports whether the change edits the contract, or the user asks for it.
func (g *Gate) touches(item *Item) bool {
	return g.options.All || item.Named || item.Change != Unchanged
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
