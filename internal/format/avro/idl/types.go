package idl

import (
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// fieldType is a type as a field sees it.
type fieldType struct {
	value *jsontree.Value
	// optional says that it was written with ?, so the field's default orders the union.
	optional bool
}

// annotatedType reads a type with the annotations before it.
func (p *parser) annotatedType(depth int) fieldType {
	return p.plainType(p.annotations(depth), depth)
}

func (p *parser) plainType(a annotations, depth int) fieldType {
	if p.tooDeep(depth) {
		return fieldType{value: array(p.token.span)}
	}
	first := p.expectKind(wordToken, "a type")
	var value *jsontree.Value
	switch {
	case first.text == "union" && p.take("{"):
		value = p.union(first, depth) // JSON has no place for a union's annotations
	case first.text == "array" && p.take("<"):
		value = p.container(first, "items", a, depth)
	case first.text == "map" && p.take("<"):
		value = p.container(first, "values", a, depth)
	default:
		value = p.simpleType(first, a)
		if mark := p.token; p.take("?") {
			return fieldType{value: array(p.since(first), text("null", mark.span), value), optional: true}
		}
	}
	if p.at("?") {
		p.fail(p.token.span, `"?" cannot follow %s: write union { null, ... }`, first.text)
	}
	return fieldType{value: value}
}

func (p *parser) union(first token, depth int) *jsontree.Value {
	if p.at("}") {
		p.expected("a type")
	}
	var branches []*jsontree.Value
	p.list("}", func() {
		branch := p.annotatedType(depth + 1).value
		if branch.Is(jsontree.Array) {
			p.fail(branch.Span, `a union cannot hold another union, nor a type with "?"`)
		}
		branches = append(branches, branch)
	})
	return array(p.since(first), branches...)
}

func (p *parser) container(first token, key string, a annotations, depth int) *jsontree.Value {
	object := typed(first.text, first.span)
	add(object, key, p.annotatedType(depth+1).value)
	p.expect(">")
	object.Span = p.since(first)
	p.annotateType(object, a)
	return object
}

// simpleType reads the rest of a primitive, a logical type or a reference.
func (p *parser) simpleType(word token, a annotations) *jsontree.Value {
	base, logical := builtIn(word.text)
	var object *jsontree.Value
	switch {
	case word.text == "decimal" && p.take("("):
		object = p.decimal(word)
	case base == "":
		if len(a) > 0 {
			p.fail(a[0].KeySpan, "a reference to %s cannot be annotated; to annotate a field, put @%s just before its name", word.name(), a[0].Key)
		}
		return p.reference(word)
	case logical == "" && len(a) == 0:
		return text(base, word.span)
	default:
		object = typed(base, word.span)
		if logical != "" {
			add(object, "logicalType", text(logical, word.span))
		}
	}
	p.annotateType(object, a)
	return object
}

// builtIn gives the primitive and logical type of a keyword, or "" for any other word.
func builtIn(word string) (base, logical string) {
	switch word {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
		return word, ""
	case "date":
		return "int", "date"
	case "time_ms":
		return "int", "time-millis"
	case "timestamp_ms":
		return "long", "timestamp-millis"
	case "local_timestamp_ms":
		return "long", "local-timestamp-millis"
	case "uuid":
		return "string", "uuid"
	}
	return "", ""
}

func (p *parser) decimal(word token) *jsontree.Value {
	precision, precisionSpan := p.size("a precision")
	scale, scaleSpan := 0, precisionSpan
	if p.take(",") {
		scale, scaleSpan = p.size("a scale")
	}
	p.expect(")")
	if precision < max(scale, 1) {
		p.fail(precisionSpan, "a decimal's precision must be at least 1, and no less than its scale")
	}
	object := typed("bytes", p.since(word))
	add(object, "logicalType", text("decimal", word.span))
	add(object, "precision", integer(precision, precisionSpan))
	add(object, "scale", integer(scale, scaleSpan))
	return object
}

func (p *parser) reference(word token) *jsontree.Value {
	name := word.name()
	if p.namespace != "" && !strings.Contains(name, ".") {
		if len(p.namespace) > MaxNameLength {
			p.fail(word.span, "the namespace is longer than the limit of %d characters", MaxNameLength)
		}
		name = p.namespace + "." + name
	}
	return text(name, word.span)
}
