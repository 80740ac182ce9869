package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"go.yaml.in/yaml/v4"
)

var update = flag.Bool("update", false, "rewrite the published JSON Schema")

var publishedPath = filepath.Join("..", "..", "schemas", "config.schema.json")

// definitions holds the named shapes, which the rest refer to.
type definitions map[string]shape

func (defs definitions) hoist(s shape) shape {
	if s.name != "" {
		use := shape{Description: s.Description, Ref: "#/definitions/" + s.name}
		name := s.name
		s.name, s.Description = "", ""
		defs[name] = defs.hoist(s)
		return use
	}
	if len(s.AnyOf) == 1 {
		return defs.hoist(s.AnyOf[0])
	}
	s.AnyOf, s.Properties = slices.Clone(s.AnyOf), maps.Clone(s.Properties)
	for i, option := range s.AnyOf {
		s.AnyOf[i] = defs.hoist(option)
	}
	for name, property := range s.Properties {
		s.Properties[name] = defs.hoist(property)
	}
	if s.Items != nil {
		s.Items = new(defs.hoist(*s.Items))
	}
	if others, ok := s.Others.(*shape); ok {
		s.Others = new(defs.hoist(*others))
	}
	return s
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	defs := definitions{}
	want, err := json.MarshalIndent(struct {
		Draft string `json:"$schema"`
		Title string `json:"title"`
		shape
		Definitions definitions `json:"definitions"`
	}{"http://json-schema.org/draft-07/schema#", FileName, defs.hoist(configFile().shape), defs}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(publishedPath, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(publishedPath)
	if err != nil || !bytes.Equal(bytes.ReplaceAll(got, []byte("\r\n"), []byte("\n")), want) {
		t.Errorf("%s is out of date (%v): run go test ./internal/config -update", publishedPath, err)
	}
}

// TestPublishedSchemaAgreesWithTheLoader spoils each value of a full config in
// turn, and expects a real validator and the loader to refuse it alike.
func TestPublishedSchemaAgreesWithTheLoader(t *testing.T) {
	published, err := jsonschema.Compile(publishedPath)
	if err != nil {
		t.Fatal(err)
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(everyKey), &root); err != nil {
		t.Fatal(err)
	}
	agree := func(what string, valid bool) {
		t.Helper()
		text, instance := render(t, &root)
		_, loaded := Parse(FileName, text)
		if validated := published.Validate(instance); (loaded == nil) != valid || (validated == nil) != valid {
			t.Errorf("%s: want valid = %t\nloader: %v\nschema: %v", what, valid, loaded, validated)
		}
	}
	agree("unspoilt", true)

	var spoilt yaml.Node
	if err := yaml.Unmarshal([]byte("{unheard_of: [[]]}"), &spoilt); err != nil {
		t.Fatal(err)
	}
	var spoil func(path string, parent *yaml.Node)
	spoil = func(path string, parent *yaml.Node) {
		for i, child := range parent.Content {
			step := fmt.Sprint(i)
			if parent.Kind == yaml.MappingNode {
				if i%2 == 0 {
					continue
				}
				step = parent.Content[i-1].Value
			}
			parent.Content[i] = spoilt.Content[0]
			agree(path+"/"+step, false)
			parent.Content[i] = child
			spoil(path+"/"+step, child)
		}
	}
	spoil("", &root)
}

// render gives a document as YAML text, and as the JSON value that an editor sees.
func render(t *testing.T, root *yaml.Node) (text []byte, instance any) {
	t.Helper()
	text, err := yaml.Marshal(root)
	if err != nil {
		t.Fatal(err)
	}
	var reread yaml.Node // printing drops the tags of the original
	if err := yaml.Unmarshal(text, &reread); err != nil {
		t.Fatal(err)
	}
	return text, asJSON(reread.Content[0])
}

func asJSON(node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!map":
		members := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			members[pair[0].Value] = asJSON(pair[1])
		}
		return members
	case "!!seq":
		values := []any{}
		for _, item := range node.Content {
			values = append(values, asJSON(item))
		}
		return values
	case "!!int", "!!float":
		return json.Number(node.Value)
	case "!!bool":
		return node.Value == "true"
	}
	return node.Value
}

func TestTheFullConfigSetsEveryKey(t *testing.T) {
	var visit func(s shape)
	visit = func(s shape) {
		for name, property := range s.Properties {
			if !lazyRegexp(`\b` + name + `:`)().MatchString(everyKey) {
				t.Errorf("add %q to everyKey, so that the published schema is tested on it", name)
			}
			visit(property)
		}
		for _, option := range s.AnyOf {
			visit(option)
		}
		if others, ok := s.Others.(*shape); ok {
			visit(*others)
		}
	}
	visit(configFile().shape)
}
