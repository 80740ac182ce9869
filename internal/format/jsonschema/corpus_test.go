package jsonschema_test

import (
	"testing"

	"github.com/schemagate/schemagate/internal/format/formattest"
	"github.com/schemagate/schemagate/internal/format/jsonschema"
)

func TestVerdictsMatchTheRegistry(t *testing.T) {
	formattest.RunVerdicts(t, jsonschema.Engine{}, "json")
}
