package source

import (
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// Text returns the content of a string, and "" for anything else.
func Text(value *jsontree.Value) string {
	if value.Is(jsontree.String) {
		return value.Text
	}
	return ""
}

// Texts returns the strings of a list.
func Texts(list *jsontree.Value) []string {
	var texts []string
	for _, item := range Items(list) {
		if item.Is(jsontree.String) {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

// Items returns the items of a list that may be absent.
func Items(list *jsontree.Value) []*jsontree.Value {
	if list == nil {
		return nil
	}
	return list.Items
}

// Members returns the members of an object that may be absent.
func Members(object *jsontree.Value) []jsontree.Member {
	if object == nil {
		return nil
	}
	return object.Members
}

// IsTrue reports whether the value is the literal true.
func IsTrue(value *jsontree.Value) bool { return value.Is(jsontree.Bool) && value.Text == "true" }

// IsFalse reports whether the value is the literal false.
func IsFalse(value *jsontree.Value) bool { return value.Is(jsontree.Bool) && value.Text == "false" }

// IsSchema reports whether the value is of a kind that can be a schema.
func IsSchema(value *jsontree.Value) bool {
	return value.Is(jsontree.Object) || value.Is(jsontree.Bool)
}

// String makes a string value.
func String(text string) *jsontree.Value { return &jsontree.Value{Kind: jsontree.String, Text: text} }

// SortedMembers returns an object's members in the order of their keys.
func SortedMembers(object *jsontree.Value) []jsontree.Member {
	members := slices.Clone(Members(object))
	slices.SortFunc(members, func(a, b jsontree.Member) int { return strings.Compare(a.Key, b.Key) })
	return members
}
