package sample

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format"
	"github.com/schemagate/schemagate/internal/schema"
)

func link(t *testing.T, syntax schema.Syntax, content string) schema.Schema {
	t.Helper()
	engine, text := format.Engine(syntax.Type()), &schema.Text{Content: content}
	document, err := engine.Parse(text, syntax)
	if err != nil {
		t.Fatal(err)
	}
	linked, faults := engine.Link(&schema.File{Path: "order", Text: text, Document: document}, schema.LinkOptions{})
	if linked == nil {
		t.Fatal(faults)
	}
	return linked
}

// orders describes the same message in each format.
func orders(t *testing.T) []schema.Schema {
	t.Helper()
	return []schema.Schema{
		link(t, schema.AvroJSON, `{"type": "record", "name": "Order", "fields": [
			{"name": "total", "type": "long"}, {"name": "note", "type": ["null", "string"], "default": null},
			{"name": "tags", "type": {"type": "map", "values": "string"}},
			{"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "Line", "fields": [
				{"name": "price", "type": "double"}, {"name": "sku", "type": ["null", "string"], "default": null}]}}}]}`),
		link(t, schema.ProtoText, `syntax = "proto3";
			message Order { uint64 total = 1; optional string note = 2; map<string, string> tags = 3; repeated Line lines = 4; }
			message Line { double price = 1; string sku = 2; }`),
		link(t, schema.SchemaJSON, `{"type": "object", "properties": {"total": {"type": "integer"}, "note": {"type": "string"}, "tags": {"type": "object"},
			"lines": {"type": "array", "items": {"type": "object", "properties": {"price": {"type": "number"}, "sku": {"type": "string"}}}}}}`),
	}
}

func evaluate(t *testing.T, s schema.Schema, expr string) error {
	t.Helper()
	encoded, err := s.Write([]byte(`{"total": 30, "tags": {"a": "b"}, "lines": [{"price": 1.5, "sku": "x"}, {"price": 2}]}`))
	if err != nil {
		t.Fatal(err)
	}
	seen, err := Read(s, s, encoded)
	if err != nil {
		t.Fatal(err)
	}
	assertion, err := Compile(config.Assertion{Expr: expr, Place: finding.Place{File: "c.yaml", Line: 7}})
	if err == nil {
		err = assertion.Fits(s)
	}
	if err == nil {
		err = assertion.Check(seen)
	}
	return err
}

func TestAnAssertionMeansTheSameInEveryFormat(t *testing.T) {
	for _, s := range orders(t) {
		for _, expr := range []string{
			`message.total == 30`, `total > 29 && total < 30.5`, `!has(message.note)`, `message.note == null`, `note == null`, `has(message.total)`,
			`message.tags.a == "b"`, `tags["a"].matches("^b$")`, `"a" in tags && !("z" in tags) && !has(tags.z)`, `tags == {"a": "b"}`, `{"a": "b"} == tags`,
			`size(lines) == 2 && size(tags) == 1`, `lines.all(l, l.price > 1)`, `lines.exists_one(l, has(l.sku))`, `lines.map(l, double(l.price)) == [1.5, 2.0]`,
			`tags.all(k, k == "a")`, `lines[0] != lines[1] && lines[0] == lines[0]`, `type(lines[0].sku) == string`,
			`timestamp("2024-01-01T00:00:00Z") + duration("1h") > timestamp(0)`,
		} {
			if err := evaluate(t, s, expr); err != nil {
				t.Errorf("%s: %s %v", s.Type(), expr, err)
			}
			if err := evaluate(t, s, "!("+expr+")"); !errors.Is(err, ErrFalse) {
				t.Errorf("%s: the opposite of %s gives %v", s.Type(), expr, err)
			}
		}
	}
}

func TestABadExpressionIsTheConfigsFault(t *testing.T) {
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	nested := "a0 == a0"
	for range 12 {
		nested = "[[a0,a0,a0,a0,a0,a0,a0,a0]].all(a0, " + nested + ")"
	}
	for expr, want := range map[string]string{
		`total > > 1`:                         "is not valid CEL at character 9",
		`message.totl > 0`:                    `names "totl", which is no field of the contract; did you mean "total"?`,
		`has(lines.prize)`:                    `did you mean "lines.price"?`,
		`note.startswith("a")`:                `calls startswith, which is no function of standard CEL; did you mean "startsWith"?`,
		`total`:                               "gives a value of type int, not true or false",
		strings.Repeat("1+", MaxLength) + "1": "is not valid CEL",
		strings.Repeat("(", 200) + "true" + strings.Repeat(")", 200):         "is not valid CEL",
		strings.Repeat(ten+".all(x, ", 9) + "true" + strings.Repeat(")", 9):  "more than the limit",
		`["aaaa"]` + strings.Repeat(".map(s, s+s+s+s+s+s+s+s)", 20) + "==[]": "more than the limit",
		`[[1]]` + strings.Repeat(".map(l, l+l+l+l+l+l+l+l)", 20) + "==[]":    "more than the limit",
		"[1].all(a0, " + nested + ")":                                        "more than the limit",
	} {
		err := evaluate(t, orders(t)[0], expr)
		if _, placed := errors.AsType[*config.Error](err); !placed || !strings.HasPrefix(err.Error(), "c.yaml:7: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gives %v, want %q", expr, err, want)
		}
	}
}

func TestAnExpressionWithoutAValueDoesNotHold(t *testing.T) {
	for _, expr := range []string{`note > "a"`, `total / 0 == 1`, `tags.z == "a"`, `lines[5].price > 0`} {
		if err := evaluate(t, orders(t)[0], expr); err == nil || !strings.HasPrefix(err.Error(), "has no value") {
			t.Errorf("%s gives %v", expr, err)
		}
	}
}

func TestParse(t *testing.T) {
	order, list := orders(t)[0], link(t, schema.AvroJSON, `{"type": "array", "items": "int"}`)
	for _, c := range []struct {
		of         schema.Schema
		text, want string
	}{
		{order, "{\n \"a\": 1\n}\n", `f:1:1 {"a":1}`},
		{order, "\uFEFF{\"a\": 1}\r\n\r\n  {\"a\": 2}", `f:1:1 {"a":1} f:3:3 {"a":2}`},
		{order, "[\n {\"a\": 1},\n {\"a\": 2}\n]", `f:2:2 {"a":1} f:3:2 {"a":2}`},
		{list, "[1, 2]\n[3]", `f:1:1 [1,2] f:2:1 [3]`},
		{order, "{}\n{}\n\n{\"a\": 1,}\n", `f:4:9: the sample is not JSON: invalid character '}' looking for beginning of object key string`},
		{order, "{}\n{\"a\": 1\n", `f:2:1: the sample is not JSON: the value that starts here does not end`},
		{order, "{}\n" + strings.Repeat("[", 502) + strings.Repeat("]", 502), `f:2:1: the sample is nested deeper than the limit of 500 levels`},
		{list, "[" + strings.Repeat("0,", schema.MaxValues) + "0]", `f:1:1: the sample holds more than the limit of 1048576 values`},
		{order, `"\"` + strings.Repeat("[", 502) + `"`, `f:1:1 "\"` + strings.Repeat("[", 502) + `"`},
		{order, " \n", `f:1:1: the file holds no sample`},
		{order, "{}\n\"\xff\"", `f:2:2: byte 0xFF is not UTF-8; save the file as UTF-8`},
	} {
		messages, err := Parse("f", []byte(c.text), c.of)
		var got []string
		for _, m := range messages {
			got = append(got, fmt.Sprintf("%s %s", m.Place, m.JSON))
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%.80q gives %.80s, want %s", c.text, got, c.want)
		}
	}
}

func TestADigestDependsOnTheValueAlone(t *testing.T) {
	digest := func(text string) string { return Message{JSON: []byte(text)}.Digest() }
	original := digest(`{"a":"é/","b":{"c":9007199254740993,"d":[1,2]}}`)
	for text, same := range map[string]bool{
		`{"b":{"d":[1,2],"c":9007199254740993},"a":"é/"}`:       true,
		`{"a":"\u00e9\/","b":{"c":9007199254740993,"d":[1,2]}}`: true,
		`{"a":"é/","b":{"c":9007199254740992,"d":[1,2]}}`:       false,
		`{"a":"é/","b":{"c":9007199254740993,"d":[2,1]}}`:       false,
	} {
		if got := digest(text) == original; got != same {
			t.Errorf("%s is the same message: %v, want %v", text, got, same)
		}
	}
}
