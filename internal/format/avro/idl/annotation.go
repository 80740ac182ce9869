package idl

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// annotations are the @name(value) pairs before a declaration, a type or a field's name.
type annotations []jsontree.Member

func (p *parser) annotations(depth int) annotations {
	var all memberSet
	for p.take("@") {
		name := p.expectKind(wordToken, "the name of an annotation")
		p.expect("(")
		all.set(jsontree.Member{Key: name.name(), KeySpan: name.span, Value: p.literal(depth + 1)})
		p.expect(")")
	}
	return all.list
}

// extract removes an annotation that has a meaning of its own, and returns its value or nil.
func (a *annotations) extract(name string) *jsontree.Value {
	for i, annotation := range *a {
		if annotation.Key == name {
			*a = slices.Delete(*a, i, i+1)
			return annotation.Value
		}
	}
	return nil
}

// aliases returns those of @aliases, once each, or nil if there are none. The compiler
// prints an alias in the type's own namespace, or in none, as a short name.
func (p *parser) aliases(a *annotations, namespace string) *jsontree.Value {
	written := a.extract("aliases")
	if written == nil {
		return nil
	}
	notText := func(item *jsontree.Value) bool { return !item.Is(jsontree.String) }
	if !written.Is(jsontree.Array) || slices.ContainsFunc(written.Items, notText) {
		p.fail(written.Span, `@aliases takes a list of names, as in @aliases(["old_name"])`)
	}
	seen := map[string]bool{}
	written.Items = slices.DeleteFunc(written.Items, func(item *jsontree.Value) bool {
		if dot := strings.LastIndexByte(item.Text, '.'); dot == 0 || dot > 0 && item.Text[:dot] == namespace {
			item.Text = item.Text[dot+1:]
		}
		repeated := seen[item.Text]
		seen[item.Text] = true
		return repeated
	})
	if len(written.Items) == 0 {
		return nil
	}
	return written
}

// order returns that of @order, or nil for the default one.
func (p *parser) order(a *annotations) *jsontree.Value {
	written := a.extract("order")
	if written == nil {
		return nil
	}
	switch order := strings.ToLower(written.Text); order {
	case "descending", "ignore":
		return text(order, written.Span)
	case "ascending":
	default:
		p.fail(written.Span, `@order takes "ascending", "descending" or "ignore"`)
	}
	return nil
}

// annotate makes annotations the properties of an object.
func (p *parser) annotate(object *jsontree.Value, a annotations, reserved ...string) {
	own := jsontree.Value{Members: object.Members}
	for _, annotation := range a {
		switch implied := own.Get(annotation.Key); {
		case slices.Contains(reserved, annotation.Key):
			p.fail(annotation.KeySpan, "@%s is not allowed here: Avro reserves that name", annotation.Key)
		case implied == nil:
			object.Members = append(object.Members, annotation)
		case implied.JSON() != annotation.Value.JSON():
			p.fail(annotation.KeySpan, "@%s contradicts the type, which already sets it to %s", annotation.Key, implied.JSON())
		}
	}
}

func (p *parser) annotateType(object *jsontree.Value, a annotations) {
	reserved := []string{"type", "name", "namespace", "doc", "aliases", "fields", "items", "values", "size", "symbols"}
	if object.Get("symbols") != nil {
		reserved = append(reserved, "default")
	}
	p.annotate(object, a, reserved...)
	if object.Get("scale") == nil && isDecimal(object) {
		add(object, "scale", integer(0, object.Get("precision").Span))
	}
}

// isDecimal reports whether the compiler takes a type for a valid decimal, whose scale it then spells out.
func isDecimal(object *jsontree.Value) bool {
	logical, written := object.Get("logicalType"), object.Get("precision")
	if logical == nil || logical.Text != "decimal" || !written.Is(jsontree.Number) {
		return false
	}
	for _, javaType := range []string{"avro.java.string", "java-class", "java-key-class", "java-element-class"} {
		if object.Get(javaType).Is(jsontree.String) {
			return false
		}
	}
	precision, err := strconv.ParseInt(written.Text, 10, 32)
	if err != nil || precision < 1 {
		return false
	}
	if size := object.Get("size"); size != nil {
		bytes, _ := strconv.ParseFloat(size.Text, 64)
		return float64(precision) <= math.Log10(2)*(8*bytes-1)
	}
	return object.Get("type").Text == "bytes"
}
