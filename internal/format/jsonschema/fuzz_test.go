package jsonschema_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/schemagate/schemagate/internal/format/formattest"
)

func FuzzCompare(f *testing.F) {
	for seed := range uint64(20) {
		d := &dice{random: rand.New(rand.NewPCG(seed, 4)), modern: seed%2 == 0, throws: map[string]int{}}
		f.Add(d.schema("r", 0), d.root())
	}
	f.Add(`{"$ref": "#"}`, `{"anyOf": [{"$ref": "#"}, {"const": null}], "$id": "a/b"}`)
	f.Add(`true`, "{"+draft2020+`"$dynamicRef": "#x", "$defs": {"x": {"$dynamicAnchor": "x", "multipleOf": 1e-9999, "pattern": "(?<=a)\\p{L}"}}}`)
	f.Add(`{"$ref": "other.json#/properties/a"}`, `{"properties": {"a": {"$ref": "other.json"}}, "minLength": -1, "enum": [], "type": []}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		a, _ := tryLink(t, first, "other.json", second)
		b, _ := tryLink(t, second, "other.json", first)
		if a == nil || b == nil {
			return
		}
		for _, found := range backward(a, a) {
			if found.Rule != "json/registry-crash" {
				t.Errorf("against itself:%s", formattest.Describe(backward(a, a)))
			}
		}
		if there, back := backward(a, b), forward(b, a); !slices.Equal(codes(there), codes(back)) || (len(there) == 0) != (len(back) == 0) {
			t.Errorf("backward gives %s, and forward %s", summary(there), summary(back))
		}
		summary(append(backward(a, b), b.Review(a)...))
		_, _ = a.Write([]byte(second))
		if publication, err := a.Publish(true); err == nil && link(t, publication.Text).Identity() != a.Identity() {
			t.Errorf("the bundle has another identity: %s", publication.Text)
		}
	})
}
