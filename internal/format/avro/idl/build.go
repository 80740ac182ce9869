package idl

import (
	"strconv"

	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

func text(content string, span schema.Span) *jsontree.Value {
	return &jsontree.Value{Kind: jsontree.String, Text: content, Span: span}
}

func integer(number int, span schema.Span) *jsontree.Value {
	return &jsontree.Value{Kind: jsontree.Number, Text: strconv.Itoa(number), Span: span}
}

func array(span schema.Span, items ...*jsontree.Value) *jsontree.Value {
	return &jsontree.Value{Kind: jsontree.Array, Items: items, Span: span}
}

// typed starts the object of a type.
func typed(name string, span schema.Span) *jsontree.Value {
	object := &jsontree.Value{Kind: jsontree.Object, Span: span}
	add(object, "type", text(name, span))
	return object
}

// add gives an object a member whose key the text does not spell, unless the value is nil.
func add(object *jsontree.Value, key string, value *jsontree.Value) {
	if value != nil {
		object.Members = append(object.Members, jsontree.Member{Key: key, KeySpan: value.Span, Value: value})
	}
}

// memberSet keeps a repeated key at its first position, with its last value.
type memberSet struct {
	list  []jsontree.Member
	index map[string]int
}

func (m *memberSet) set(member jsontree.Member) {
	if i, repeated := m.index[member.Key]; repeated {
		m.list[i] = member
		return
	}
	if m.index == nil {
		m.index = map[string]int{}
	}
	m.index[member.Key] = len(m.list)
	m.list = append(m.list, member)
}
