package jsonschema_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/jsonschema"
	"github.com/schemagate/schemagate/internal/schema"
)

// repeated joins a text written for each number below count, in which @ is the number and @+ the next.
func repeated(count int, text string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = strings.NewReplacer("@+", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(text)
	}
	return strings.Join(parts, ", ")
}

// chain is a schema of definitions that each lead to the next through NEXT, and end in LEAF.
func chain(length int, link string) string {
	link = strings.ReplaceAll(link, "NEXT", `{"$ref": "#/definitions/d@+"}`)
	return fmt.Sprintf(`{"$ref": "#/definitions/d0", "definitions": {%s, "d%d": LEAF}}`, repeated(length, `"d@": `+link), length)
}

func clique(size int, link string) string {
	others := strings.ReplaceAll(link, "ALL", repeated(size, `{"$ref": "#/definitions/d@"}`))
	others = strings.ReplaceAll(others, "EACH", repeated(size, `"p@": {"$ref": "#/definitions/d@"}`))
	return `{"$ref": "#/definitions/d0", "definitions": {` + repeated(size, `"d@": `+others) + "}}"
}

// hardShapes would take exponential or quadratic time if compared naively. Each has LEAF where it changes.
func hardShapes(size int) map[string]string {
	return map[string]string{
		"diamonds of properties": chain(60, `{"type": "object", "properties": {"a": NEXT, "b": NEXT}}`),
		"diamonds of allOf":      chain(60, `{"allOf": [NEXT, {"allOf": [NEXT]}]}`),
		"diamonds of anyOf":      chain(60, `{"anyOf": [NEXT, {"type": "array", "items": NEXT}]}`),
		"nested oneOf":           chain(60, `{"oneOf": [{"type": "null"}, {"type": "object", "properties": {"a": NEXT, "b": NEXT}}]}`),
		"required diamonds":      chain(60, `{"type": "object", "properties": {"a": NEXT, "b": NEXT}, "required": ["a", "b"]}`),
		"long chain":             chain(size, `{"type": "object", "properties": {"next": NEXT}}`),
		"mutual recursion":       clique(25, `{"type": "object", "properties": {"v": LEAF, EACH}}`),
		"recursive unions":       clique(12, `{"type": "object", "required": ["k"], "properties": {"k": {"const": @}, "v": LEAF, "next": {"oneOf": [ALL]}}}`),
		"wide object":            `{"properties": {` + repeated(size, `"p@": LEAF`) + `}, "required": [` + repeated(size, `"p@"`) + `], "additionalProperties": false}`,
		"wide definitions":       `{"properties": {` + repeated(size, `"p@": {"$ref": "#/definitions/d@"}`) + `}, "definitions": {` + repeated(size, `"d@": LEAF`) + "}}",
		"wide union":             `{"oneOf": [` + repeated(size, `{"type": "object", "required": ["k"], "properties": {"k": {"const": @}}}`) + ", LEAF]}",
		"wide union, all edited": `{"oneOf": [` + repeated(size/10, `{"type": "object", "required": ["k"], "properties": {"k": {"const": @}, "v": LEAF}}`) + "]}",
		"many unions":            `{"properties": {"v": LEAF}, "allOf": [` + repeated(40, `{"anyOf": [{"required": ["a@"]}, {"required": ["b@"]}]}`) + "]}",
		"costly patterns":        `{"required": ["a", "b"], "properties": {"v": LEAF, "a": {"pattern": "^(?=(a+)+b)", "minLength": 40}, "b": {"type": "string", "pattern": "^(a|b)*a(a|b){30}$"}}}`,
	}
}

func narrowing(t testing.TB, shape string) (old, candidate schema.Schema) {
	return link(t, strings.ReplaceAll(shape, "LEAF", `{"type": "number"}`)), link(t, strings.ReplaceAll(shape, "LEAF", `{"type": "integer"}`))
}

func TestHardShapesFinish(t *testing.T) {
	for name, shape := range hardShapes(200) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			old, candidate := narrowing(t, shape)
			refusals := ofKind(backward(old, candidate), finding.Compatibility)
			if len(refusals) == 0 || slices.ContainsFunc(refusals, func(f finding.Finding) bool { return f.DataSafe }) {
				t.Fatalf("the narrowing gives: %.300s", summary(refusals))
			}
			if witness := witnessOf(refusals[0]); witness != nil && len(witness.Value) > 1<<20 {
				t.Errorf("the witness has %d bytes", len(witness.Value))
			}
			if widening := forward(old, candidate); slices.ContainsFunc(widening, func(f finding.Finding) bool { return f.Severity == finding.Error }) {
				t.Errorf("the widening gives: %.300s", summary(widening))
			}
			if len(candidate.Outline()) == 0 || candidate.Identity() == old.Identity() || len(ofKind(candidate.Review(old), finding.Compatibility)) > 0 {
				t.Error("the outline, identity or review is wrong")
			}
		})
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	text := strings.Repeat(`{"not":`, schema.MaxNesting+1) + "{}" + strings.Repeat("}", schema.MaxNesting+1)
	if linked, faults := tryLink(t, text); linked != nil || len(faults) != 1 {
		t.Errorf("got %v", faults)
	}
}

func BenchmarkHardShapes(b *testing.B) {
	for name, shape := range hardShapes(5000) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				old, candidate := narrowing(b, shape)
				backward(old, candidate)
				candidate.Review(old)
			}
		})
	}
}

func typicalSchema(extra string) string {
	return `{"type": "object", "additionalProperties": false, "required": ["id0"], "properties": {` + extra + repeated(17,
		`"id@": {"type": "string", "description": "An identifier.", "pattern": "^[a-z]+$"}, "count@": {"type": ["integer", "null"], "minimum": 0},
		"state@": {"type": "string", "enum": ["NEW", "PAID"]}`) + "}}"
}

func BenchmarkParse(b *testing.B) {
	text := &schema.Text{Content: typicalSchema("")}
	for b.Loop() {
		if _, err := (jsonschema.Engine{}).Parse(text, schema.SchemaJSON); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkLink(b *testing.B) {
	file := parseFile(b, typicalSchema(""))
	for b.Loop() {
		jsonschema.Engine{}.Link(file, schema.LinkOptions{})
	}
}

func BenchmarkCompare(b *testing.B) {
	old, candidate := parseFile(b, typicalSchema("")), link(b, typicalSchema(`"note": {"type": "string"}, `))
	for b.Loop() {
		linked, _ := jsonschema.Engine{}.Link(old, schema.LinkOptions{Lenient: true})
		backward(linked, candidate)
	}
}
