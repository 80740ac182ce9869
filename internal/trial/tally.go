package trial

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
)

// tally merges a fact that holds against several versions into one finding.
type tally struct {
	*Trial
	merged      []*mergedFinding
	index       map[findingKey]*mergedFinding
	inherited   []finding.Finding
	inheritedBy []finding.Version
}

type findingKey struct {
	fingerprint, code, place string
}

type mergedFinding struct {
	finding.Finding
	// inReach says that the level covers one of the versions, retained that the retention does.
	inReach, retained bool
}

// add takes versions oldest first, so the newest one's wording and witness are kept.
func (t *tally) add(f finding.Finding, old Earlier, inReach bool) {
	retained := t.Retains(old) && !old.ID.Deleted
	if old.ID.Deleted || !inReach && !retained && !f.Lasting {
		f.Severity = f.Severity.AtMost(finding.Warning)
	}
	key := findingKey{f.FingerprintFor(""), f.RegistryCode, f.Place.String()}
	merged := t.index[key]
	if merged == nil {
		if t.index == nil {
			t.index = map[findingKey]*mergedFinding{}
		}
		merged = &mergedFinding{}
		t.index[key], t.merged = merged, append(t.merged, merged)
	} else {
		f.DataSafe = f.DataSafe && merged.DataSafe
		if merged.Severity.Rank() > f.Severity.Rank() {
			f.Severity = merged.Severity
		}
	}
	f.Against = merged.Against
	if !slices.Contains(f.Against, old.ID) {
		f.Against = append(f.Against, old.ID)
	}
	merged.Finding, merged.inReach, merged.retained = f, merged.inReach || inReach, merged.retained || retained
}

func (t *tally) inherit(f finding.Finding, old Earlier) {
	if f.Severity == finding.Note {
		return
	}
	t.inherited = append(t.inherited, f)
	if !slices.Contains(t.inheritedBy, old.ID) {
		t.inheritedBy = append(t.inheritedBy, old.ID)
	}
}

func (t *tally) findings() []finding.Finding {
	var findings []finding.Finding
	for _, merged := range t.merged {
		merged.Breaks = t.breaks(merged)
		findings = append(findings, merged.Finding)
	}
	return findings
}

// breaks says who is hurt, and by which standard.
func (t *tally) breaks(f *mergedFinding) string {
	versions := finding.ListVersions(f.Against)
	var harm string
	switch {
	case f.DataSafe:
		harm = "the registry's rules refuse this change from " + versions
	case f.Direction == finding.Backward && f.IsRefusal():
		harm = "this schema cannot read records written with " + versions
	case f.Direction == finding.Forward && f.IsRefusal():
		harm = "consumers on " + versions + " cannot read records written with this schema"
	case f.Direction == finding.Backward:
		return "records written with " + versions + " and read with this schema"
	case f.Direction == finding.Forward:
		return "records written with this schema and read by consumers on " + versions
	default:
		return "records written with " + versions + ", which share the topic with this schema's"
	}
	level := t.Level()
	if !level.Checks(f.Direction) {
		level = t.Enforced
	}
	switch {
	case f.inReach:
		return fmt.Sprintf("%s is %s, and %s", t.Subject, level, harm)
	case f.retained:
		return fmt.Sprintf("%s has a retention of %s, and %s", t.Subject, config.FormatDuration(*t.Retention), harm)
	}
	return fmt.Sprintf("%s; %s does not look there, but such records may still be on the topic", harm, level)
}

func (t *tally) inheritedNote() []finding.Finding {
	if len(t.inherited) == 0 {
		return nil
	}
	var paths []string
	for _, f := range t.inherited {
		paths = append(paths, cmp.Or(f.Path, f.Rule))
	}
	slices.Sort(paths)
	note := inheritedBreaks.At(t.Place, "", "this change inherits findings that it did not cause, at %s", finding.List(slices.Compact(paths)))
	note.Against = t.inheritedBy
	if len(note.Against) > 0 {
		note.Message += ", against " + finding.ListVersions(note.Against)
	}
	return t.Rate([]finding.Finding{note})
}
