package confluent

import "strconv"

func (c *comparison) compareArrays(p *pair) {
	p.compareBounds("minItems", "maxItems", "ITEMS")
	p.compareBounds("minContains", "maxContains", "CONTAINS")
	p.both("uniqueItems", "UNIQUE_ITEMS")
	c.compareRest(p, "additionalItems", "ADDITIONAL_ITEMS", false)
	c.compareRest(p, "unevaluatedItems", "UNEVALUATED_ITEMS", false)
	if written, read := p.writer.inner("items"), p.reader.inner("items"); written != nil && read != nil {
		c.descend(p, "", written, read)
	} else if read != nil {
		p.refuse("SCHEMA_ADDED", "items", "")
	}
	written, read := p.writer.tuple, p.reader.tuple
	for i := range max(len(written), len(read)) {
		switch {
		case i >= len(written):
			c.addItem(p, i)
		case i >= len(read):
			c.removeItem(p, i)
		default:
			c.descend(p, "", written[i], read[i])
		}
	}
}

func (c *comparison) addItem(p *pair, index int) {
	added, keyword := p.reader.tuple[index], p.reader.spelled("prefixItems")
	if p.writer.isOpen("additionalItems", "unevaluatedItems") {
		if added.kind != emptyKind {
			p.refuse("ITEM_ADDED_TO_OPEN_CONTENT_MODEL", keyword, strconv.Itoa(index))
		}
	} else if covering, _ := p.writer.rest("additionalItems", "unevaluatedItems"); covering != nil && !c.descend(p, "", covering, added) {
		p.refuse("ITEM_ADDED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL", keyword, strconv.Itoa(index))
	}
}

func (c *comparison) removeItem(p *pair, index int) {
	if p.reader.isOpen("additionalItems", "unevaluatedItems") {
		return
	}
	removed := p.writer.tuple[index]
	covering, keyword := p.reader.rest("additionalItems", "unevaluatedItems")
	switch {
	case covering == nil && removed.kind != falseKind:
		p.refuse("ITEM_REMOVED_FROM_CLOSED_CONTENT_MODEL", keyword, strconv.Itoa(index))
	case covering != nil && !c.descend(p, "", removed, covering):
		p.refuse("ITEM_REMOVED_NOT_COVERED_BY_PARTIALLY_OPEN_CONTENT_MODEL", keyword, strconv.Itoa(index))
	}
}
