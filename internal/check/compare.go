package check

import (
	"cmp"
	"fmt"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/policy"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// Comparison describes a run over plain files.
type Comparison struct {
	// Dir is the folder that Files and Roots are relative to.
	Dir string
	// Files are oldest first; the last is the candidate.
	Files []string
	// Roots are the folders in which references are sought.
	Roots      []string
	Level      schema.Level
	JSONPolicy schema.JSONPolicy
	// Type overrides the format that the extensions imply.
	Type   schema.Type
	FailOn finding.Severity
}

// Compare gives the gate's verdict on plain files, with no repository or config.
func Compare(c Comparison) (*Result, error) {
	library := resolve.NewLibrary(format.Engine)
	file := c.Files[len(c.Files)-1]
	subject := Subject{Subject: contract.Stem(slashed(file)), File: slashed(file), Change: New, Level: cmp.Or(c.Level, schema.DefaultLevel)}
	var versions []history.Version
	for i, name := range c.Files {
		if subject.Type = cmp.Or(c.Type, schema.SyntaxOf(name).Type()); subject.Type == "" {
			return nil, fmt.Errorf("cannot tell the format of %s from its name; pass --type avro, protobuf or json", name)
		}
		graph, err := c.load(library, name, subject.Type)
		if err != nil {
			return nil, err
		}
		linked, faults := library.Link(graph, subject.Type, schema.LinkOptions{Lenient: i < len(c.Files)-1})
		subject.Findings = append(subject.Findings, faults...)
		versions = append(versions, history.Version{ID: finding.Version{Source: finding.FromFile, File: slashed(name)}, Schema: linked})
	}
	candidate, older := versions[len(versions)-1].Schema, versions[:len(versions)-1]
	if len(older) > 0 {
		subject.Change = Changed
		if schema.Same(candidate, older[len(older)-1].Schema) {
			subject.Change = Unchanged
		}
	}
	defaults := policy.New(&config.Config{}, nil, time.Time{})
	if len(subject.Findings) == 0 {
		t := trial.Trial{
			Standard: trial.Standard{Declared: subject.Level, JSONPolicy: c.JSONPolicy},
			Subject:  subject.Subject, Candidate: candidate, Place: finding.Place{File: subject.File, Line: 1}, History: trial.InSequence(older),
			Rate: func(findings []finding.Finding) []finding.Finding { return defaults.Rate(findings, nil) },
		}
		subject.record(t.Run(), t.History)
	}
	defaults.Waive(subject.Subject, subject.Findings)
	finish(subject.Findings)
	return &Result{FormatVersion: FormatVersion, Subjects: []Subject{subject}, FailOn: c.FailOn, FilesOnly: true}, nil
}
