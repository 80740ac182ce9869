package avro

import (
	"fmt"
	"math"
	"strconv"

	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

// datum is a value of a type. Equal parts may be shared.
type datum struct {
	typ *node
	// number holds a boolean, an int, a long, or the position of a symbol or branch.
	number int64
	float  float64
	// text holds a string, or the bytes of bytes and fixed.
	text string
	// parts are a record's fields, an array's items, a map's values, or a union's one value.
	parts []*datum
	keys  []string
	// weight counts the values within, up to a little over schema.MaxValues.
	weight int
}

func (d *datum) add(part *datum) *datum {
	d.parts = append(d.parts, part)
	d.weight = min(d.weight+1+part.weight+len(part.text)/64, schema.MaxValues+1)
	return d
}

func (d *datum) tooLarge() bool { return d.weight > schema.MaxValues }

func inBranch(union *node, index int, value *datum) *datum {
	return (&datum{typ: union, number: int64(index)}).add(value)
}

func (d *datum) symbol() string { return d.typ.symbols[d.number].Text }

// appendJSON writes plain JSON: unions unwrapped, and bytes as the characters U+0000 to U+00FF.
func (d *datum) appendJSON(out []byte) []byte {
	switch d.typ.kind {
	case nullKind:
		return append(out, "null"...)
	case booleanKind:
		return strconv.AppendBool(out, d.number != 0)
	case intKind, longKind:
		return strconv.AppendInt(out, d.number, 10)
	case floatKind, doubleKind:
		if math.IsNaN(d.float) || math.IsInf(d.float, 0) {
			return jsontree.AppendQuoted(out, formatFloat(d.float, 64))
		}
		return append(out, formatFloat(d.float, bitsOf(d.typ.kind))...)
	case stringKind:
		return jsontree.AppendQuoted(out, d.text)
	case bytesKind, fixedKind:
		return appendBytes(out, d.text)
	case enumKind:
		return jsontree.AppendQuoted(out, d.symbol())
	case unionKind:
		return d.parts[0].appendJSON(out)
	}
	brackets := "{}"
	if d.typ.kind == arrayKind {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i, part := range d.parts {
		if i > 0 {
			out = append(out, ',')
		}
		if d.typ.kind != arrayKind {
			out = append(jsontree.AppendQuoted(out, d.key(i)), ':')
		}
		out = part.appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendBytes(out []byte, bytes string) []byte {
	out = append(out, '"')
	for _, b := range []byte(bytes) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			out = fmt.Appendf(out, `\u%04x`, b)
		} else {
			out = append(out, b)
		}
	}
	return append(out, '"')
}

func (d *datum) key(i int) string {
	if d.typ.kind == recordKind {
		return d.typ.fields[i].name
	}
	return d.keys[i]
}

// String shows what a value means to an application.
func (d *datum) String() string {
	l := d.typ.logical()
	layout, _ := l.clock()
	switch {
	case d.typ.kind == unionKind:
		return d.parts[0].String()
	case l.computable():
		return brief(l.decimalValue(d.text).FloatString(l.scale))
	case layout != "":
		return l.formatTicks(d.number)
	case d.typ.kind.floating() && d.float == math.Trunc(d.float) && math.Abs(d.float) < 1e21:
		return strconv.FormatFloat(d.float, 'f', 1, 64)
	case (d.typ.kind == bytesKind || d.typ.kind == fixedKind) && d.text != "":
		return brief(fmt.Sprintf("0x%X", d.text))
	}
	return brief(string(d.appendJSON(nil)))
}

// native gives the value as Schema.Read promises it.
func (d *datum) native() any {
	switch d.typ.kind {
	case nullKind:
		return nil
	case booleanKind:
		return d.number != 0
	case intKind, longKind:
		return d.number
	case floatKind:
		// The shortest decimal that means this float, so that 0.1 equals 0.1 in an assertion.
		widened, _ := strconv.ParseFloat(strconv.FormatFloat(d.float, 'g', -1, 32), 64)
		return widened
	case doubleKind:
		return d.float
	case stringKind:
		return d.text
	case bytesKind, fixedKind:
		return d.nativeBytes()
	case enumKind:
		return d.symbol()
	case unionKind:
		return d.parts[0].native()
	case arrayKind:
		items := make([]any, len(d.parts))
		for i, part := range d.parts {
			items[i] = part.native()
		}
		return items
	}
	members := make(map[string]any, len(d.parts))
	for i, part := range d.parts {
		members[d.key(i)] = part.native()
	}
	return members
}

func (d *datum) nativeBytes() any {
	switch l := d.typ.logical(); {
	case l.computable():
		number, _ := l.decimalValue(d.text).Float64()
		return number
	case l.name == "uuid":
		return fmt.Sprintf("%x-%x-%x-%x-%x", d.text[:4], d.text[4:6], d.text[6:8], d.text[8:10], d.text[10:])
	}
	return []byte(d.text)
}
