package outline

import (
	"slices"
	"strings"
	"unicode"

	"github.com/schemagate/schemagate/internal/schema"
)

// Field is a field with a dotted path that leads to it from the top of a message.
type Field struct {
	Dotted string
	schema.Element
}

// Opaque reports whether the field lies inside a pinned type that could not be read, and so may or may not exist.
func (f Field) Opaque() bool { return f.File == nil }

// Find follows a dotted path from the top of a message.
func Find(s schema.Schema, dotted string) (Field, bool) {
	element, found := s.Field(strings.Split(dotted, "."))
	return Field{Dotted: dotted, Element: element}, found
}

// Beneath lists the fields below a dotted path, or below "" all that a message can
// hold. Each is listed once, by its shortest path.
func Beneath(s schema.Schema, dotted string) []Field {
	groups := siblingNames(s.Outline())
	var fields []Field
	seen := map[string]bool{}
	for queue := []string{dotted}; len(queue) > 0; queue = queue[1:] {
		for _, field := range children(s, queue[0], groups) {
			if !seen[field.Key] {
				seen[field.Key] = true
				fields, queue = append(fields, field), append(queue, field.Dotted)
			}
		}
	}
	return fields
}

// children lists the fields right below a dotted path, given the schema's siblingNames.
func children(s schema.Schema, dotted string, groups [][]string) []Field {
	var fields []Field
	for _, names := range groups {
		for _, name := range names {
			if field, found := Find(s, strings.TrimPrefix(dotted+"."+name, ".")); found && !field.Opaque() {
				fields = append(fields, field)
			} else if !strings.Contains(name, ".") {
				break // nor are its siblings here
			}
		}
	}
	return fields
}

// siblingNames groups the names of fields by the element that holds them.
func siblingNames(elements []schema.Element) [][]string {
	var groups [][]string
	index := map[string]int{}
	for _, element := range elements {
		if element.Kind != schema.FieldElement {
			continue
		}
		if _, known := index[element.Parent]; !known {
			index[element.Parent], groups = len(groups), append(groups, nil)
		}
		groups[index[element.Parent]] = append(groups[index[element.Parent]], element.Name)
	}
	return groups
}

// DottedPaths lists a path to every field, for suggestions.
func DottedPaths(s schema.Schema) []string {
	var paths []string
	for _, field := range Beneath(s, "") {
		paths = append(paths, field.Dotted)
	}
	return paths
}

// TypeWords returns the names in a field's type, sorted, since the order of a union's branches means nothing.
func TypeWords(field schema.Element) []string {
	words := strings.FieldsFunc(field.Type, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	slices.Sort(words)
	return words
}

// NamedTypes returns the elements of an outline that a field's type names.
func NamedTypes(elements []schema.Element, field schema.Element) []schema.Element {
	words := TypeWords(field)
	var named []schema.Element
	for _, element := range elements {
		if element.Kind != schema.TypeElement {
			continue
		}
		if parts := TypeWords(schema.Element{Type: element.Name}); len(parts) > 0 &&
			!slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(words, part) }) {
			named = append(named, element)
		}
	}
	return named
}

// Attribute returns the value of one of the element's attributes as compact JSON, or "".
func Attribute(element schema.Element, name string) string { return valueOf(&element, name) }
