package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// converter makes values from JSON: from samples, and from defaults, which Java reads by
// rules of its own. The zero value is ready for use.
type converter struct {
	// records remembers conversions, since a union may try one object on many records.
	records map[typedValue]conversion
}

type conversion struct {
	value *datum
	fault *valueError
}

// valueError is a JSON value that its type cannot hold.
type valueError struct {
	// steps lead from the faulty value out to the top, as in [".price", "[2]", ".lines"].
	steps []string
	text  string
	// opaque says that the type is not known, so the value may well be right.
	opaque bool
}

func (e *valueError) Error() string {
	if len(e.steps) == 0 {
		return e.text
	}
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	return strings.TrimPrefix(strings.Join(steps, ""), ".") + ": " + e.text
}

func (e *valueError) within(step string) *valueError {
	return &valueError{steps: append(slices.Clip(e.steps), step), text: e.text, opaque: e.opaque}
}

func valueErrorf(format string, args ...any) *valueError {
	return &valueError{text: fmt.Sprintf(format, args...)}
}

func mismatch(n *node, value *jsontree.Value) *valueError {
	return valueErrorf("%s is not a value of type %s", brief(value.JSON()), n.brief())
}

func (c *converter) defaultOf(f *field) (*datum, *valueError) {
	return c.convert(f.typ, f.defaultValue, true)
}

func (c *converter) convert(n *node, value *jsontree.Value, isDefault bool) (*datum, *valueError) {
	switch {
	case n.opaque():
		return nil, &valueError{opaque: true}
	case n.kind == unionKind && isDefault:
		return c.unionDefault(n, value)
	case n.kind == unionKind:
		return c.union(n, value)
	case n.kind == recordKind && value.Kind == jsontree.Object:
		return c.record(n, value, isDefault)
	case n.kind == arrayKind && value.Kind == jsontree.Array, n.kind == mapKind && value.Kind == jsontree.Object:
		return c.collection(n, value, isDefault)
	case isDefault:
		return scalarDefault(n, value)
	}
	return scalarSample(n, value)
}

func (c *converter) collection(n *node, value *jsontree.Value, isDefault bool) (*datum, *valueError) {
	result := &datum{typ: n}
	for i, item := range value.Items {
		part, fault := c.convert(n.element(), item, isDefault)
		if fault != nil {
			return nil, fault.within(fmt.Sprintf("[%d]", i))
		}
		result.add(part)
	}
	for _, member := range value.Members {
		part, fault := c.convert(n.element(), member.Value, isDefault)
		if fault != nil {
			return nil, fault.within(fmt.Sprintf("[%q]", member.Key))
		}
		result.add(part).keys = append(result.keys, member.Key)
	}
	return result, nil
}

func (c *converter) record(n *node, object *jsontree.Value, isDefault bool) (*datum, *valueError) {
	key := typedValue{n, object}
	result, known := c.records[key]
	if !known {
		if c.records == nil {
			c.records = map[typedValue]conversion{}
		}
		c.records[key] = conversion{fault: &valueError{text: "the default never ends"}}
		result.value, result.fault = c.fields(n, object, isDefault)
		c.records[key] = result
	}
	return result.value, result.fault
}

func (c *converter) fields(n *node, object *jsontree.Value, isDefault bool) (*datum, *valueError) {
	for _, member := range object.Members {
		if !isDefault && n.position(member.Key) < 0 {
			return nil, valueErrorf("%s has no field %q", n.label, member.Key)
		}
	}
	result := &datum{typ: n}
	for i, given := range fieldValues(n, object) {
		f := &n.fields[i]
		var part *datum
		var fault *valueError
		switch {
		case given != nil:
			part, fault = c.convert(f.typ, given, isDefault)
		case f.defaultValue != nil:
			part, fault = c.defaultOf(f)
		default:
			fault = &valueError{text: "the field is missing and has no default"}
		}
		if fault != nil {
			return nil, fault.within("." + f.name)
		}
		result.add(part)
	}
	return result, nil
}

// unionDefault takes the first branch that Java does not rule out at a glance, and no other.
func (c *converter) unionDefault(union *node, value *jsontree.Value) (*datum, *valueError) {
	for i, branch := range union.children {
		if suitsAtAGlance(branch.kind, value) {
			part, fault := c.convert(branch, value, true)
			if fault != nil {
				return nil, fault
			}
			return inBranch(union, i, part), nil
		}
	}
	return nil, mismatch(union, value)
}

func suitsAtAGlance(k kind, value *jsontree.Value) bool {
	switch k {
	case recordKind, enumKind, arrayKind, mapKind:
		return true
	case intKind, longKind:
		return value.Kind == jsontree.Number
	}
	return fitsScalar(k, value)
}

// union takes the branch that a wrapper names, or else the first that holds the value.
// Floats come last, so that a whole number stays one.
func (c *converter) union(union *node, value *jsontree.Value) (*datum, *valueError) {
	var closest *valueError
	if i := wrappedBranch(union, value); i >= 0 {
		part, fault := c.convert(union.children[i], value.Members[0].Value, false)
		if fault == nil {
			return inBranch(union, i, part), nil
		}
		closest = fault
	}
	others := 0
	for _, floats := range []bool{false, true} {
		for i, branch := range union.children {
			if branch.kind.floating() != floats || branch.kind == nullKind && value.Kind != jsontree.Null {
				continue
			}
			part, fault := c.convert(branch, value, false)
			if fault == nil {
				return inBranch(union, i, part), nil
			}
			if others++; closest == nil || len(fault.steps) > len(closest.steps) {
				closest = fault
			}
		}
	}
	if closest == nil || others > 1 && len(closest.steps) == 0 {
		closest = mismatch(union, value)
	}
	return nil, closest
}

func wrappedBranch(union *node, value *jsontree.Value) int {
	if len(value.Members) != 1 {
		return -1
	}
	key := value.Members[0].Key
	if i := slices.IndexFunc(union.children, func(branch *node) bool { return branch.branchName() == key }); i >= 0 {
		return i
	}
	return slices.IndexFunc(union.children, func(branch *node) bool { return shortName(branch.branchName()) == key })
}
