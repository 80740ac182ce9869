package outline

import "github.com/schemagate/schemagate/internal/schema"

// Cache keeps outlines for the work on one contract. Schemas do not keep their own, since they outlive that.
type Cache map[schema.Schema][]schema.Element

// Of returns a schema's outline.
func (c Cache) Of(s schema.Schema) []schema.Element {
	if c[s] == nil {
		c[s] = s.Outline()
	}
	return c[s]
}

// With returns the schema with its outline at hand.
func (c Cache) With(s schema.Schema) schema.Schema { return outlined{s, c.Of(s)} }

type outlined struct {
	schema.Schema
	elements []schema.Element
}

func (o outlined) Outline() []schema.Element { return o.elements }
