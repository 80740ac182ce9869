package check

import (
	"slices"
	"sync"
	"time"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/outline"
	"github.com/schemagate/schemagate/internal/schema"
)

// standard is what a candidate is held to.
type standard struct {
	// declared is the config's level and enforced the registry's. Both hold; one may be empty.
	declared, enforced schema.Level
	jsonPolicy         schema.JSONPolicy
	retention          *time.Duration
	meaning            outline.Meaning
	now                time.Time
}

// level names the stricter of the two levels, or the declared one where neither implies the other.
func (s standard) level() schema.Level {
	if s.declared == "" || s.enforced != "" && !s.declared.Implies(s.enforced) && s.enforced.Implies(s.declared) {
		return s.enforced
	}
	return s.declared
}

func (s standard) checks(direction finding.Direction) bool {
	return s.declared.Checks(direction) || s.enforced.Checks(direction)
}

// reaches reports whether a level compares the direction with the version.
func reaches(level schema.Level, direction finding.Direction, old earlier) bool {
	return level.Checks(direction) && !old.ID.Deleted && (old.latest || level.Transitive())
}

// retains reports whether data of the version can still be replayed. An unknown date is inside.
func (s standard) retains(old earlier) bool {
	return s.retention != nil && (old.superseded.IsZero() || s.now.Sub(old.superseded) <= *s.retention)
}

// earlier is a version with its part in the history.
type earlier struct {
	history.Version
	latest     bool
	superseded time.Time
	// decides says that the version counts for the registry's verdict.
	decides bool
}

// inSequence gives each version its part. Soft-deleted versions supersede nothing.
func inSequence(versions []history.Version) []earlier {
	sequence := make([]earlier, len(versions))
	var successor *history.Version
	for i, version := range slices.Backward(versions) {
		sequence[i] = earlier{Version: version, decides: !version.ID.Deleted, latest: successor == nil && !version.ID.Deleted}
		if successor != nil {
			sequence[i].superseded = successor.Time
		}
		if !version.ID.Deleted {
			successor = &versions[i]
		}
	}
	return sequence
}

// trial is one candidate against its history.
type trial struct {
	standard
	subject   string
	candidate schema.Schema
	// place is where findings about the whole schema point.
	place   finding.Place
	history []earlier
	// heir is the version whose own breaks are not this change's doing. It may be nil.
	heir schema.Schema
	// rate applies the config's severities.
	rate func([]finding.Finding) []finding.Finding

	outlines        map[schema.Schema][]schema.Element
	declaresMeaning func() bool
}

// verdict is what a trial found.
type verdict struct {
	// accepts is the verdict at the standard's levels; refused says that the registry's own level fails.
	accepts, refused bool
	findings         []finding.Finding
	combinations     *Combinations
}

func (t *trial) run() verdict {
	t.outlines = map[schema.Schema][]schema.Element{}
	t.declaresMeaning = sync.OnceValue(func() bool { return t.meaning.DeclaredIn(t.outlined(t.candidate).elements) })
	v := verdict{accepts: true}
	tally := tally{trial: t}
	previous := t.previous()
	if previous != nil {
		v.combinations = &Combinations{OldReadsOld: true, NewReadsNew: true}
	}
	for i := range t.history {
		old := &t.history[i]
		misread := t.compareMeaning(old, &tally)
		for _, direction := range []finding.Direction{finding.Backward, finding.Forward} {
			if !t.checks(direction) && old != previous {
				continue
			}
			findings := Pair(t.candidate, old.Schema, schema.CompareOptions{Direction: direction, JSONPolicy: t.jsonPolicy}, t.place)
			if old == previous {
				v.combinations.set(direction, !misread && !Harmful(findings))
			}
			if t.checks(direction) {
				t.weigh(findings, *old, direction, &v, &tally)
			}
		}
	}
	t.compareSequence(&tally)
	v.findings = append(tally.findings(), t.review(previous, &tally)...)
	v.findings = append(v.findings, tally.inheritedNote()...)
	return v
}

// previous is the version that the candidate replaces, or nil.
func (t *trial) previous() *earlier {
	for i := range slices.Backward(t.history) {
		if t.history[i].latest {
			return &t.history[i]
		}
	}
	return nil
}

// Pair compares two versions in one direction, whatever their formats. Place is where a change of format is reported.
func Pair(candidate, old schema.Schema, options schema.CompareOptions, place finding.Place) []finding.Finding {
	if candidate.Type() == old.Type() {
		return candidate.Compare(old, options)
	}
	f := formatChanged.At(place, "", "the format changed from %s to %s", old.Type(), candidate.Type())
	f.Direction, f.Old, f.New = options.Direction, string(old.Type()), string(candidate.Type())
	return []finding.Finding{f}
}

// Harmful reports whether a pair's findings mean that some message fails or is misread.
func Harmful(findings []finding.Finding) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error && !f.DataSafe })
}

// weigh counts one pair's findings towards the verdict and the report.
func (t *trial) weigh(findings []finding.Finding, old earlier, direction finding.Direction, v *verdict, tally *tally) {
	enforced := reaches(t.enforced, direction, old) && old.decides
	inReach := reaches(t.enforced, direction, old) || reaches(t.declared, direction, old)
	if slices.ContainsFunc(findings, isRefusal) {
		v.accepts = v.accepts && (!inReach || !old.decides)
		v.refused = v.refused || enforced
	}
	inherited := t.inheritance(old, func(heir schema.Schema) []finding.Finding {
		return Pair(heir, old.Schema, schema.CompareOptions{Direction: direction, JSONPolicy: t.jsonPolicy}, t.place)
	})
	for _, f := range t.rate(findings) {
		// What the registry will refuse is refused whoever brought it in.
		if mustStand := enforced && isRefusal(f); !mustStand && inherited(f) {
			tally.inherit(f, old)
		} else {
			tally.add(f, old, inReach)
		}
	}
}

func isRefusal(f finding.Finding) bool { return f.Kind == finding.Compatibility }

// inheritance returns a test of whether the heir has the same finding against the version.
// The new value is left out: one more edit to a place that was broken already breaks nobody else.
func (t *trial) inheritance(old earlier, compare func(heir schema.Schema) []finding.Finding) func(finding.Finding) bool {
	var known map[[3]string]bool
	return func(f finding.Finding) bool {
		if t.heir == nil || schema.Same(t.heir, old.Schema) {
			return false
		}
		if known == nil {
			known = map[[3]string]bool{}
			for _, own := range compare(t.heir) {
				known[[3]string{own.Rule, own.Path, own.Old}] = true
			}
		}
		return known[[3]string{f.Rule, f.Path, f.Old}]
	}
}

func (c *Combinations) set(direction finding.Direction, safe bool) {
	if direction == finding.Backward {
		c.NewReadsOld = safe
	} else {
		c.OldReadsNew = safe
	}
}

func (c *Combinations) rollout() Rollout {
	switch {
	case c == nil:
		return ""
	case c.NewReadsOld && c.OldReadsNew:
		return AnyOrder
	case c.NewReadsOld:
		return ConsumersFirst
	case c.OldReadsNew:
		return ProducersFirst
	}
	return NoSafeOrder
}
