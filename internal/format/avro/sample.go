package avro

import (
	"errors"
	"fmt"

	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

// Write encodes a sample in plain JSON or in Avro's JSON encoding.
func (s *linked) Write(sample []byte) ([]byte, error) {
	if s.trusts {
		return nil, schema.ErrOpaque
	}
	value, err := jsontree.Parse(string(sample), jsontree.Dialect{})
	if err != nil {
		return nil, err
	}
	var c converter
	d, fault := c.convert(s.root, value, false)
	if c.steps > maxSteps {
		return nil, fmt.Errorf("%w: choosing the branches of its unions takes more than the limit of %d steps", schema.ErrUndecided, maxSteps)
	}
	if fault != nil {
		return nil, fault
	}
	return encode(d)
}

// Read decodes a message as Avro's Java reader would with this schema.
func (s *linked) Read(writer schema.Schema, message []byte) (any, error) {
	if s.trusts || writer.(*linked).trusts {
		return nil, schema.ErrOpaque
	}
	written, outcome, err := readMessage(s, writer.(*linked), message)
	switch {
	case err != nil:
		return nil, err
	case len(outcome.failures) > 0 && outcome.failures[0].path == "":
		return nil, errors.New(outcome.failures[0].text)
	case len(outcome.failures) > 0:
		return nil, fmt.Errorf("%s: %s", outcome.failures[0].path, outcome.failures[0].text)
	case outcome.results[written].tooLarge():
		return nil, schema.ErrTooLarge
	}
	return outcome.results[written].native(), nil
}
