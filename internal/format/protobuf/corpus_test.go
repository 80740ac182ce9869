package protobuf

import (
	"testing"

	"github.com/schemagate/schemagate/internal/format/formattest"
)

func TestVerdictsMatchTheRegistry(t *testing.T) {
	formattest.RunVerdicts(t, Engine{}, "protobuf",
		// protocompile cannot parse these, and protoc refuses them too.
		"protobuf/valid-field-number-negative", "protobuf/valid-map-in-oneof", "protobuf/valid-map-of-maps",
		"protobuf/valid-dash-in-field-name", "protobuf/valid-reserved-mixed")
}

func TestTaggedCases(t *testing.T) { formattest.RunTags(t, Engine{}, "protobuf") }
