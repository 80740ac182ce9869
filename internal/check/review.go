package check

import (
	"slices"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/outline"
	"github.com/schemagate/schemagate/internal/schema"
)

// The parts of a trial that concern no direction.

func (t *trial) compares() bool { return t.checks(finding.Backward) || t.checks(finding.Forward) }

// outlined is a schema with its outline at hand. Schemas do not keep theirs, since they outlive a trial.
type outlined struct {
	schema.Schema
	elements []schema.Element
}

func (o outlined) Outline() []schema.Element { return o.elements }

func (t *trial) outlined(s schema.Schema) outlined {
	if t.outlines[s] == nil {
		t.outlines[s] = s.Outline()
	}
	return outlined{s, t.outlines[s]}
}

// compareMeaning looks for changed units and the like, and reports whether values are misread for it.
func (t *trial) compareMeaning(old *earlier, tally *tally) (misread bool) {
	if old.Schema.Type() != t.candidate.Type() || !old.latest && !t.declaresMeaning() {
		return false
	}
	compare := func(current schema.Schema) []finding.Finding {
		return t.meaning.Between(t.outlined(old.Schema), t.outlined(current), old.latest)
	}
	findings := compare(t.candidate)
	misread = Harmful(findings)
	t.weighUndirected(findings, *old, tally, compare)
	return misread
}

// compareSequence asks the engine for what only the whole run of versions shows.
func (t *trial) compareSequence(tally *tally) {
	sequenced, ok := t.candidate.(schema.Sequenced)
	if !ok {
		return
	}
	versions := slices.DeleteFunc(slices.Clone(t.history), func(old earlier) bool { return old.Schema.Type() != t.candidate.Type() })
	schemas := make([]schema.Schema, len(versions))
	for i, old := range versions {
		schemas[i] = old.Schema
	}
	heirsOwn := func(heir schema.Schema) []finding.Finding {
		own, ok := heir.(schema.Sequenced)
		if !ok {
			return nil
		}
		return own.Across(slices.DeleteFunc(slices.Clone(schemas), func(old schema.Schema) bool { return old == heir }))
	}
	for _, f := range sequenced.Across(schemas) {
		t.weighUndirected([]finding.Finding{f}, versions[f.Against[0].Version], tally, heirsOwn)
	}
}

func (t *trial) weighUndirected(findings []finding.Finding, old earlier, tally *tally, heirsOwn func(schema.Schema) []finding.Finding) {
	if !t.compares() {
		return
	}
	inherited := t.inheritance(old, heirsOwn)
	for _, f := range t.rate(findings) {
		if inherited(f) {
			tally.inherit(f, old)
		} else {
			tally.add(f, old, old.latest || t.declared.Transitive() || t.enforced.Transitive())
		}
	}
}

// review looks at the candidate alone, and at the step from the previous version.
func (t *trial) review(previous *earlier, tally *tally) []finding.Finding {
	var before schema.Schema
	var oldOutline []schema.Element
	if previous != nil && previous.Schema.Type() == t.candidate.Type() {
		before, oldOutline = previous.Schema, t.outlined(previous.Schema).elements
	}
	findings := slices.Concat(
		t.candidate.Review(before),
		outline.ChangedDocs(outline.Pairs(oldOutline, t.outlined(t.candidate).elements)),
		outline.AddedSecrets(oldOutline, t.outlined(t.candidate).elements))
	inherited := t.inheritance(earlier{}, func(heir schema.Schema) []finding.Finding { return heir.Review(nil) })
	var kept []finding.Finding
	for _, f := range t.rate(findings) {
		if !t.compares() && before != nil {
			f.Severity = f.Severity.AtMost(finding.Warning)
		}
		if inherited(f) {
			tally.inherited = append(tally.inherited, f)
		} else {
			kept = append(kept, f)
		}
	}
	return kept
}
