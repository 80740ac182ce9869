package confluent

import (
	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
)

func (c *comparison) compareObjects(p *pair) {
	p.compareBounds("minProperties", "maxProperties", "PROPERTIES")
	c.compareRest(p, "additionalProperties", "ADDITIONAL_PROPERTIES", c.lenient)
	c.compareRest(p, "unevaluatedProperties", "UNEVALUATED_PROPERTIES", c.lenient)
	p.compareDependencyLists()
	written, read := p.writer.required, p.reader.required
	for _, slot := range p.reader.slots {
		before := p.writer.named(slot.keyword, slot.name)
		switch {
		case slot.keyword == "dependentSchemas" && before == nil:
			p.refuse("DEPENDENCY_SCHEMA_ADDED", p.reader.spelled("dependentSchemas"), slot.name)
		case slot.keyword == "dependentSchemas":
			c.descend(p, slot.name, before, slot.shape)
		case slot.keyword != "properties":
		case before == nil:
			c.addProperty(p, slot, read[slot.name])
		default:
			c.descend(p, slot.name, before, slot.shape)
			if read[slot.name] && !written[slot.name] && !slot.shape.hasDefault() {
				p.refuse("REQUIRED_ATTRIBUTE_ADDED", "required", slot.name)
			}
		}
	}
	for _, slot := range p.writer.slots {
		if slot.keyword == "properties" && p.reader.named(slot.keyword, slot.name) == nil {
			c.removeProperty(p, slot)
		}
	}
}

// compareRest compares a keyword for the properties or items that have no schema of their own.
func (c *comparison) compareRest(p *pair, keyword, code string, excused bool) {
	written, read := p.writer.inner(keyword), p.reader.inner(keyword)
	unevaluated := keyword[0] == 'u'
	switch {
	case read == nil || written.is(falseKind):
		return
	case read.is(falseKind):
		code += "_REMOVED"
	case written == nil, unevaluated && written.is(emptyKind) && !read.is(emptyKind):
		code += "_NARROWED"
	default:
		c.descend(p, "", written, read)
		return
	}
	if !excused {
		p.refuse(code, p.reader.spelled(keyword), "")
	}
}

// spelled gives a keyword as the shape's draft writes it.
func (s *shape) spelled(keyword string) string {
	switch {
	case s.modern && keyword == "additionalItems":
		return "items"
	case !s.modern && keyword == "prefixItems":
		return "items"
	case !s.modern && (keyword == "dependentRequired" || keyword == "dependentSchemas"):
		return "dependencies"
	}
	return keyword
}

func (p *pair) compareDependencyLists() {
	lists := map[string]map[string]bool{}
	for _, entry := range source.Members(p.writer.setting("dependentRequired")) {
		lists[entry.Key] = p.writer.valueSet(entry.Value)
	}
	for _, entry := range source.Members(p.reader.setting("dependentRequired")) {
		written, read := lists[entry.Key], p.reader.valueSet(entry.Value)
		code := "DEPENDENCY_ARRAY_CHANGED"
		switch {
		case containsAll(written, read):
			continue
		case len(written) == 0:
			code = "DEPENDENCY_ARRAY_ADDED"
		case containsAll(read, written):
			code = "DEPENDENCY_ARRAY_EXTENDED"
		}
		p.refuse(code, p.reader.spelled("dependentRequired"), entry.Key)
	}
}

// isOpen reports whether the keywords for the rest, additional and unevaluated, allow anything.
func (s *shape) isOpen(additional, unevaluated string) bool {
	last := s.inner(unevaluated)
	return len(s.patterns) == 0 && s.inner(additional) == nil && (last == nil || last.kind == emptyKind)
}

// rest returns the schema for the rest, if there is one, and its keyword or the one that closes the shape.
func (s *shape) rest(additional, unevaluated string) (*shape, string) {
	for _, keyword := range []string{additional, unevaluated} {
		if covering := s.inner(keyword); covering != nil && covering.kind != falseKind {
			return covering, s.spelled(keyword)
		}
	}
	if s.inner(additional) == nil && s.inner(unevaluated) != nil {
		return nil, unevaluated
	}
	return nil, s.spelled(additional)
}

func (s *shape) covering(name string) (*shape, string) {
	for _, pattern := range s.patterns {
		if pattern.Matches(name) {
			return s.named("patternProperties", pattern.Text), "patternProperties"
		}
	}
	return s.rest("additionalProperties", "unevaluatedProperties")
}

func (c *comparison) addProperty(p *pair, added slot, required bool) {
	needed := required && !added.shape.hasDefault()
	if p.writer.isOpen("additionalProperties", "unevaluatedProperties") {
		switch {
		case added.shape.kind == emptyKind:
		case needed:
			p.refuse("REQUIRED_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", "required", added.name)
		case c.lenient:
		case required:
			p.refuse("REQUIRED_PROPERTY_WITH_DEFAULT_ADDED_TO_OPEN_CONTENT_MODEL", "properties", added.name)
		default:
			p.refuse("OPTIONAL_PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", "properties", added.name)
		}
		return
	}
	if covering, _ := p.writer.covering(added.name); covering != nil && !c.descend(p, added.name, covering, added.shape) && !c.lenient {
		p.refuse("PROPERTY_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL", "properties", added.name)
	}
	if needed {
		p.refuse("REQUIRED_PROPERTY_ADDED_TO_UNOPEN_CONTENT_MODEL", "required", added.name)
	}
}

func (c *comparison) removeProperty(p *pair, removed slot) {
	if p.reader.isOpen("additionalProperties", "unevaluatedProperties") {
		return
	}
	covering, keyword := p.reader.covering(removed.name)
	switch {
	case covering != nil:
		if !c.descend(p, removed.name, removed.shape, covering) && !c.lenient {
			p.refuse("PROPERTY_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL", keyword, removed.name)
		}
	case removed.shape.kind != falseKind && !c.lenient:
		p.refuse("PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL", keyword, removed.name)
	}
}
