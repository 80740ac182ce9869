package meaning

import (
	"slices"
	"strconv"

	"github.com/schemagate/schemagate/internal/format/jsonschema/pattern"
	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// slotOf lists the subschemas that certainly apply to a property.
func slotOf(flat []*node, name string) []*node {
	var slot []*node
	for _, n := range flat {
		slot = append(slot, n.schemasOf(name)...)
		if n.unevaluatedProperties == nil {
			continue
		}
		if always, sometimes := n.evaluators(name); !always && len(sometimes) == 0 {
			slot = append(slot, n.unevaluatedProperties)
		}
	}
	return slot
}

// draftObject is an object being built.
type draftObject struct {
	*search
	flat  []*node
	value *jsontree.Value
	tried map[string]bool
}

func (s *search) buildObject(flat []*node, least, most int) answer {
	o := draftObject{s, flat, &jsontree.Value{Kind: jsontree.Object}, map[string]bool{}}
	for _, n := range flat {
		for _, name := range n.required {
			if added := o.add(name); added.value == nil {
				return added
			}
		}
	}
	if len(o.value.Members) > most {
		return impossible
	}
	// Any object with one more property differs from a listed one.
	if s.firstFitting(exceptions(flat), o.value).value == nil {
		return answer{value: o.fill(max(least, len(o.value.Members)+1)).value}
	}
	return o.fill(least)
}

func exceptions(flat []*node) []*node {
	return slices.DeleteFunc(slices.Clone(flat), func(n *node) bool { return len(n.except) == 0 })
}

func (o *draftObject) add(name string) answer {
	if o.tried[name] {
		return answer{value: o.value}
	}
	o.tried[name] = true
	if slices.ContainsFunc(o.flat, func(n *node) bool { return n.propertyNames != nil && !o.accepts(n.propertyNames, source.String(name)) }) {
		return impossible
	}
	member := o.solve(slotOf(o.flat, name)...)
	if member.value != nil {
		o.value.Members = append(o.value.Members, jsontree.Member{Key: name, Value: member.value})
	}
	return member
}

// fill adds declared properties, and then others, until there are enough.
func (o *draftObject) fill(least int) answer {
	if len(o.value.Members) >= least {
		return answer{value: o.value}
	}
	certain := true
	for _, name := range mentionedNames(o.flat) {
		if added := o.add(name); len(o.value.Members) >= least {
			return answer{value: o.value}
		} else if added.value == nil {
			certain = certain && added.impossible
		}
	}
	for before := -1; before < len(o.value.Members) && o.spend(len(o.tried)/8); {
		before = len(o.value.Members)
		names, complete := o.otherNames(o.flat, o.tried)
		certain = certain && complete
		for _, name := range names {
			if added := o.add(name); len(o.value.Members) >= least {
				return answer{value: o.value}
			} else if added.value == nil {
				certain = certain && added.impossible
			}
		}
	}
	return answer{impossible: certain}
}

// mentionedNames lists the properties that the nodes or their branches declare or require.
func mentionedNames(nodes []*node) []string {
	var names []string
	seen := map[string]bool{}
	for _, n := range vicinity(nodes...) {
		for _, name := range slices.Concat(n.names, n.required) {
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}

// otherNames gives a name that is not taken for each way in which the nodes' patterns
// may treat one: matched by none, by one alone, or by two.
func (s *search) otherNames(nodes []*node, taken map[string]bool) (names []string, complete bool) {
	var patterns []*pattern.Pattern
	base := []*node{only(stringType)}
	for _, n := range nodes {
		if n.propertyNames != nil {
			base = append(base, n.propertyNames)
		}
	}
	for _, n := range vicinity(nodes...) {
		for _, p := range n.patterned {
			if !slices.ContainsFunc(patterns, func(other *pattern.Pattern) bool { return other.Text == p.pattern.Text }) {
				patterns = append(patterns, p.pattern)
			}
		}
	}
	demands := [][]*node{{{avoid: patterns}}}
	for i, p := range patterns {
		demands = append(demands, []*node{{pattern: p, avoid: slices.Concat(patterns[:i], patterns[i+1:])}})
		for _, other := range patterns[:i] {
			demands = append(demands, []*node{{pattern: p}, {pattern: other}})
		}
	}
	complete = true
	for _, demand := range demands {
		name := s.freshName(slices.Concat(base, demand), taken)
		if name.value != nil && !slices.Contains(names, name.value.Text) {
			names = append(names, name.value.Text)
		}
		complete = complete && name != answer{}
	}
	return names, complete
}

func (s *search) freshName(demands []*node, taken map[string]bool) answer {
	name := "extra"
	for count := max(len(taken), 2); taken[name]; count++ {
		name = "extra" + strconv.Itoa(count)
	}
	if s.acceptsAll(demands, source.String(name)) {
		return answer{value: source.String(name)}
	}
	var clashes []*jsontree.Value
	for {
		found := s.solve(append(slices.Clip(demands), &node{except: []enum{newEnum("", clashes)}})...)
		if found.value == nil || !taken[found.value.Text] {
			return found
		}
		clashes = append(clashes, found.value)
	}
}
