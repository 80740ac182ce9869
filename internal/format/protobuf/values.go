package protobuf

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// datum is one value of a field as an application sees it.
type datum struct {
	// plain is a bool, int64, uint64, float64, string or []byte, or nil for a message.
	plain any
	// symbol is the name of an enum's number.
	symbol  string
	message protoreflect.Message
}

// same compares what two values say on the wire: true is 1, and a string is its bytes.
func (d datum) same(other datum) bool {
	return (d.message == nil) == (other.message == nil) && d.content() == other.content()
}

func (d datum) content() string {
	switch plain := d.plain.(type) {
	case bool:
		if plain {
			return "1"
		}
		return "0"
	case string, []byte:
		return fmt.Sprintf("%q", plain)
	}
	return fmt.Sprint(d.plain)
}

func (d datum) String() string {
	if flag, ok := d.plain.(bool); ok {
		return strconv.FormatBool(flag)
	}
	if d.message != nil {
		return "a message"
	}
	return cmp.Or(d.symbol, d.content())
}

// datumOf converts a value of the runtime.
func (s *Schema) datumOf(field *member, value protoreflect.Value) datum {
	switch held := value.Interface().(type) {
	case protoreflect.Message:
		return datum{message: held}
	case protoreflect.EnumNumber:
		return enumDatum(s.target(&field.typ), int32(held))
	case int32:
		return datum{plain: int64(held)}
	case uint32:
		return datum{plain: uint64(held)}
	case float32:
		// The shortest decimal is what was written: 0.1, not 0.10000000149.
		shortest, _ := strconv.ParseFloat(strconv.FormatFloat(float64(held), 'g', -1, 32), 64)
		return datum{plain: shortest}
	default:
		return datum{plain: held}
	}
}

func enumDatum(enum *declaration, number int32) datum {
	value := enum.members.number(number)
	if value == nil {
		return datum{plain: int64(number)}
	}
	// Of aliases, runtimes report the first.
	if len(enum.members.numbered) < len(enum.members.written) {
		value = enum.members.written[slices.IndexFunc(enum.members.written, func(m *member) bool { return m.number == number })]
	}
	return datum{plain: int64(number), symbol: value.name}
}

// held returns the values that a message has for a field. A map gives its entries
// as messages, and a number that a closed enum does not declare is dropped.
func (s *Schema) held(message protoreflect.Message, field *member) []datum {
	values := s.sent(message, field)
	return slices.DeleteFunc(values, func(d datum) bool {
		if field.isMap() {
			part := field.typ.inline.members.number(2)
			return slices.ContainsFunc(s.sent(d.message, part), func(d datum) bool { return s.discards(part, d) })
		}
		return s.discards(field, d)
	})
}

func (s *Schema) discards(field *member, d datum) bool {
	return d.symbol == "" && s.kindOf(field) == protoreflect.EnumKind && s.target(&field.typ).closed()
}

// sent is held with nothing dropped.
func (s *Schema) sent(message protoreflect.Message, field *member) []datum {
	descriptor := s.runtime.field(message, field)
	if descriptor == nil || !message.Has(descriptor) {
		return nil
	}
	var values []datum
	switch value := message.Get(descriptor); {
	case descriptor.IsMap():
		value.Map().Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
			entry := dynamicpb.NewMessage(descriptor.Message())
			entry.Set(descriptor.MapKey(), key.Value())
			entry.Set(descriptor.MapValue(), value)
			values = append(values, datum{message: entry, symbol: key.String()})
			return true
		})
		slices.SortFunc(values, func(a, b datum) int { return cmp.Compare(a.symbol, b.symbol) })
	case descriptor.IsList():
		for i := range value.List().Len() {
			values = append(values, s.datumOf(field, value.List().Get(i)))
		}
	default:
		values = append(values, s.datumOf(field, value))
	}
	return values
}

// defaultOf returns what a scalar or enum field is taken for where it is not sent.
// A default that does not fit the type, which the registry allows, counts for nothing.
func (s *Schema) defaultOf(field *member) datum {
	var text string
	if set := field.options.find("default"); set != nil && field.typ.doc.syntax != proto3 {
		text = set.text
	}
	switch kind := s.kindOf(field); kind {
	case protoreflect.EnumKind:
		enum := s.target(&field.typ)
		if value := enum.members.named(text); value != nil {
			return enumDatum(enum, value.number)
		}
		if field.implicit() || len(enum.members.written) == 0 {
			return enumDatum(enum, 0)
		}
		return enumDatum(enum, enum.members.written[0].number)
	case protoreflect.BoolKind:
		return datum{plain: text == "true"}
	case protoreflect.StringKind:
		return datum{plain: text}
	case protoreflect.BytesKind:
		return datum{plain: []byte(text)}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		number, _ := strconv.ParseFloat(text, 64)
		if text == "-nan" {
			number = math.NaN()
		}
		return datum{plain: number}
	default:
		if boundsOf(kind).least == 0 {
			number, _ := strconv.ParseUint(text, 0, 64)
			return datum{plain: number}
		}
		number, _ := strconv.ParseInt(text, 0, 64)
		return datum{plain: number}
	}
}
