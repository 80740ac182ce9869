package jsonschema

import (
	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

func (s *linked) Field(names []string) (schema.Element, bool) {
	current := []source.Spot{s.set.Top()}
	trusted := false
	for _, name := range names {
		var next []source.Spot
		for _, holder := range s.holders(current) {
			trusted = trusted || len(s.pins) > 0 && source.IsMasked(holder.Value)
			if property := holder.Entry("properties", name); property != nil {
				next = append(next, holder.At(property))
			}
		}
		current = next
	}
	for _, at := range current {
		if index, found := s.outline().index[at.Value]; found {
			return s.outline().elements[index], true
		}
	}
	return schema.Element{}, trusted
}

// holders lists the subschemas that may declare the next field below some
// values: those reached through references, branches, lists and maps.
func (s *linked) holders(start []source.Spot) []source.Spot {
	var found []source.Spot
	seen := map[source.Spot]bool{}
	var visit func(source.Spot)
	visit = func(at source.Spot) {
		if seen[at] {
			return
		}
		seen[at] = true
		found = append(found, at)
		for _, next := range s.beneath(at) {
			visit(next)
		}
	}
	for _, at := range start {
		visit(at)
	}
	return found
}

func (s *linked) beneath(at source.Spot) []source.Spot {
	var next []source.Spot
	for _, member := range at.Value.Members {
		switch member.Key {
		case "$ref", "$dynamicRef":
			if target, err := s.set.Resolve(at.At(member.Value), s.set.Draft); err == nil {
				next = append(next, target)
			}
		case "patternProperties", "dependentSchemas", "dependencies":
			for _, entry := range member.Value.Members {
				next = append(next, at.At(entry.Value))
			}
		case "allOf", "anyOf", "oneOf", "then", "else", "items", "prefixItems", "additionalItems", "additionalProperties":
			if member.Value.Is(jsontree.Object) {
				next = append(next, at.At(member.Value))
			}
			for _, item := range member.Value.Items {
				next = append(next, at.At(item))
			}
		}
	}
	return next
}
