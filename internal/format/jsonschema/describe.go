package jsonschema

import (
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/format/jsontree"
)

var combinators = [...]string{"allOf", "anyOf", "oneOf"}

// describe gives a subschema's type on one line, naming what it refers to without expanding it.
func describe(value *jsontree.Value) string {
	if source.IsFalse(value) {
		return "nothing"
	}
	var parts []string
	if ref := value.Get("$ref"); ref.Is(jsontree.String) {
		parts = append(parts, refName(ref.Text))
	}
	if types := describeTypes(value); types != "" {
		parts = append(parts, types)
	}
	for _, keyword := range combinators {
		if list := value.Get(keyword); list != nil {
			var branches []string
			for _, branch := range list.Items {
				branches = append(branches, describe(branch))
			}
			parts = append(parts, keyword+"("+strings.Join(branches, ", ")+")")
		}
	}
	if len(parts) == 0 {
		return impliedType(value)
	}
	return strings.Join(parts, " and ")
}

func describeTypes(value *jsontree.Value) string {
	types := source.Texts(value.Get("type"))
	if name := source.Text(value.Get("type")); name != "" {
		types = []string{name}
	}
	if items := value.Get("items"); items.Is(jsontree.Object) {
		if index := slices.Index(types, "array"); index >= 0 {
			types[index] = "array of " + describe(items)
		} else {
			types = append(types, "items of "+describe(items))
		}
	}
	return strings.Join(types, " or ")
}

func impliedType(value *jsontree.Value) string {
	for _, keyword := range []string{"enum", "const"} {
		if value.Get(keyword) != nil {
			return keyword
		}
	}
	if value.Get("properties") != nil {
		return "untyped object"
	}
	return "any"
}

// refName shortens a reference to a definition in the same file to the definition's name.
func refName(ref string) string {
	for _, prefix := range []string{"#/definitions/", "#/$defs/"} {
		if name, found := strings.CutPrefix(ref, prefix); found {
			return name
		}
	}
	return ref
}

// describeForm adds to the type the keywords that the registry takes for parts of their own.
func describeForm(value *jsontree.Value) string {
	text := describe(value)
	var extras []string
	for _, member := range source.Members(value) {
		switch member.Key {
		case "enum", "const", "not", "if", "then", "else", "format":
			if member.Key != text {
				extras = append(extras, member.Key)
			}
		}
	}
	if len(extras) == 0 {
		return text
	}
	return text + " with " + strings.Join(extras, " and ")
}

// variantName names an object in a union by its first constant, or else its title.
func variantName(branch *jsontree.Value) string {
	for _, property := range source.Members(branch.Get("properties")) {
		if constant := property.Value.Get("const"); constant != nil {
			return property.Key + "=" + constant.JSON()
		}
	}
	return source.Text(branch.Get("title"))
}
