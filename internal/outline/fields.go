package outline

import (
	"iter"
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
	element, found := schema.FieldAt(s, strings.Split(dotted, ".")...)
	return Field{Dotted: dotted, Element: element}, found
}

// Beneath lists the fields below a dotted path, or below "" all that a message can
// hold. Each is listed once, by its shortest path.
func Beneath(s schema.Schema, dotted string) []Field { return slices.Collect(beneath(s, dotted)) }

func beneath(s schema.Schema, dotted string) iter.Seq[Field] {
	type place struct {
		schema.Scope
		prefix string
	}
	start := place{s.Top(), ""}
	if dotted != "" {
		start = place{schema.ScopeAt(s, strings.Split(dotted, ".")...), dotted + "."}
	}
	return func(yield func(Field) bool) {
		listed, entered := map[string]bool{}, map[string]bool{start.Key(): true}
		for queue := []place{start}; len(queue) > 0; queue = queue[1:] {
			for _, name := range queue[0].Names() {
				element, _ := queue[0].Field(name)
				// No dotted path leads to a name that holds a dot.
				if element.File == nil || listed[element.Key] || strings.Contains(name, ".") {
					continue
				}
				listed[element.Key] = true
				field, inside := Field{queue[0].prefix + name, element}, queue[0].Below(name)
				if !yield(field) {
					return
				}
				if key := inside.Key(); !entered[key] {
					entered[key], queue = true, append(queue, place{inside, field.Dotted + "."})
				}
			}
		}
	}
}

// DottedPaths lists a path to every field that lies near enough to be suggested.
func DottedPaths(s schema.Schema) []string {
	const deepest = 32
	var paths []string
	for field := range beneath(s, "") {
		if strings.Count(field.Dotted, ".") == deepest {
			break
		}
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

// NamedTypes returns the elements of an outline that the fields' types name.
func NamedTypes(elements []schema.Element, fields ...schema.Element) []schema.Element {
	users := map[string]map[int]bool{}
	for i, field := range fields {
		for _, word := range TypeWords(field) {
			if users[word] == nil {
				users[word] = map[int]bool{}
			}
			users[word][i] = true
		}
	}
	var named []schema.Element
	for _, element := range elements {
		if element.Kind == schema.TypeElement && oneUsesAll(users, TypeWords(schema.Element{Type: element.Name})) {
			named = append(named, element)
		}
	}
	return named
}

// oneUsesAll reports whether one field has all the words of a name, given the fields that have each word.
func oneUsesAll(users map[string]map[int]bool, words []string) bool {
	if len(words) == 0 {
		return false
	}
	rarest := slices.MinFunc(words, func(a, b string) int { return len(users[a]) - len(users[b]) })
	for field := range users[rarest] {
		if !slices.ContainsFunc(words, func(word string) bool { return !users[word][field] }) {
			return true
		}
	}
	return false
}

// Attribute returns the value of one of the element's attributes as compact JSON, or "".
func Attribute(element schema.Element, name string) string {
	for _, attribute := range element.Attributes {
		if attribute.Name == name {
			return attribute.Value
		}
	}
	return ""
}
