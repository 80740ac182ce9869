package jsontree

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/schemagate/schemagate/internal/schema"
)

func outcome(content string, value *Value, err error) string {
	var fault *schema.SyntaxError
	if errors.As(err, &fault) {
		text := schema.Text{Content: content}
		return fmt.Sprintf("%s: %s", text.Place("f", fault.Span), fault.Message)
	}
	return value.JSON()
}

func TestParse(t *testing.T) {
	comments, trailing := Dialect{Comments: true}, Dialect{TrailingText: true}
	for _, test := range []struct {
		content string
		dialect Dialect
		want    string
	}{
		{`{"b": 1.0, "a": [1e3, null, "\u00e9<\n"], "b": 2.50}`, Dialect{}, `{"b":2.50,"a":[1e3,null,"é<\n"]}`},
		{"/* a */ [ // b\n true ] // c", comments, `[true]`},
		{`{} more`, trailing, `{}`},
		{`{} more`, comments, `f:1:4: expected the end of the file, found 'm'`},
		{"{\n // b\n}", trailing, `f:2:2: comments are not allowed in this file`},
		{"[1,\n 2,\n]", comments, `f:2:3: JSON allows no comma before "]"`},
		{`{"é": 1 "b": 2}`, comments, `f:1:9: expected "," or "}", found '"'`},
		{"{\"a\": \"b\n}", comments, `f:1:7: this string is not closed on its line`},
		{`{"a": string}`, comments, `f:1:7: string is not a JSON value; text needs double quotes`},
		{"{\"a\": [\n\n", comments, `f:1:8: expected a value, but the file ends`},
		{"{\n<<<<<<< HEAD\n", comments, `f:2:1: the file has an unresolved merge conflict`},
		{strings.Repeat("[", 9999), comments, `f:1:502: values are nested deeper than the limit of 500`},
	} {
		value, err := Parse(test.content, test.dialect)
		if got := outcome(test.content, value, err); got != test.want {
			t.Errorf("Parse(%.40q) = %s, want %s", test.content, got, test.want)
		}
	}
}

func TestParseYAML(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for content, want := range map[string]string{
		"b: 1.0\na: [0x10, ~, no, True, 2020-01-01, '1']": `{"b":1.0,"a":[16,null,"no",true,"2020-01-01","1"]}`,
		"a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}":           `{"a":{"p":1,"q":2},"b":{"q":3,"p":1}}`,
		"a: 1\n---\n":                                     `{"a":1}`,
		"a: 1\n---\nb: 2":                                 `f:3:1: the file holds a second YAML document`,
		"é: [1, .inf]":                                    `f:1:8: .inf is not a number that JSON can hold`,
		"a: 1\n b: 2":                                     `f:2:3: mapping values are not allowed`,
		"":                                                `the file is empty`,
		strings.Repeat("- 1\n", 1<<20):                    `larger than the limit of 2 MiB`,
		"a: &x " + strings.Repeat("a", 1<<20) + "\nb: [" + strings.Repeat("*x, ", 100) + "]": `aliases expand to more than the limit`,
		"a: &x [*x]":            `f:1:8: the alias *x has no value, or is inside its own anchor`,
		"&k a: *k":              `{"a":"a"}`,
		"a: 1\nb:\u00a02\nc: 3": `f:2:3: a no-break space follows the colon`,
		"```yaml\na: 1":         "f:1:1: text that starts with ` needs quotes",
		bomb:                    `aliases expand to more than the limit`,
	} {
		value, err := ParseYAML(content)
		if got := outcome(content, value, err); !strings.Contains(got, want) {
			t.Errorf("ParseYAML(%.40q) = %.200s, want %s", content, got, want)
		}
	}
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`{"a": [1, -2.5e3, "\ud83d\ude00", true, null], "b": {}}`)
	f.Add(`"\`)
	f.Fuzz(func(t *testing.T, content string) {
		if !utf8.ValidString(content) || len(content) > schema.MaxNesting {
			t.Skip()
		}
		_, _ = ParseYAML(content) // must not panic
		if _, err := Parse(content, Dialect{}); (err == nil) != json.Valid([]byte(content)) {
			t.Errorf("Parse(%q) gave %v", content, err)
		}
	})
}
