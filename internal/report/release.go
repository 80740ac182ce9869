package report

import (
	"fmt"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/finding"
)

// release prints what a release wrote or would write.
func (p textPrinter) release(result *check.Result) {
	release := result.Release
	for _, a := range actionsOf(release, p.place) {
		fmt.Fprintf(p.out, "%s %s\n", p.paint(a.color, a.verb), Plain(a.object))
		if a.references != "" {
			p.detail("refers to", a.references)
		}
	}
	if counts := stepCounts(release); counts[check.Planned]+counts[check.Created] > 0 {
		p.rollouts(result)
	}
}

func stepCounts(release *check.Release) map[check.Progress]int {
	counts := map[check.Progress]int{}
	for _, step := range release.Steps {
		counts[step.Status]++
	}
	return counts
}

// releaseFacts says how much was written, from where and to where.
func releaseFacts(result *check.Result) string {
	release, counts := result.Release, stepCounts(result.Release)
	written := joinFilled(", ", count(counts[check.Created], "registered"), count(counts[check.Unconfirmed], "unconfirmed"),
		count(counts[check.Planned], ifDryRun(release, "to register", "not registered")))
	if written == "" {
		written = "nothing registered"
	}
	kept := "no evidence kept"
	if release.Evidence != "" {
		kept = "evidence in " + release.Evidence
	}
	return joinFilled("; ", joinFilled(", ", written, count(counts[check.Existing], "already there")),
		joinFilled(" on ", "commit "+finding.ShortCommit(release.Commit), release.Branch), "registry "+result.Registry.URL, ifDryRun(release, "nothing was written", kept))
}

func ifDryRun(release *check.Release, inDryRun, otherwise string) string {
	if release.DryRun {
		return inDryRun
	}
	return otherwise
}

func releaseHeadline(release *check.Release) string {
	if release.Outcome == evidence.Succeeded {
		return ifDryRun(release, "dry run", "released")
	}
	return ifDryRun(release, "dry run ", "release ") + string(release.Outcome)
}

// action is one write that a release made or left undone, in words.
type action struct {
	verb, object, references string
	color                    style
}

func actionsOf(release *check.Release, place func(finding.Place) string) []action {
	var actions []action
	for _, setting := range release.Settings {
		verb := "set"
		if !setting.Applied {
			verb = ifDryRun(release, "would set", "not set")
		}
		actions = append(actions, action{verb: verb, color: bold, object: fmt.Sprintf("%s of %s from %s to %s", setting.Name, setting.Subject, setting.From, setting.To)})
	}
	for _, step := range release.Steps {
		if step.Status != check.Existing {
			actions = append(actions, stepAction(release, step, place(finding.Place{File: step.File})))
		}
	}
	return actions
}

func stepAction(release *check.Release, step check.Step, file string) action {
	verb, color, numbers := ifDryRun(release, "would register", "not registered"), yellow, ""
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
	return action{verb, step.Subject + numbers + " from " + file, strings.Join(references, ", "), color}
}
