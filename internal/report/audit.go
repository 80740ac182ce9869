package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/audit"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/finding"
)

// Verification renders the result of verify as text.
func Verification(out *bytes.Buffer, result *check.Result, options Options) {
	p, v := textPrinter{out, options}, result.Verification
	p.problems(result)
	var files, outcome string
	if v.Commit != "" {
		files = fmt.Sprintf("%s as commit %s has them", cmp.Or(plural(v.Files, "file"), "no files"), finding.ShortCommit(v.Commit))
	}
	if v.Outcome != "" && v.Outcome != evidence.Succeeded {
		outcome = "the release's own outcome was " + string(v.Outcome)
	}
	versions := "no registry consulted"
	if result.Registry != nil {
		versions = fmt.Sprintf("%s as registry %s has them", cmp.Or(plural(v.Versions, "version"), "no versions"), result.Registry.URL)
	}
	p.verdict(result.ExitCode == 0, stateHeadline(result, "verified", "does not verify"), v.Kind+" "+v.File, plural(mismatches(result), "difference"), files, versions, outcome)
}

func mismatches(result *check.Result) int {
	return len(slices.DeleteFunc(slices.Clone(result.Errors), func(f check.Failure) bool { return f.Class != check.StateFailure }))
}

func stateHeadline(result *check.Result, good, bad string) string {
	switch {
	case mismatches(result) > 0:
		return bad
	case result.ExitCode != 0:
		return string(noVerdict)
	}
	return good
}

// Drift renders the result of drift as text.
func Drift(out *bytes.Buffer, result *check.Result, options Options) {
	p := textPrinter{out, options}
	p.problems(result)
	earlier := 0
	for _, drift := range result.Drift {
		if drift.Kind == check.EarlierVersion {
			earlier++
		} else if !drift.Fails {
			fmt.Fprintf(out, "%s %s\n", p.paint(cyan, "note:"), Plain(drift.Subject+": "+drift.Message))
		}
	}
	var older string
	if earlier > 0 {
		older = plural(earlier, "version") + " older than git's history"
	}
	p.verdict(result.ExitCode == 0, stateHeadline(result, "no drift", "drift"),
		plural(mismatches(result), "difference"), plural(len(result.Subjects), "subject"), older, summary{result: result}.registry())
}

// Trace renders a trace as text.
func Trace(out *bytes.Buffer, trace *audit.Trace, options Options) {
	p := textPrinter{out, options}
	for _, m := range trace.Matches {
		p.match(m)
	}
	p.problems(&check.Result{Errors: trace.Errors})
	switch trace.Source {
	case audit.FromEvidence:
		p.verdict(true, "traced", trace.Query.String(), "from evidence")
	case audit.FromGit:
		p.verdict(true, "traced", trace.Query.String(), "by matching the registry's content against git history, not from evidence")
	default:
		p.verdict(false, "not traced", trace.Query.String())
	}
}

func (p textPrinter) match(m audit.Match) {
	fmt.Fprintf(p.out, "%s %s\n", p.paint(bold, m.Subject), Plain(fmt.Sprintf("version %d, ID %d, in context %s of %s", m.Version, m.ID, m.Context, m.Registry)))
	p.detail("file", m.File)
	if m.Commit == nil {
		p.detail("commit", "unknown, as the release ran in a shallow clone")
	} else {
		p.detail("commit", joinFilled(" ", m.Hash, m.Title))
		p.detail("author", fmt.Sprintf("%s <%s>, %s", m.Author, m.Email, m.Time.Format(time.RFC3339)))
	}
	if m.ChangedFile != "" {
		p.detail("changed", m.ChangedFile+", which the file refers to")
	}
	if r := m.Release; r != nil {
		label := "released"
		if r.Status == evidence.Existing {
			label = "first recorded"
		}
		p.detail(label, joinFilled(", ", r.Time.Format(time.RFC3339), joinFilled(" on ", "commit "+r.Commit, r.Branch), r.Repository, r.Environment, r.ArtifactVersion, r.RunURL))
		p.detail("evidence", r.Evidence)
	}
	p.out.WriteByte('\n')
}

// TraceJSON renders a trace as JSON.
func TraceJSON(out *bytes.Buffer, trace *audit.Trace) error {
	report := *trace
	report.Errors = orEmpty(trace.Errors)
	return encodeJSON(out, report)
}
