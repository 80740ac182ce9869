package meaning

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// sign records all that a node asserts by itself, and lists its parts in the same order.
func (n *node) sign() {
	var text strings.Builder
	say := func(applies bool, words ...string) {
		if !applies {
			return
		}
		text.WriteString(words[0])
		for _, word := range words[1:] {
			text.WriteString(" " + strconv.Itoa(len(word)) + ":" + word)
		}
		text.WriteByte(';')
	}
	n.signSettings(say)
	n.signParts(func(part *node, words ...string) {
		if say(part != nil, words...); part != nil {
			n.parts = append(n.parts, part)
		}
	})
	n.signature = text.String()
}

func (n *node) signSettings(say func(applies bool, words ...string)) {
	say(n.banned != 0, "type", strconv.Itoa(int(n.banned)))
	say(n.unique, "unique")
	say(len(n.required) > 0, append([]string{"required"}, slices.Sorted(slices.Values(n.required))...)...)
	for _, e := range n.enums {
		say(true, append([]string{"enum"}, slices.Sorted(maps.Keys(e.keys))...)...)
	}
	for _, l := range n.limits {
		say(true, l.keyword, l.value.RatString(), strconv.FormatBool(l.open))
	}
	for _, s := range n.sizes {
		say(true, s.keyword, strconv.Itoa(s.count))
	}
	for _, l := range n.labels {
		say(true, l.keyword, l.text)
	}
	for _, u := range n.unions {
		say(true, u.keyword)
	}
	if n.multipleOf != nil {
		say(true, "multipleOf", n.multipleOf.RatString())
	}
	if n.pattern != nil {
		say(true, "pattern", n.pattern.Text)
	}
}

func (n *node) signParts(add func(part *node, words ...string)) {
	for _, name := range slices.Sorted(slices.Values(n.names)) {
		add(n.properties[name], "property", name)
	}
	for _, p := range n.patterned {
		add(p.schema, "patterned", p.pattern.Text)
	}
	for _, d := range n.dependents {
		add(d.schema, "dependent", d.name)
	}
	for _, item := range n.prefix {
		add(item, "item")
	}
	for _, part := range n.all {
		add(part, "all")
	}
	for _, u := range n.unions {
		for _, branch := range u.branches {
			add(branch, "branch", u.keyword)
		}
	}
	if c := n.contains; c != nil {
		add(c.schema, "contains", strconv.Itoa(c.least), strconv.Itoa(c.most))
	}
	add(n.additional, "additional")
	add(n.unevaluatedProperties, "unevaluatedProperties")
	add(n.propertyNames, "propertyNames")
	add(n.rest, "rest")
	add(n.unevaluatedItems, "unevaluatedItems")
	add(n.not, "not")
	add(n.condition, "if")
	add(n.then, "then")
	add(n.otherwise, "else")
}

// equality decides whether subschemas are written alike, annotations and aliases aside.
type equality struct {
	known map[[2]*node]bool
	// fresh are the pairs found equal in this query, perhaps by assuming a pair that is not.
	fresh   [][2]*node
	open    map[[2]*node]bool
	assumed bool
}

func (e *equality) equal(a, b *node) bool {
	if a == nil || b == nil {
		return a == b
	}
	e.fresh, e.assumed = e.fresh[:0], false
	same := e.compare(a, b)
	if !same && e.assumed {
		for _, pair := range e.fresh {
			delete(e.known, pair)
		}
	}
	return same
}

func (e *equality) compare(a, b *node) bool {
	a, b = a.resolved(), b.resolved()
	unsigned := a.model == nil && a.signature == "" || b.model == nil && b.signature == ""
	if a == b || unsigned || a.signature != b.signature || len(a.parts) == 0 {
		return a == b || !unsigned && a.signature == b.signature
	}
	pair := [2]*node{a, b}
	if same, known := e.known[pair]; known {
		return same
	}
	if e.open[pair] {
		e.assumed = true
		return true
	}
	e.open[pair] = true
	same := slices.EqualFunc(a.parts, b.parts, e.compare)
	delete(e.open, pair)
	if e.known[pair] = same; same {
		e.fresh = append(e.fresh, pair)
	}
	return same
}

// includes reports whether one of the nodes equals another.
func (e *equality) includes(nodes []*node, other *node) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool { return e.equal(n, other) })
}

// likeness is the same for equal subschemas, and seldom for two branches of one union.
func likeness(n *node) string {
	n = n.resolved()
	text := []string{n.signature}
	for _, part := range n.parts {
		text = append(text, part.resolved().signature)
	}
	return strings.Join(text, "\n")
}

// twin returns the branch of a union that equals a subschema, or nil.
func (s *search) twin(u *union, n *node) *node {
	if s.branches[u] == nil {
		s.branches[u] = map[string][]*node{}
		for _, branch := range u.branches {
			key := likeness(branch)
			s.branches[u][key] = append(s.branches[u][key], branch)
		}
	}
	for _, branch := range s.branches[u][likeness(n)] {
		if s.spend(1) && s.equal(branch, n) {
			return branch
		}
	}
	return nil
}
