package confluent

import (
	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// both returns a keyword's two values if both sides have it. One that only the reader has is refused.
func (p *pair) both(keyword, code string) (written, read *jsontree.Value, found bool) {
	written, read = p.writer.limit(keyword), p.reader.limit(keyword)
	if written == nil && read != nil {
		p.refuse(code+"_ADDED", keyword, "")
	}
	return written, read, written != nil && read != nil
}

// limit is a setting, without draft 4's boolean exclusive bounds, which are never compared.
func (s *shape) limit(keyword string) *jsontree.Value {
	if value := s.setting(keyword); !value.Is(jsontree.Bool) || keyword == "uniqueItems" {
		return value
	}
	return nil
}

func (p *pair) compareBounds(lower, upper, noun string) {
	if len(p.reader.settings) == 0 {
		return
	}
	p.compareLower(lower, "MIN_"+noun)
	p.compareUpper(upper, "MAX_"+noun)
}

func (p *pair) compareLower(keyword, code string) {
	if written, read, found := p.both(keyword, code); found && boundOf(keyword, read) > boundOf(keyword, written) {
		p.refuse(code+"_INCREASED", keyword, "")
	}
}

func (p *pair) compareUpper(keyword, code string) {
	if written, read, found := p.both(keyword, code); found && boundOf(keyword, read) < boundOf(keyword, written) {
		p.refuse(code+"_DECREASED", keyword, "")
	}
}

func boundOf(keyword string, value *jsontree.Value) float64 {
	if isCount(keyword) {
		return float64(javaInt(value))
	}
	return javaDouble(value)
}

func (p *pair) comparePattern() {
	if written, read, found := p.both("pattern", "PATTERN"); found && written.Text != read.Text {
		p.refuse("PATTERN_CHANGED", "pattern", "")
	}
}

func (p *pair) compareNumbers() {
	p.compareLower("minimum", "MINIMUM")
	p.compareUpper("maximum", "MAXIMUM")
	p.compareLower("exclusiveMinimum", "EXCLUSIVE_MINIMUM")
	if written, read, found := p.both("exclusiveMaximum", "EXCLUSIVE_MAXIMUM"); found {
		p.compareExclusiveMaximum(written, read)
	}
	if written, read, found := p.both("multipleOf", "MULTIPLE_OF"); found {
		p.compareMultipleOf(written, read)
	}
	if p.reader.integer && !p.writer.integer {
		p.refuse("TYPE_NARROWED", "type", "")
	}
}

func (p *pair) compareEnums() {
	written, read := p.writer.values, p.reader.values
	switch {
	case containsAll(read, written):
	case containsAll(written, read):
		p.refuse("ENUM_ARRAY_NARROWED", "enum", "")
	default:
		p.refuse("ENUM_ARRAY_CHANGED", "enum", "")
	}
}

func (p *pair) compareConsts() {
	written, read := p.writer.setting("const"), p.reader.setting("const")
	if written.Is(jsontree.Null) {
		p.crash(NullConstCrash, "const")
	} else if p.writer.valueKey(written) != p.reader.valueKey(read) {
		p.refuse("ENUM_ARRAY_CHANGED", "const", "")
	}
}

func (s *shape) valueSet(list *jsontree.Value) map[string]bool {
	set := map[string]bool{}
	for _, item := range source.Items(list) {
		set[s.valueKey(item)] = true
	}
	return set
}

func containsAll(set, members map[string]bool) bool {
	for member := range members {
		if !set[member] {
			return false
		}
	}
	return true
}
