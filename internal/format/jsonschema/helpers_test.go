package jsonschema_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/formattest"
	"github.com/schemagate/schemagate/internal/format/jsonschema"
	"github.com/schemagate/schemagate/internal/schema"
)

const (
	draft4    = `"$schema": "http://json-schema.org/draft-04/schema#", `
	draft2020 = `"$schema": "https://json-schema.org/draft/2020-12/schema", `
)

// version makes main.json of the first text. The rest are pairs of a file's name and its text.
func version(main string, others ...string) formattest.Version {
	files := formattest.Texts{"main.json": main}
	for pair := range slices.Chunk(others, 2) {
		files[pair[0]] = pair[1]
	}
	return formattest.Version{Main: "main.json", Files: files}
}

func link(t testing.TB, main string, others ...string) schema.Schema {
	t.Helper()
	return formattest.MustLink(t, jsonschema.Engine{}, version(main, others...), schema.LinkOptions{})
}

func tryLink(t testing.TB, main string, others ...string) (schema.Schema, []finding.Finding) {
	t.Helper()
	return formattest.Link(t, jsonschema.Engine{}, version(main, others...), schema.LinkOptions{})
}

func backward(old, candidate schema.Schema) []finding.Finding {
	return candidate.Compare(old, schema.CompareOptions{Direction: finding.Backward})
}

func forward(old, candidate schema.Schema) []finding.Finding {
	return candidate.Compare(old, schema.CompareOptions{Direction: finding.Forward})
}

func ofKind(findings []finding.Finding, kind finding.Kind) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Kind != kind })
}

func witnessOf(f finding.Finding) *finding.Witness {
	if f.Prove == nil {
		return nil
	}
	return f.Prove()
}

// summary gives each finding as its rule, path and code, and then "safe" or its witness.
func summary(findings []finding.Finding) string {
	var lines []string
	for _, f := range findings {
		words := []string{strings.TrimPrefix(f.Rule, "json/"), f.Path, f.RegistryCode}
		if f.DataSafe {
			words = append(words, "safe")
		}
		if witness := witnessOf(f); witness != nil {
			words = append(words, string(witness.Value))
		}
		lines = append(lines, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
	}
	return strings.Join(lines, "; ")
}

// codes lists the registry's codes among some findings, with "" for a crash.
func codes(findings []finding.Finding) []string {
	var list []string
	for _, f := range ofKind(findings, finding.Compatibility) {
		list = append(list, f.RegistryCode)
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func parseFile(t testing.TB, content string) *schema.File {
	t.Helper()
	text := &schema.Text{Content: content}
	document, err := jsonschema.Engine{}.Parse(text, schema.SchemaJSON)
	if err != nil {
		t.Fatal(err)
	}
	return &schema.File{Path: "registered", Text: text, Document: document}
}
