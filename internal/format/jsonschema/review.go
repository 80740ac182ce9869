package jsonschema

import (
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/schema"
)

func (s *linked) Review(previous schema.Schema) []finding.Finding {
	findings := slices.Concat(s.brokenUnusedReferences(), s.unstatedObjects())
	old, _ := previous.(*linked)
	if old == nil || old.meaning().CycleEntry() == nil {
		if entry := s.meaning().CycleEntry(); entry != nil {
			ref := entry.Get("$ref")
			f := newlyRecursive.At(entry.File.Place(ref.Span), s.outline().pathOf(*entry), "$ref %s makes the schema recursive", brief(ref.JSON()))
			f.New = distinct(ref.Text)
			findings = append(findings, f)
		}
	}
	if old != nil {
		s, old = s.alignedWith(old), old.alignedWith(s)
		step := step{old: old, new: s, seen: map[[2]source.Spot]bool{}}
		step.compare([]source.Spot{old.set.Top()}, []source.Spot{s.set.Top()})
		findings = append(findings, step.findings...)
	}
	return distinguish(findings, "")
}

// brokenUnusedReferences needs no test of use: a used one would have made the schema invalid.
func (s *linked) brokenUnusedReferences() []finding.Finding {
	var findings []finding.Finding
	for _, ref := range source.Of(s.set.Root).Refs {
		path, inSchema := s.outline().paths[ref.Value]
		if _, err := s.set.Resolve(s.set.Top().At(ref.Value), s.set.Draft); err != nil && inSchema {
			f := unusedBrokenReference.At(s.set.Root.Place(ref.Value.Span), path, "$ref %s has no target: %v", brief(ref.Value.JSON()), err)
			f.New = distinct(ref.Value.Text)
			findings = append(findings, f)
		}
	}
	return findings
}

// unstatedObjects passes over the parts of an allOf and over conditions, which cannot be closed by themselves.
func (s *linked) unstatedObjects() []finding.Finding {
	var findings []finding.Finding
	for _, at := range s.meaning().Objects() {
		if !restrictsOthers(at) && at.Get("additionalProperties") == nil {
			c := change{path: s.outline().pathOf(at)}
			findings = append(findings, additionalPropertiesUnstated.At(at.File.Place(keywordSpan(at.Value, "type")), c.path,
				"%s does not state additionalProperties", c.subject()))
		}
	}
	return findings
}

func restrictsOthers(object source.Spot) bool {
	return slices.ContainsFunc([]string{"additionalProperties", "unevaluatedProperties"}, func(keyword string) bool {
		return object.Get(keyword) != nil && !source.IsTrue(object.Get(keyword))
	})
}

// step follows the fields that two versions share.
type step struct {
	old, new *linked
	seen     map[[2]source.Spot]bool
	findings []finding.Finding
}

// field is every declaration of one name below a value, and the object that has the first.
type field struct {
	owner        source.Spot
	declarations []source.Spot
}

func fieldsOf(holders []source.Spot) map[string]field {
	fields := map[string]field{}
	for _, holder := range holders {
		for _, property := range source.Members(holder.Get("properties")) {
			f, known := fields[property.Key]
			if !known {
				f.owner = holder
			}
			f.declarations = append(f.declarations, holder.At(property.Value))
			fields[property.Key] = f
		}
	}
	return fields
}

func (s *step) compare(old, current []source.Spot) {
	pair := [2]source.Spot{old[0], current[0]}
	if s.seen[pair] {
		return
	}
	s.seen[pair] = true
	holders := s.new.holders(current)
	before, after := fieldsOf(s.old.holders(old)), fieldsOf(holders)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if kept, found := after[name]; found {
			s.compareDefaults(name, before[name], kept)
			s.compare(before[name].declarations, kept.declarations)
		} else {
			s.reportRemoved(name, before[name], holders)
		}
	}
}

func (s *step) compareDefaults(name string, before, after field) {
	if len(before.declarations)+len(after.declarations) > 2 {
		return // branches that share a name cannot be paired by it
	}
	c := change{keyword: "default", old: s.old.defaultHolder(before.declarations[0]), new: s.new.defaultHolder(after.declarations[0])}
	was, is := c.old.Get("default"), c.new.Get("default")
	if was == nil || is == nil || source.Key(was) == source.Key(is) || slices.Contains(source.Texts(before.owner.Get("required")), name) {
		return
	}
	c.path = s.new.outline().pathOf(c.new)
	s.findings = append(s.findings, c.wordKeyword(defaultChanged, ", and have producers send the new value"))
}

// defaultHolder looks through one $ref for a property's default.
func (s *linked) defaultHolder(property source.Spot) source.Spot {
	if ref := property.Get("$ref"); ref != nil && property.Get("default") == nil {
		if target, err := s.set.Resolve(property.At(ref), s.set.Draft); err == nil {
			return target
		}
	}
	return property
}

// reportRemoved is silent if the object is gone or closed, which the comparison reports.
func (s *step) reportRemoved(name string, removed field, holders []source.Spot) {
	index := slices.IndexFunc(holders, func(holder source.Spot) bool {
		return variantName(holder.Value) == variantName(removed.owner.Value) && holder.Get("properties") != nil
	})
	if index < 0 {
		index = slices.IndexFunc(holders, func(holder source.Spot) bool {
			return holder.Get("properties") != nil || source.Text(holder.Get("type")) == "object"
		})
	}
	if index < 0 || restrictsOthers(holders[index]) {
		return
	}
	c := change{name: name, old: removed.owner, new: holders[index], path: s.new.outline().pathOf(holders[index])}
	s.findings = append(s.findings, c.startProperty(propertyRemoved, "property %q was removed, so consumers can no longer rely on it", name))
}
