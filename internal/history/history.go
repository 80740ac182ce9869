// Package history reads a contract's earlier versions from git or a registry,
// each with the references that it had at the time.
package history

import (
	"time"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// Version is one earlier version of a contract.
type Version struct {
	ID     finding.Version
	Schema schema.Schema
	// File is the name that a git version had at the time.
	File string
	// Time is when the version was committed or registered; zero means unknown.
	Time time.Time
}
