package audience

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/outline"
	"github.com/schemagate/schemagate/internal/schema"
)

type usedIn struct {
	schema schema.Schema
	dotted string
}

// usedFields is all that one entry of `uses` depends on.
type usedFields struct {
	// fields holds those on the way, the field itself and those inside it, parents first.
	fields []outline.Field
	// paths holds them as findings spell them, with their named types and enum values.
	paths map[string]bool
}

func (m *meetings) used(s schema.Schema, dotted string) *usedFields {
	key := usedIn{s, dotted}
	if m.uses[key] != nil {
		return m.uses[key]
	}
	used := &usedFields{paths: map[string]bool{}}
	m.uses[key] = used
	if _, found := outline.Find(s, dotted); !found {
		return used
	}
	names := strings.Split(dotted, ".")
	for depth := range names {
		field, _ := outline.Find(s, strings.Join(names[:depth+1], "."))
		used.fields = append(used.fields, field)
	}
	used.fields = append(used.fields, outline.Beneath(s, dotted)...)
	elements, holders := s.Outline(), map[string]bool{}
	var fields []schema.Element
	for _, field := range used.fields {
		fields = append(fields, field.Element)
	}
	for _, element := range append(outline.NamedTypes(elements, fields...), fields...) {
		used.paths[element.Path], holders[element.Key] = true, true
	}
	for _, element := range elements {
		if element.Kind == schema.ValueElement && holders[element.Parent] {
			used.paths[element.Path] = true
		}
	}
	return used
}

// usesPath reports whether a finding's path lies in what the consumer uses of a schema.
func (m *meetings) usesPath(consumer *config.Consumer, s schema.Schema, path string) bool {
	return slices.ContainsFunc(consumer.Uses, func(use config.Use) bool {
		paths := m.used(s, use.Field).paths
		return paths[path] || paths[strings.TrimRight(path, "[]{}.*")]
	})
}

// brokenUses reports the used fields that the step from before to candidate removes, retypes or gives
// another meaning. Own is the consumer's reader, or nil; what it already expects is no surprise.
func (m *meetings) brokenUses(consumer *config.Consumer, own, before, candidate schema.Schema) []finding.Finding {
	var findings []finding.Finding
	var judged, gone []string
	for _, use := range consumer.Uses {
		for _, old := range m.used(before, use.Field).fields {
			if slices.Contains(judged, old.Dotted) || isBelow(old.Dotted, gone) {
				continue
			}
			judged = append(judged, old.Dotted)
			current, kept := outline.Find(candidate, old.Dotted)
			if !kept {
				// A reader may leave out what lies inside a field that its consumer uses.
				if gone = append(gone, old.Dotted); own == nil || !isBelow(old.Dotted, []string{use.Field}) || has(own, old.Dotted) {
					findings = append(findings, removedUse(old, before, candidate, m.whole))
				}
				continue
			}
			if old.Opaque() || current.Opaque() {
				continue
			}
			var expected outline.Field
			if own != nil {
				expected, _ = outline.Find(own, old.Dotted)
			}
			if encodingOf(expected) != encodingOf(current) && m.retyped(old, current, before, candidate) {
				f := usedFieldRetyped.At(outline.Place(&current.Element), old.Path, "%q is in use, and changed from %s to %s", old.Dotted, encodingOf(old), encodingOf(current))
				f.Old, f.New = encodingOf(old), encodingOf(current)
				findings = append(findings, f)
			}
			findings = append(findings, m.newMeanings(old, current, expected)...)
		}
	}
	return findings
}

func has(s schema.Schema, dotted string) bool {
	_, found := outline.Find(s, dotted)
	return found
}

// holds is has for the fields that many consumers ask about.
func (m *meetings) holds(s schema.Schema, dotted string) bool {
	key := usedIn{s, dotted}
	if _, known := m.held[key]; !known {
		m.held[key] = has(s, dotted)
	}
	return m.held[key]
}

func removedUse(old outline.Field, before, candidate schema.Schema, whole finding.Place) finding.Finding {
	f := usedFieldRemoved.At(whole, old.Path, "%q is in use, and was removed", old.Dotted)
	f.Old = old.Type
	for _, pair := range outline.Pairs(before.Outline(), candidate.Outline()) {
		switch {
		case pair.Old == nil || pair.New == nil:
		case pair.Old.Key == old.Parent:
			f.Place = outline.Place(pair.New)
		case pair.Old.Key == old.Key && pair.New.Name != old.Name:
			f.Place, f.New = outline.Place(pair.New), pair.New.Name
			f.Message = fmt.Sprintf("%q is in use, and was renamed to %q", old.Dotted, pair.New.Name)
		}
	}
	return f
}

// encodingOf is a field's type and, in Protobuf, its number.
func encodingOf(field outline.Field) string {
	if number := outline.Attribute(field.Element, "number"); number != "" {
		return field.Type + " = " + number
	}
	return field.Type
}

// retyped leaves it to the engine whether another name for a type is another type.
func (m *meetings) retyped(old, current outline.Field, before, candidate schema.Schema) bool {
	switch {
	case outline.Attribute(old.Element, "number") != outline.Attribute(current.Element, "number"):
		return true
	case slices.Equal(outline.TypeWords(old.Element), outline.TypeWords(current.Element)):
		return false
	case outline.NamedTypes(before.Outline(), old.Element) == nil && outline.NamedTypes(candidate.Outline(), current.Element) == nil:
		return true
	}
	harms := slices.Concat(m.harms(meeting{before, candidate, finding.Forward}), m.harms(meeting{candidate, before, finding.Backward}))
	return slices.ContainsFunc(harms, func(f finding.Finding) bool { return f.Path == old.Path || f.Path == current.Path })
}

func (m *meetings) newMeanings(old, current, expected outline.Field) []finding.Finding {
	changes := func(from, to outline.Field) []finding.Finding {
		return m.meaning.Compare([]outline.Pair{{Old: &from.Element, New: &to.Element}}, false)
	}
	if changes(old, expected) != nil && changes(expected, current) == nil {
		return nil
	}
	var findings []finding.Finding
	for _, cause := range changes(old, current) {
		f := usedMeaningChanged.At(cause.Place, old.Path, "%s, and %q is in use", cause.Message, old.Dotted)
		f.Old, f.New = cause.Old, cause.New
		findings = append(findings, f)
	}
	return findings
}
