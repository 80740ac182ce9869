package audience

import (
	"fmt"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// Timeline is the versions that a subject's messages were written with.
type Timeline struct {
	// Versions are oldest first.
	Versions []trial.Earlier
	// Cut is the error of a shallow clone that may hide older ones.
	Cut error
}

// hides reports whether a shallow clone ends inside a replay window.
func (t Timeline) hides(replay *time.Duration, now time.Time) bool {
	return t.Cut != nil && replay != nil && (len(t.Versions) == 0 || now.Sub(t.Versions[0].Time) <= *replay)
}

// inWindow reports whether a consumer that replays so far back meets messages of the version.
// Without a replay it meets the latest alone.
func inWindow(old trial.Earlier, replay *time.Duration, now time.Time) bool {
	return old.Latest || old.WrittenWithin(replay, now)
}

// replay meets a consumer's reader with every earlier version inside its replay window.
// Reported holds what is known against the candidate already.
func (a *audience) replay(c reading, reported []finding.Finding) []finding.Finding {
	if c.Replay == nil && !a.changed() {
		return nil
	}
	past, err := a.Timeline()
	now := a.Standard.Now
	if err == nil && past.hides(c.Replay, now) {
		err = past.Cut
	}
	if err != nil {
		a.Fault(err, true)
	}
	type report struct {
		path     string
		severity finding.Severity
	}
	known := map[report]bool{}
	for _, f := range reported {
		known[report{f.Path, f.Severity}] = true
	}
	merged := replayed{index: map[finding.Break]int{}}
	for _, old := range past.Versions {
		if !inWindow(old, c.Replay, now) || old.Latest && schema.Same(old.Schema, a.Candidate) {
			continue
		}
		at := meeting{c.schema(), old.Schema, finding.Backward}
		harms := a.harmsTo(c.Consumer, at, false)
		if c.old != nil && inWindow(old, c.old.Replay, now) {
			harms = a.blame(harms, c.old, at)
		}
		for _, f := range harms {
			if !known[report{f.Path, f.Severity}] {
				merged.add(c, f, old)
			}
		}
	}
	return merged.findings
}

// replayed merges a fact that holds against several versions, which come oldest first.
type replayed struct {
	findings []finding.Finding
	index    map[finding.Break]int
}

func (r *replayed) add(c reading, f finding.Finding, old trial.Earlier) {
	if c.Reader.File == "" || f.Rule == unknownField.ID {
		f.Place = c.Place // the schema concerned is no file of this tree
	}
	if f.Rule == cannotRead.ID {
		f.Rule, f.Fix = cannotReplay.ID, cannotReplay.Fix
	}
	if old.ID.Deleted {
		f.Severity = f.Severity.AtMost(finding.Warning)
	}
	i, known := r.index[f.Break()]
	if !known {
		i = len(r.findings)
		r.index[f.Break()], r.findings = i, append(r.findings, f)
	} else if r.findings[i].Severity == finding.Error {
		f.Severity = finding.Error
	}
	f.Against = append(r.findings[i].Against, old.ID)
	f.Breaks = fmt.Sprintf("%s, which reads with %s and meets records written with %s", c.Describe(), c.Reader.Describe(), finding.ListVersions(f.Against))
	if c.Replay != nil {
		f.Breaks += " (replay: " + config.FormatDuration(*c.Replay) + ")"
	}
	r.findings[i] = f
}
