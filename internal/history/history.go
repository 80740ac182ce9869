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
	// Time is when the version was committed or registered; zero means unknown.
	Time time.Time
	// Pins lists the versions that it takes on trust, for lack of a registry.
	Pins []schema.Pin
}

// OpaquePins lists the pinned versions in a file's closure that were not fetched.
func OpaquePins(root *schema.File) []schema.Pin {
	var pins []schema.Pin
	for _, file := range root.Closure() {
		if file.Opaque() {
			pins = append(pins, *file.Pin)
		}
	}
	return pins
}
