package protobuf

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// size counts the values of a message's view, in which the fields that are not set stand too.
func (s *Schema) size(d *declaration, message protoreflect.Message) int {
	fields := s.members(d)
	total := len(fields.numbered)
	message.Range(func(set protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
		if field := fields.number(int32(set.Number())); s.holdsMessage(field) {
			for _, value := range s.sent(message, field) {
				total += s.size(s.target(&field.typ), value.message)
			}
		}
		return true
	})
	return total
}

// view gives a message as plain values, with every field present under its name.
func (s *Schema) view(d *declaration, message protoreflect.Message) any {
	fields := map[string]any{}
	for _, field := range s.members(d).numbered {
		fields[field.name] = s.viewField(message, field)
	}
	if d.doc.pkg != "google.protobuf" {
		return fields
	}
	switch d.path {
	case "Timestamp", "Duration", "FieldMask", "Struct", "Value", "ListValue":
		var plain any
		if text, err := protojson.Marshal(message.Interface()); err == nil && json.Unmarshal(text, &plain) == nil {
			return plain
		}
	}
	if wrapped, ok := fields["value"]; ok && len(fields) == 1 && strings.HasSuffix(d.path, "Value") {
		return wrapped
	}
	return fields
}

func (s *Schema) viewField(message protoreflect.Message, field *member) any {
	values := s.held(message, field)
	switch {
	case field.isMap():
		entries := map[string]any{}
		for _, entry := range values {
			entries[entry.symbol] = s.viewField(entry.message, field.typ.inline.members.number(2))
		}
		return entries
	case field.isList():
		list := make([]any, len(values))
		for i, value := range values {
			list[i] = s.viewValue(field, value)
		}
		return list
	case len(values) > 0:
		return s.viewValue(field, values[0])
	case !isMessage(s.kindOf(field)) && (field.implicit() || field.oneof == nil && field.options.find("default") != nil):
		return s.viewValue(field, s.defaultOf(field))
	}
	return nil
}

func (s *Schema) viewValue(field *member, value datum) any {
	switch {
	case value.message != nil:
		return s.view(s.target(&field.typ), value.message)
	case value.symbol != "":
		return value.symbol
	}
	return value.plain
}
