package report

import (
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
)

type verdict string

const (
	passed    verdict = "passed"
	failed    verdict = "failed"
	noVerdict verdict = "no verdict"
)

// summary counts entries, so its figures agree with what a reader sees listed.
type summary struct {
	result                          *check.Result
	verdict                         verdict
	errors, warnings, notes, waived int
	changes                         map[check.Change]int
	// failures is never empty when there is no verdict.
	failures []check.Failure
}

func summarize(result *check.Result, entries []*entry) summary {
	s := summary{result: result, verdict: passed, changes: map[check.Change]int{}, failures: result.Errors}
	switch {
	case slices.ContainsFunc(entries, func(e *entry) bool { return e.fails }):
		s.verdict = failed
	case len(result.Errors) > 0:
		s.verdict = noVerdict
	case result.ExitCode != 0:
		s.verdict = noVerdict
		s.failures = []check.Failure{{Message: fmt.Sprintf("the run ended early, with exit code %d", result.ExitCode)}}
	}
	for _, e := range entries {
		switch {
		case e.Waiver != nil:
			s.waived++
		case e.Severity == finding.Error:
			s.errors++
		case e.Severity == finding.Warning:
			s.warnings++
		default:
			s.notes++
		}
	}
	for _, subject := range result.Subjects {
		s.changes[subject.Change]++
	}
	return s
}

// headline is the verdict, and says when a failed run may have more to find.
func (s summary) headline() string {
	if s.verdict == failed && len(s.result.Errors) > 0 {
		return "failed, and the run is incomplete"
	}
	return string(s.verdict)
}

// line is the closing line of a report.
func (s summary) line() string { return s.headline() + ": " + s.facts() }

// facts says what was found, in what, and against what.
func (s summary) facts() string {
	if r := s.result; len(r.Errors) > 0 && len(r.Subjects) == 0 && r.Registry == nil {
		// The run may have ended before it came to the registry.
		return joinFilled("; ", s.counts(), "nothing was checked")
	}
	return joinFilled("; ", s.counts(), s.scope(), s.base(), s.registry())
}

func (s summary) counts() string {
	counts := joinFilled(", ", plural(s.errors, "error"), plural(s.warnings, "warning"), plural(s.notes, "note"), count(s.waived, "waived"))
	switch {
	case counts == "" && s.verdict == passed:
		return "no findings"
	case s.warnings > 0 && s.result.FailOn == finding.Warning:
		return counts + " (--fail-on warning)"
	}
	return counts
}

func (s summary) scope() string {
	subjects := plural(len(s.result.Subjects), "subject")
	if subjects == "" || s.result.FilesOnly {
		return ""
	}
	var changes string
	for _, change := range []check.Change{check.Changed, check.New, check.Removed} {
		changes = joinFilled(", ", changes, count(s.changes[change], string(change)))
	}
	if changes == "" {
		changes = "none changed"
	}
	return subjects + ", " + changes
}

func (s summary) base() string {
	base := s.result.Base
	switch {
	case s.result.FilesOnly:
		return s.filesCompared()
	case base == nil:
		return ""
	case base.Commit == "" && base.Ref == "HEAD~1":
		return "no base, as this is the first commit"
	case base.Commit == "":
		return "no base, as there are no commits yet"
	}
	words := "base " + finding.ShortCommit(base.Commit)
	if base.Ref != "" && base.Ref != base.Commit {
		words = "base " + base.Ref + " at " + finding.ShortCommit(base.Commit)
	}
	if base.ChosenBy != "" {
		words += " (chosen by " + base.ChosenBy + ")"
	}
	return words
}

func (s summary) filesCompared() string {
	if len(s.result.Subjects) != 1 {
		return ""
	}
	subject := s.result.Subjects[0]
	if len(subject.Compared) == 0 {
		return "not compared with an earlier version"
	}
	return fmt.Sprintf("compared with %s at %s", plural(len(subject.Compared), "earlier version"), subject.Level)
}

func (s summary) registry() string {
	registry := s.result.Registry
	unanswered := slices.ContainsFunc(s.result.Errors, func(f check.Failure) bool {
		return f.Class == check.NetworkFailure || f.Class == check.AuthFailure
	})
	switch {
	case registry == nil:
		return "no registry consulted"
	case registry.Snapshot != "":
		return "registry snapshot " + registry.Snapshot + " consulted"
	case unanswered:
		return "registry " + registry.URL + " could not be consulted in full"
	}
	return "registry " + registry.URL + " consulted"
}
