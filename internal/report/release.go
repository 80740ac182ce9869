package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/finding"
)

// Release renders the result of a release as text.
func Release(out *bytes.Buffer, result *check.Result, options Options) {
	p, release := textPrinter{out, options}, result.Release
	p.problems(result)
	for _, setting := range release.Settings {
		verb := "set"
		if !setting.Applied {
			verb = undone(release, "would set", "not set")
		}
		fmt.Fprintf(out, "%s %s\n", p.paint(bold, verb), Plain(fmt.Sprintf("%s of %s from %s to %s", setting.Name, setting.Subject, setting.From, setting.To)))
	}
	counts := map[check.Progress]int{}
	for _, step := range release.Steps {
		if counts[step.Status]++; step.Status != check.Existing {
			p.step(release, step)
		}
	}
	if counts[check.Planned]+counts[check.Created] > 0 {
		p.rollouts(result)
	}
	written := joinFilled(", ", count(counts[check.Created], "registered"), count(counts[check.Unconfirmed], "unconfirmed"),
		count(counts[check.Planned], undone(release, "to register", "not registered")))
	if written == "" {
		written = "nothing registered"
	}
	kept := "no evidence kept"
	if release.Evidence != "" {
		kept = "evidence in " + release.Evidence
	}
	p.verdict(release.Outcome == evidence.Succeeded, releaseHeadline(release), joinFilled(", ", written, count(counts[check.Existing], "already there")),
		joinFilled(" on ", "commit "+finding.ShortCommit(release.Commit), release.Branch), "registry "+result.Registry.URL, undone(release, "nothing was written", kept))
}

// undone picks the words for what a release did not do.
func undone(release *check.Release, inDryRun, otherwise string) string {
	if release.DryRun {
		return inDryRun
	}
	return otherwise
}

func releaseHeadline(release *check.Release) string {
	if release.Outcome == evidence.Succeeded {
		return undone(release, "dry run", "released")
	}
	return undone(release, "dry run ", "release ") + string(release.Outcome)
}

func (p textPrinter) step(release *check.Release, step check.Step) {
	verb, color, numbers := undone(release, "would register", "not registered"), yellow, ""
	switch step.Status {
	case check.Created:
		verb, color, numbers = "registered", green, fmt.Sprintf(" as version %d, ID %d,", step.Version, step.ID)
	case check.Unconfirmed:
		verb, color = "sent, but could not confirm", red
	}
	var references []string
	for _, reference := range step.References {
		if reference.Version == 0 {
			references = append(references, reference.Subject+" (its new version)")
		} else {
			references = append(references, fmt.Sprintf("%s version %d", reference.Subject, reference.Version))
		}
	}
	fmt.Fprintf(p.out, "%s %s\n", p.paint(color, verb), Plain(step.Subject+numbers+" from "+p.place(finding.Place{File: step.File})))
	if references != nil {
		p.detail("refers to", strings.Join(references, ", "))
	}
}

// problems prints the findings and errors of a command that has a closing line of its own.
func (p textPrinter) problems(result *check.Result) {
	entries := entriesOf(result)
	for _, e := range entries {
		p.entry(e)
	}
	p.waivers(waiverLines(result, entries))
	for _, failure := range result.Errors {
		if strings.Contains(failure.Message, failure.Subject+" ") {
			failure.Subject = ""
		}
		p.failure(failure)
	}
}

func (p textPrinter) verdict(good bool, headline string, facts ...string) {
	color := red
	if good {
		color = green
	}
	fmt.Fprintf(p.out, "%s %s\n", p.paint(color, headline+":"), Plain(joinFilled("; ", facts...)))
}
