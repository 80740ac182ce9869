package sample

import (
	"encoding/json"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/schemagate/schemagate/internal/outline"
	"github.com/schemagate/schemagate/internal/schema"
)

// View is a message as one reader sees it.
type View struct {
	reader schema.Schema
	plain  any
}

// Read decodes what a writer encoded, as a consumer with the reader would.
func Read(reader, writer schema.Schema, encoded []byte) (View, error) {
	plain, err := reader.Read(writer, encoded)
	return View{reader, plain}, err
}

// JSON shows what the reader sees, or is nil for a value that JSON cannot hold.
func (v View) JSON() json.RawMessage {
	text, _ := json.Marshal(v.plain)
	return text
}

// Sets reports whether the message gives the field a value other than null, zero or its default.
func (v View) Sets(field outline.Field) bool {
	var sets func(value any, names []string) bool
	sets = func(value any, names []string) bool {
		if list, ok := value.([]any); ok && len(names) > 0 {
			return slices.ContainsFunc(list, func(item any) bool { return sets(item, names) })
		}
		if members, _ := value.(map[string]any); len(names) > 0 {
			return sets(members[names[0]], names[1:])
		}
		text, _ := json.Marshal(value) // what JSON cannot hold is no default
		return !isZero(value, v.reader, field.Element) && string(text) != outline.Attribute(field.Element, "default")
	}
	return sets(v.plain, strings.Split(field.Dotted, "."))
}

func isZero(value any, s schema.Schema, field schema.Element) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case []byte:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	case string:
		return value == "" || s.Type() == schema.Protobuf && isFirstSymbol(value, s, field)
	}
	return slices.Contains([]any{nil, false, int64(0), uint64(0), float64(0)}, value)
}

// isFirstSymbol reports whether a Protobuf enum has the value that stands for none.
func isFirstSymbol(symbol string, s schema.Schema, field schema.Element) bool {
	elements := s.Outline()
	return slices.ContainsFunc(outline.NamedTypes(elements, field), func(enum schema.Element) bool {
		return slices.ContainsFunc(elements, func(e schema.Element) bool {
			return e.Parent == enum.Key && e.Name == symbol && outline.Attribute(e, "number") == "0"
		})
	})
}

// ResolveName gives expressions the message, and each of its fields by its bare name.
func (v View) ResolveName(name string) (any, bool) {
	message := convert(v.plain, v.reader, nil)
	if name == messageName {
		return message, true
	}
	if fields, ok := message.(object); ok && !strings.Contains(name, ".") {
		value := fields.Get(types.String(name))
		return value, !types.IsError(value)
	}
	return nil, false
}

// Parent completes interpreter.Activation.
func (View) Parent() interpreter.Activation { return nil }

// adapter converts the values below a path when they are asked for.
type adapter struct {
	reader schema.Schema
	path   []string
}

func (a adapter) NativeToValue(value any) ref.Val { return convert(value, a.reader, a.path) }

func convert(value any, reader schema.Schema, path []string) ref.Val {
	switch value := value.(type) {
	case []any:
		return types.NewDynamicList(adapter{reader, path}, value)
	case map[string]any:
		entries := types.NewStringInterfaceMap(adapter{reader, path}, value)
		if o := (object{entries, value, adapter{reader, path}}); o.hasFields() {
			return o
		}
		return entries
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// container is a list or a map.
type container interface {
	ref.Val
	traits.Container
	traits.Indexer
	traits.Iterable
	traits.Sizer
}

// object is a record, or a map of records. Unlike CEL's own maps it takes null for not set, and
// gives null for a field that is left out, so that has(m.x) and m.x != null agree in every format.
type object struct {
	container
	members map[string]any
	adapter
}

func (o object) hasFields() bool {
	for name := range o.members {
		if _, field, _ := o.member(types.String(name)); field != nil {
			return true
		}
	}
	return len(outline.Beneath(o.reader, strings.Join(o.path, "."))) > 0
}

// member finds a key's value, and its field if it is one.
func (o object) member(key ref.Val) (value any, field *schema.Element, present bool) {
	name, _ := key.Value().(string)
	if element, declared := o.reader.Field(append(slices.Clip(o.path), name)); declared {
		return o.members[element.Name], &element, true
	}
	value, present = o.members[name]
	return value, nil, present
}

func (o object) Get(key ref.Val) ref.Val {
	switch value, field, present := o.member(key); {
	case field != nil:
		return convert(value, o.reader, append(slices.Clip(o.path), field.Name))
	case present:
		return convert(value, o.reader, o.path)
	}
	return types.NewErr("no such key: %v", key)
}

// IsSet follows CEL on a Protobuf field without presence, which is set if it is not zero.
func (o object) IsSet(key ref.Val) ref.Val {
	value, field, _ := o.member(key)
	if field != nil && o.reader.Type() == schema.Protobuf && outline.Attribute(*field, "label") == "" && outline.Attribute(*field, "oneof") == "" {
		if _, isMessage := value.(map[string]any); !isMessage || strings.HasPrefix(field.Type, "map") {
			return types.Bool(!isZero(value, o.reader, *field))
		}
	}
	return types.Bool(value != nil)
}

func (o object) Equal(other ref.Val) ref.Val {
	if wrapped, ok := other.(object); ok {
		other = wrapped.container
	}
	return o.container.Equal(other)
}
