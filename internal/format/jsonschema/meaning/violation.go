package meaning

import (
	"slices"
	"strconv"

	validator "github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/schemagate/schemagate/internal/format/jsonschema/pattern"
)

// violation is one way in which a node's own keywords refuse a value.
type violation struct {
	keyword, name string
	// guard is what the value must be. With no inner node, that alone is refused.
	guard *node
	// inner is a subschema that must refuse the member that step leads to, or with no step the value itself.
	inner *node
	step  *step
	// advisory marks a keyword that many validators do not check.
	advisory bool
}

// step leads to a property, or else to a position.
type step struct {
	isProperty bool
	name       string
	index      int
}

// lift turns a demand on what the inner subschema judges into one on the value.
func (v violation) lift(demand *node) *node {
	switch {
	case v.step == nil:
	case v.step.isProperty:
		demand = having(v.step.name, demand)
	default:
		demand = holding(v.step.index, demand)
	}
	return both(demand, v.guard)
}

func (v violation) demand(s *search) *node {
	if v.inner == nil {
		return v.guard
	}
	return v.lift(s.negation(v.inner))
}

// violations lists the ways in which a node refuses values of the known nodes,
// without those of its parts and unions. Some that cannot happen are left out.
func (s *search) violations(known []*node, n *node) []violation {
	list := &violationList{search: s, known: known, refuser: n}
	allowed := allowedTypes(known)
	if allowed&n.banned != 0 {
		list.add("type", "", only(n.banned))
	}
	for _, e := range n.enums {
		list.add(e.keyword, "", &node{except: []enum{e}})
	}
	for _, z := range n.sizes {
		list.addSize(z)
	}
	for family, add := range []func(){list.addStrings, list.addNumbers, nil, nil, list.addObjects, list.addArrays} {
		if add != nil && allowed&families[family] != 0 {
			add()
		}
	}
	list.addConditions()
	s.spend(len(list.found))
	return list.found
}

type violationList struct {
	*search
	known   []*node
	refuser *node
	found   []violation
}

func (l *violationList) add(keyword, name string, guard *node) {
	l.found = append(l.found, violation{keyword: keyword, name: name, guard: guard})
}

// anyKnown reports whether one of the known nodes passes a test.
func (l *violationList) anyKnown(test func(*node) bool) bool {
	return slices.ContainsFunc(l.known, test)
}

// of restricts a demand to a type.
func of(allowed types, demand node) *node {
	demand.banned = anyType &^ allowed
	return &demand
}

func (l *violationList) addSize(z size) {
	beyond := size{of: z.of, count: z.count - 1, upper: !z.upper}
	if z.upper {
		beyond.count = z.count + 1
	}
	l.add(z.keyword, "", of(z.of, node{sizes: []size{beyond}}))
}

func (l *violationList) addStrings() {
	if p := l.refuser.pattern; p != nil {
		l.add("pattern", "", of(stringType, node{avoid: []*pattern.Pattern{p}}))
	}
	for _, mine := range l.refuser.labels {
		if l.anyKnown(func(n *node) bool {
			return slices.ContainsFunc(n.labels, func(theirs label) bool { return theirs.implies(mine) })
		}) {
			continue
		}
		guard := only(stringType)
		if mine.keyword == "format" && validator.Formats[mine.text] != nil {
			guard.notFormat = mine.text
		}
		l.found = append(l.found, violation{keyword: mine.keyword, guard: guard, advisory: true})
	}
}

func (l *violationList) addNumbers() {
	for _, bound := range l.refuser.limits {
		l.add(bound.keyword, "", of(numberType, node{limits: []limit{{value: bound.value, upper: !bound.upper, open: !bound.open}}}))
	}
	if step := l.refuser.multipleOf; step != nil {
		l.add("multipleOf", "", of(numberType, node{notMultipleOf: step}))
	}
}

func (l *violationList) addArrays() {
	n := l.refuser
	tuple := max(len(n.prefix), longestPrefix(l.known))
	for index := 0; index <= max(tuple, longestPrefix([]*node{n})); index++ {
		v := violation{keyword: n.restKeyword, inner: n.schemaAt(index), step: &step{index: index}}
		if index < tuple {
			v.name = strconv.Itoa(index)
		}
		if index < len(n.prefix) {
			v.keyword = n.prefixKeyword
		} else if n.leavesUnevaluated(index) {
			v.keyword, v.inner = "unevaluatedItems", n.unevaluatedItems
		}
		if v.inner != nil && !v.inner.isTrivial() {
			l.found = append(l.found, v)
		}
	}
	if n.unevaluatedItems != nil && n.rest == nil && !n.leavesUnevaluated(tuple) {
		l.add("unevaluatedItems", "", of(arrayType, node{vague: true})) // it depends on contains or on a branch
	}
	if n.unique {
		l.add("uniqueItems", "", of(arrayType, node{repeats: true}))
	}
	if n.contains != nil {
		l.addContains(n.contains)
	}
}

func (l *violationList) addContains(c *containment) {
	least, most := 0, unbounded
	for _, known := range l.known {
		if known.contains != nil && l.equal(known.contains.schema, c.schema) {
			least, most = max(least, known.contains.least), min(most, known.contains.most)
		}
	}
	if keyword := "contains"; c.least > least {
		if c.least > 1 {
			keyword = "minContains"
		}
		l.add(keyword, "", of(arrayType, node{contains: &containment{c.schema, 0, c.least - 1}}))
	}
	if c.most < most {
		l.add("maxContains", "", of(arrayType, node{contains: &containment{c.schema, c.most + 1, unbounded}}))
	}
}

func (l *violationList) addConditions() {
	n := l.refuser
	if n.not != nil {
		l.add("not", "", n.not)
	}
	if n.then != nil && !l.anyKnown(func(known *node) bool { return l.equal(known.condition, n.condition) && l.equal(known.then, n.then) }) {
		l.found = append(l.found, violation{keyword: "then", guard: n.condition, inner: n.then})
	}
	if n.otherwise != nil && !l.anyKnown(func(known *node) bool {
		return l.equal(known.condition, n.condition) && l.equal(known.otherwise, n.otherwise)
	}) {
		l.found = append(l.found, violation{keyword: "else", guard: l.negation(n.condition), inner: n.otherwise})
	}
}
