package config

import (
	"errors"
	"io"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/schemagate/schemagate/internal/schema"
)

// countedExactly holds every way to write a value, and punctuation that is only text.
var countedExactly = []string{
	everyKey,
	"a:\n-\n- - b\n  - c: d\n    e:\nf: [g, [h, i,], {j: k}, l: m, \"n\"]\n",
	"--- # a: [b, c]\na: b # - c: d\n# e: f\n",
	"a: \"b: [c, \\\" d]\n  - e\"\nf: 'it''s: [g, h]'\ni: it's [j, k]\nl: [m]\n",
	"- a: |\n    - b: [c, d]\n\n    \"e\n  f: >-\n   g: h\n- |\n i: j\n- k\n",
	"a: b\n  - c [d, e]\n  'f\ng:\n  h\n  - i\nj: [k\n  'l, m]\n",
	"&a b: &c [*a, !!str d]\ne: *c\n",
	`{"a":1,"b":["c:",2]}`,
}

// parsedValues counts as the parser does, leaving out each document's root.
func parsedValues(text string) (count int, valid bool) {
	var below func(*yaml.Node) int
	below = func(node *yaml.Node) int {
		sum := len(node.Content)
		for _, child := range node.Content {
			sum += below(child)
		}
		return sum
	}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); err != nil {
			return count, errors.Is(err, io.EOF)
		}
		if root := document.Content[0]; root.Kind != yaml.MappingNode && root.Kind != yaml.SequenceNode {
			return 0, false
		}
		count += below(&document) - 1
	}
}

func TestValuesAreCountedAsTheParserCountsThem(t *testing.T) {
	for _, text := range countedExactly {
		if count, valid := parsedValues(text); !valid || pastLimit(text, count) >= 0 || pastLimit(text, count-1) < 0 {
			t.Errorf("want %d values (valid: %t) in %q", count, valid, text)
		}
	}
}

func FuzzValuesAreNeverOvercounted(f *testing.F) {
	for _, text := range countedExactly[1:] {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := schema.Decode(data)
		if err != nil {
			return
		}
		count, valid := parsedValues(text.Content)
		if at := pastLimit(text.Content, count); valid && at >= 0 {
			t.Errorf("more than %d values at offset %d of %q", count, at, text.Content)
		}
	})
}
