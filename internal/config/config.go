// Package config reads schemagate.yaml. It checks what can be checked from the
// text alone; package contract applies it to files.
package config

import (
	"fmt"
	"time"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// FileName is the config's name at the repository root.
const FileName = "schemagate.yaml"

// Config is a whole configuration, with its included files merged in. The zero
// value is the configuration of a repository that has none.
type Config struct {
	// File is where it was read from, or "".
	File    string
	Exclude []string
	// ImportRoots are searched for references; their files are not contracts.
	ImportRoots []string
	Defaults    Settings
	Contracts   []Entry
	Consumers   []Consumer
	Waivers     []Waiver
	Rules       map[string]RuleSetting
	// Meaning names the properties that declare what a field means; nil means the usual ones.
	Meaning []string
	// Require names the settings that every contract must declare.
	Require      []string
	Release      Release
	Environments map[string]Environment
	// HistoryStarts says where each value of history_since is first written.
	HistoryStarts map[string]finding.Place
}

// Entry gives settings to the files that its globs match.
type Entry struct {
	Files []string
	Settings
	Place finding.Place
}

// Strategy is a subject naming strategy.
type Strategy string

// The strategies of Confluent's serializers.
const (
	TopicStrategy       Strategy = "topic"
	RecordStrategy      Strategy = "record"
	TopicRecordStrategy Strategy = "topic-record"
)

// Settings are what a contract can declare. Zero values and nil mean not declared.
type Settings struct {
	// Subjects are templates over {stem}, {dir}, {path} and {record}.
	Subjects []string
	Topics   []string
	Strategy Strategy
	Key      *bool
	// Type overrides the format that the file's extension implies.
	Type          schema.Type
	Record        string
	Compatibility schema.Level
	JSONPolicy    schema.JSONPolicy
	Normalize     *bool
	// Mode is the registry mode that drift expects.
	Mode     string
	Metadata *Metadata
	// HistorySince is a git revision, or a date as YYYY-MM-DD.
	HistorySince string
	Retention    *time.Duration
	Owner        string
	Sensitivity  string
	Inline       *bool
	// Versioned says that the files under one subject are its versions, ordered by name.
	Versioned  *bool
	References []Reference
	Rules      map[string]RuleSetting
	Samples    []Samples
	Assertions []Assertion
	Lifecycle  Lifecycle
}

// Metadata is registered with a schema.
type Metadata struct {
	Properties map[string]string
	Tags       map[string][]string
	Sensitive  []string
}

// Reference pins a type that is kept outside the repository.
type Reference struct {
	Name    string
	Subject string
	Version int
	Place   finding.Place
}

// RuleSetting overrides the severity of one rule.
type RuleSetting struct {
	Severity finding.Severity
	Place    finding.Place
}

// Waiver accepts one finding until the end of a day, in UTC.
type Waiver struct {
	Fingerprint string
	Reason      string
	Owner       string
	Expires     time.Time
	Place       finding.Place
}

// Consumer is a declared reader of some subjects.
type Consumer struct {
	Name     string
	Owner    string
	Subjects []string
	Reader   Reader
	// Uses holds dotted field paths.
	Uses []Use
	// Replay is how far back the consumer reads.
	Replay *time.Duration
	// Tolerates is nil where the entry does not say.
	ToleratesUnknownFields     *bool
	ToleratesUnknownEnumValues *bool
	Place                      finding.Place
}

// Describe names the consumer and its owner in a sentence.
func (c *Consumer) Describe() string {
	if c.Owner == "" {
		return "consumer " + c.Name
	}
	return fmt.Sprintf("consumer %s (owner: %s)", c.Name, c.Owner)
}

// Tag ties a finding to the consumer.
func (c *Consumer) Tag(f finding.Finding) finding.Finding {
	f.Consumer = &finding.Consumer{Name: c.Name, Owner: c.Owner}
	return f
}

// Use is one field that a consumer depends on.
type Use struct {
	Field string
	Place finding.Place
}

// Reader is the schema that a consumer runs. At most one member is set.
type Reader struct {
	File    string
	Version int
	Ref     string
}

// Describe names the reader in a sentence.
func (r Reader) Describe() string {
	switch {
	case r.Version != 0:
		return fmt.Sprintf("version %d", r.Version)
	case r.Ref != "":
		return "ref " + r.Ref
	}
	return r.File
}

// Release holds the settings of the release job.
type Release struct {
	// Branches are globs; none means the default branch.
	Branches []string
}

// Environment adapts the contracts to one registry. It never holds an address.
type Environment struct {
	Context       string
	SubjectPrefix string
	// Settings override those of every contract.
	Settings
	// Contracts are applied after the top-level entries.
	Contracts []Entry
}
