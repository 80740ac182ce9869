package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/suggest"
)

// Samples names files of golden messages.
type Samples struct {
	// Files are globs over {stem}, {dir} and {subject}.
	Files []string
	// Refused says that the contract must not take the messages.
	Refused bool
	// Writer is the version that wrote them; the zero value leaves that to git.
	Writer Reader
	Place  finding.Place
}

// Assertion is a CEL expression that holds for every valid message.
type Assertion struct {
	Name, Expr, Doc string
	// Place is that of the expression.
	Place finding.Place
}

// Label is what findings call the assertion.
func (a Assertion) Label() string { return cmp.Or(a.Name, strings.Join(strings.Fields(a.Expr), " ")) }

// Quoted is the label within a sentence. An expression has quotes of its own.
func (a Assertion) Quoted() string {
	if a.Name == "" {
		return "`" + a.Label() + "`"
	}
	return `"` + a.Name + `"`
}

// SampleVariables are what a glob of samples may hold.
func SampleVariables() []string { return []string{"{stem}", "{dir}", "{subject}"} }

func samples() kind[Samples] {
	glob := textual(parseSampleGlob)
	refused := convert(choice("valid", "refused"), func(expect string) bool { return expect == "refused" })
	full := object("an entry of samples",
		required(field("files", some(glob), func(s *Samples) *[]string { return &s.Files },
			"Globs of JSON or JSON Lines files, from the repository root. May use {stem}, {dir} and {subject}.")),
		field("expect", refused, func(s *Samples) *bool { return &s.Refused },
			"Whether the messages are valid, or must be refused."),
		field("version", versionNumber(), func(s *Samples) *int { return &s.Writer.Version },
			"The registry version that wrote them."),
		field("ref", textual(parseRevision), func(s *Samples) *string { return &s.Writer.Ref },
			"The git tag, branch or commit whose contract wrote them."),
	).then(func(d *decoder, node *yaml.Node, _ *Samples) { d.atMostOne(node, "version", "ref") })
	short := convert(glob, func(pattern string) Samples { return Samples{Files: []string{pattern}} })
	return orShort(full, short).at(func(s *Samples) *finding.Place { return &s.Place })
}

func parseSampleGlob(text string) (string, error) {
	for _, used := range templateVariable().FindAllString(text, -1) {
		if len(used) > 1 && !strings.Contains(used, ",") && !slices.Contains(SampleVariables(), used) {
			return "", fmt.Errorf("%s is not one of %s%s", used, strings.Join(SampleVariables(), ", "), suggest.DidYouMean(used, SampleVariables()))
		}
	}
	return parseFileGlob(text)
}

func assertions() kind[[]Assertion] {
	expression := convert(text(), func(expr string) Assertion { return Assertion{Expr: expr} }).
		at(func(a *Assertion) *finding.Place { return &a.Place })
	type written struct {
		Assertion
		name, doc string
	}
	full := object("an assertion",
		field("name", textual(parseName), func(a *written) *string { return &a.name }, "What findings call it."),
		required(field("expr", expression, func(a *written) *Assertion { return &a.Assertion },
			"A CEL expression over message that must be true.")),
		field("doc", text(), func(a *written) *string { return &a.doc }, "Why it holds; shown when it fails."),
	)
	named := convert(full, func(a written) Assertion {
		a.Name, a.Doc = a.name, a.doc
		return a.Assertion
	})
	return list(orShort(named, expression)).then(func(d *decoder, _ *yaml.Node, all *[]Assertion) {
		lines := map[string]int{}
		for _, a := range *all {
			if line, repeated := lines[a.Name]; repeated && a.Name != "" {
				d.faults.add(a.Place, "an assertion on line %d already has the name %q", line, a.Name)
			}
			lines[a.Name] = a.Place.Line
		}
	})
}
