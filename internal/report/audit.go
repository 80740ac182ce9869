package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/finding"
)

// ownClosing sums up a release, a verification or a drift report. It is empty for the gate's results.
func ownClosing(result *check.Result) (headline, facts string) {
	switch {
	case result.Release != nil:
		return releaseHeadline(result.Release), releaseFacts(result)
	case result.Verification != nil:
		return stateHeadline(result, "verified", "does not verify"), verificationFacts(result)
	case result.Drift != nil:
		return stateHeadline(result, "no drift", "drift"), driftFacts(result)
	}
	return "", ""
}

func verificationFacts(result *check.Result) string {
	v := result.Verification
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
	return joinFilled("; ", v.Kind+" "+v.File, plural(mismatches(result), "difference"), files, versions, outcome)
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

func (p textPrinter) driftNotes(drifts []check.Drift) {
	for _, drift := range drifts {
		if drift.Kind != check.EarlierVersion && !drift.Fails {
			fmt.Fprintf(p.out, "%s %s\n", p.paint(cyan, "note:"), Plain(drift.Subject+": "+drift.Message))
		}
	}
}

func driftFacts(result *check.Result) string {
	earlier := 0
	for _, drift := range result.Drift {
		if drift.Kind == check.EarlierVersion {
			earlier++
		}
	}
	var older string
	if earlier > 0 {
		older = plural(earlier, "version") + " older than git's history"
	}
	return joinFilled("; ", plural(mismatches(result), "difference"), plural(len(result.Subjects), "subject"), older, summary{result: result}.registry())
}
