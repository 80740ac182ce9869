package meaning

import (
	"cmp"
	"slices"

	validator "github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// Cause says more about a gap than its keyword does.
type Cause int

// The causes.
const (
	Plain       Cause = iota
	Advisory          // a format or content keyword, which many validators do not check
	ImpliedType       // a type that the writer did not mean, but did not rule out
	Overlap           // two branches of a oneOf hold at once
	LostBranch        // no branch of the reader's union is for this branch of the writer's
)

// key is what makes two gaps one.
type key struct {
	// Keyword is the reader's, or "" where the search gave up before it reached one.
	Keyword string
	// Name is the property or position concerned, if the keyword has several.
	Name           string
	Cause          Cause
	Writer, Reader source.Spot
}

// Gap is one keyword of a reader that may refuse what a writer allows.
type Gap struct {
	key
	// Condition is the keyword, such as "then", under which alone it applies.
	Condition string
	// Example is a whole message that shows the gap. It is nil if the search could not decide.
	Example *jsontree.Value
	// Stray is a property of the example that the writer allows without declaring it.
	Stray string

	// demand describes the values that show the gap.
	demand  *node
	refuser *node
	route   *route
	// lifted says that the gap is in a property or an item of the value at hand.
	lifted         bool
	writer, reader *Model
}

// Passage is a subschema of the reader, or one of its keywords, on the way to a gap.
type Passage struct {
	Reader        source.Spot
	Keyword, Name string
}

type route struct {
	passage Passage
	next    []*route
}

// Gaps lists the keywords of the reader that refuse, or could not be shown not to
// refuse, a message of the writer. No gaps mean that the reader accepts them all.
func Gaps(writer, reader *Model) []*Gap {
	w := newWalker(writer, len(writer.nodes)+len(reader.nodes))
	var gaps []*Gap
	for _, gap := range w.walkValue([]*node{writer.root}, reader.root) {
		found := w.query(gap.demand, writer.root)
		if found.impossible {
			continue
		}
		gap.writer, gap.reader, gap.Example = writer, reader, found.value
		if found.value != nil {
			gap.Stray = w.stray([]*node{writer.root}, []*node{reader.root}, found.value)
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// Covers reports whether one subschema of the reader certainly accepts all that one of the writer does.
func Covers(writer, reader *Model, written, read source.Spot) bool {
	from, to := writer.index[written], reader.index[read]
	return from != nil && to != nil && len(newWalker(writer, 0).walk([]*node{from}, to)) == 0
}

// Witness returns a message that an independent validator accepts for the writer and
// refuses for the reader, with the reason, or nil.
func (g *Gap) Witness() (message *jsontree.Value, reason string) {
	message = g.Example
	if message == nil { // other gaps may have used up the comparison's steps
		message = newSearch(len(g.writer.nodes)+len(g.reader.nodes)).query(g.demand, g.writer.root).value
	}
	if message == nil {
		return nil, ""
	}
	if faults, err := g.writer.faults(message); err != nil || len(faults) > 0 {
		return nil, ""
	}
	faults, err := g.reader.faults(message)
	if err != nil || len(faults) == 0 {
		return nil, ""
	}
	return message, mostTelling(faults, g)
}

// Checkable reports whether an advisory gap is about a format that validators know.
func (g *Gap) Checkable() bool {
	return g.Keyword == "format" && validator.Formats[source.Text(g.Reader.Get("format"))] != nil
}

// Passages lists what leads to the gap, by any route.
func (g *Gap) Passages() []Passage {
	var passages []Passage
	seen := map[*route]bool{}
	for queue := []*route{g.route}; len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; !seen[r] {
			seen[r] = true
			passages, queue = append(passages, r.passage), append(queue, r.next...)
		}
	}
	return passages
}

// through copies gaps as they are seen from one step further up.
func through(gaps []*Gap, passage Passage, adjust func(*Gap)) []*Gap {
	copies := make([]*Gap, len(gaps))
	for i, gap := range gaps {
		copied := *gap
		copied.route = &route{passage, []*route{gap.route}}
		if adjust != nil {
			adjust(&copied)
		}
		copies[i] = &copied
	}
	return copies
}

func (g *Gap) requiring(demand *node) *Gap {
	copied := *g
	copied.demand = allOf(g.demand, demand)
	return &copied
}

// merge makes one gap of those that differ only in the way to them.
func merge(gaps []*Gap) []*Gap {
	if len(gaps) < 2 {
		return gaps
	}
	var order []key
	groups := map[key][]*Gap{}
	for _, gap := range gaps {
		if groups[gap.key] == nil {
			order = append(order, gap.key)
		}
		groups[gap.key] = append(groups[gap.key], gap)
	}
	merged := make([]*Gap, len(order))
	for i, k := range order {
		if merged[i] = groups[k][0]; len(groups[k]) == 1 {
			continue
		}
		joined := *merged[i]
		joined.demand, joined.route = anyOf(), &route{passage: joined.route.passage}
		for _, gap := range groups[k] {
			joined.demand.unions[0].branches = append(joined.demand.unions[0].branches, gap.demand)
			joined.route.next = append(joined.route.next, gap.route)
		}
		merged[i] = &joined
	}
	return merged
}

// stray finds a property that is declared somewhere, but not by what the writer says of this value.
func (s *search) stray(writers, readers []*node, value *jsontree.Value) string {
	if len(value.Members)+len(value.Items) == 0 {
		return ""
	}
	applying, around := s.applying(allOf(writers...), value), surroundings(readers...)
	name := ""
	for i, item := range value.Items {
		name = cmp.Or(name, s.stray(s.slotAt(applying, i), s.slotAt(around, i), item))
	}
	mentioned := map[string]bool{}
	for _, n := range applying {
		for _, required := range n.required {
			mentioned[required] = true
		}
	}
	for _, member := range value.Members {
		slot := slotOf(applying, member.Key)
		declares := func(n *node) bool { return n.properties[member.Key] != nil }
		said := mentioned[member.Key] || slices.ContainsFunc(applying, declares) || slices.ContainsFunc(slot, func(n *node) bool { return !n.isTrivial() })
		if !said && (slices.ContainsFunc(around, declares) || slices.ContainsFunc(surroundings(writers...), declares)) {
			return member.Key
		}
		name = cmp.Or(name, s.stray(slot, slotOf(around, member.Key), member.Value))
	}
	return name
}
