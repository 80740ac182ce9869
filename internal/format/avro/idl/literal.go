package idl

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

// literal reads a default or an annotation's value: JSON, with Java's numbers and escapes.
func (p *parser) literal(depth int) *jsontree.Value {
	first := p.token
	value := &jsontree.Value{}
	switch {
	case p.tooDeep(depth):
	case p.take("{"):
		var members memberSet
		p.list("}", func() {
			key := p.quoted("a key in double quotes")
			p.expect(":")
			members.set(jsontree.Member{Key: key.Text, KeySpan: key.Span, Value: p.literal(depth + 1)})
		})
		value.Kind, value.Members = jsontree.Object, members.list
	case p.take("["):
		value.Kind = jsontree.Array
		p.list("]", func() { value.Items = append(value.Items, p.literal(depth+1)) })
	case p.take("null"):
		value.Kind, value.Text = jsontree.Null, first.text
	case p.take("true") || p.take("false"):
		value.Kind, value.Text = jsontree.Bool, first.text
	case first.kind == stringToken:
		return p.quoted("")
	case first.kind == numberToken || p.at("NaN") || p.at("Infinity"):
		value.Kind, value.Text = p.number(p.advance())
	case first.kind == wordToken:
		p.fail(first.span, "%.40s is not a value; text and enum symbols need double quotes", first.text)
	default:
		p.expected("a value")
	}
	value.Span = p.since(first)
	return value
}

func (p *parser) tooDeep(depth int) bool {
	if depth > schema.MaxNesting {
		p.fail(p.token.span, "values are nested deeper than the limit of %d", schema.MaxNesting)
	}
	return depth > schema.MaxNesting
}

var (
	integerSyntax = lazyRegexp(`^-?(0[xX][[:xdigit:]]+|0[0-7]*|[1-9]\d*)[lL]?$`)
	floatSyntax   = lazyRegexp(`^[+-]?(((\d+\.\d*|\.\d+)([eE][+-]?\d+)?|\d+[eE][+-]?\d+|` +
		`0[xX]([[:xdigit:]]+\.?|[[:xdigit:]]*\.[[:xdigit:]]+)[pP][+-]?\d+)[fFdD]?|\d+[fFdD]|Infinity)$`)
	escapeSyntax = lazyRegexp(`(\\u[[:xdigit:]]{4})+|\\([0-3][0-7]{2}|[0-7]{1,2}|(?s:.))`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// number spells a number as the compiler prints it. JSON has no NaN or infinity, so those become strings.
func (p *parser) number(t token) (jsontree.Kind, string) {
	switch {
	case integerSyntax().MatchString(t.text):
		integer, err := strconv.ParseInt(strings.TrimRight(t.text, "lL"), 0, 64)
		if err != nil {
			p.fail(t.span, "%.40s does not fit in a long", t.text)
		}
		return jsontree.Number, strconv.FormatInt(integer, 10)
	case t.text == "NaN" || t.text == "+NaN" || t.text == "-NaN":
		return jsontree.String, "NaN"
	case !floatSyntax().MatchString(t.text):
		p.fail(t.span, "%.40s is not a number", t.text)
	}
	float, _ := strconv.ParseFloat(strings.TrimRight(t.text, "fFdD"), 64) // out of range gives an infinity, as in Java
	switch {
	case math.IsInf(float, 1):
		return jsontree.String, "Infinity"
	case math.IsInf(float, -1):
		return jsontree.String, "-Infinity"
	}
	return jsontree.Number, javaDouble(float)
}

func javaDouble(float float64) string {
	digits, exponent := strconv.FormatFloat(float, 'f', -1, 64), ""
	if size := math.Abs(float); size != 0 && (size < 1e-3 || size >= 1e7) {
		digits, exponent, _ = strings.Cut(strconv.FormatFloat(float, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		exponent = "E" + strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + exponent
}

// size reads a fixed type's size or a decimal's precision or scale.
func (p *parser) size(what string) (int, schema.Span) {
	t := p.expectKind(numberToken, what)
	size, err := strconv.ParseInt(t.text, 0, 32)
	if err != nil || size < 0 || !integerSyntax().MatchString(t.text) {
		p.fail(t.span, "expected %s as a whole number, found %.40s", what, t.text)
	}
	return int(size), t.span
}

func (p *parser) quoted(what string) *jsontree.Value {
	t := p.expectKind(stringToken, what)
	content := strings.TrimSuffix(strings.TrimPrefix(t.text, `"`), `"`)
	if strings.Contains(content, `\`) {
		content = escapeSyntax().ReplaceAllStringFunc(content, func(escape string) string {
			plain, ok := unescape(escape)
			if !ok {
				p.fail(t.span, `this string holds the unknown escape %s; write \\ for a backslash`, escape)
			}
			return plain
		})
	}
	return text(content, t.span)
}

// unescape takes one escape, or a run of \u escapes, which may hold surrogate pairs.
func unescape(escape string) (string, bool) {
	if i := strings.IndexByte(`btnfr"'\`, escape[1]); i >= 0 {
		return "\b\t\n\f\r\"'\\"[i : i+1], true
	}
	if escape[1] != 'u' {
		code, err := strconv.ParseUint(escape[1:], 8, 8)
		return string(rune(code)), err == nil
	}
	var units []uint16
	for digits := range strings.SplitSeq(escape[len(`\u`):], `\u`) {
		unit, err := strconv.ParseUint(digits, 16, 16)
		if err != nil {
			return "", false
		}
		units = append(units, uint16(unit))
	}
	return string(utf16.Decode(units)), true
}
