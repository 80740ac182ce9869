package protobuf

import (
	"math"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// scalarKind returns the scalar that a type name means, or 0.
func scalarKind(name string) protoreflect.Kind {
	switch name {
	case "string":
		return protoreflect.StringKind
	case "bytes":
		return protoreflect.BytesKind
	case "bool":
		return protoreflect.BoolKind
	case "double":
		return protoreflect.DoubleKind
	case "float":
		return protoreflect.FloatKind
	case "int32":
		return protoreflect.Int32Kind
	case "int64":
		return protoreflect.Int64Kind
	case "uint32":
		return protoreflect.Uint32Kind
	case "uint64":
		return protoreflect.Uint64Kind
	case "sint32":
		return protoreflect.Sint32Kind
	case "sint64":
		return protoreflect.Sint64Kind
	case "fixed32":
		return protoreflect.Fixed32Kind
	case "fixed64":
		return protoreflect.Fixed64Kind
	case "sfixed32":
		return protoreflect.Sfixed32Kind
	case "sfixed64":
		return protoreflect.Sfixed64Kind
	}
	return 0
}

// encodingOf names a group of scalars that share an encoding by one of its members.
func encodingOf(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.Int64Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind, protoreflect.EnumKind:
		return protoreflect.Int32Kind
	case protoreflect.Sint64Kind:
		return protoreflect.Sint32Kind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	}
	return kind
}

// bounds are the least and greatest values of an integer type.
type bounds struct {
	least    int64
	greatest uint64
}

// boundsOf returns zero bounds for a kind that holds no integer.
func boundsOf(kind protoreflect.Kind) bounds {
	switch kind {
	case protoreflect.BoolKind:
		return bounds{0, 1}
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return bounds{math.MinInt32, math.MaxInt32}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return bounds{0, math.MaxUint32}
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return bounds{math.MinInt64, math.MaxInt64}
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return bounds{0, math.MaxUint64}
	}
	return bounds{}
}

func (b bounds) covers(other bounds) bool {
	return b.least <= other.least && b.greatest >= other.greatest
}

func isMapKey(kind protoreflect.Kind) bool {
	return kind == protoreflect.StringKind || boundsOf(kind) != bounds{}
}

func isMessage(kind protoreflect.Kind) bool {
	return kind == protoreflect.MessageKind || kind == protoreflect.GroupKind
}
