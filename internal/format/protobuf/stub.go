package protobuf

import (
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// probe is the kind of message that shows a harm.
type probe uint8

const (
	noProbe probe = iota
	probeValue
	probeIdentity
	probeEnumValue
	probeTwice
	probeTogether
	probeAbsent
	probeDefault
)

func (c *comparison) prover(*harm) func() *finding.Witness { return nil }

// Review implements schema.Schema.
func (s *Schema) Review(schema.Schema) []finding.Finding { return nil }
