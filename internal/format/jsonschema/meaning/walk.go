package meaning

import (
	"slices"

	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
)

// mostCases bounds the product of independent unions that a writer is split along.
const mostCases = 16

// walker goes down a writer and a reader side by side, skipping what is equal. It
// finds gaps where they differ and lifts their demands on the way back up.
type walker struct {
	*search
	writer      *Model
	walked      map[walkKey][]*Gap
	typeDemands map[types]*node
}

func newWalker(writer *Model, size int) *walker {
	return &walker{newSearch(size), writer, map[walkKey][]*Gap{}, map[types]*node{}}
}

type walkKey struct {
	writers string
	reader  *node
	isCase  bool
}

// once remembers a result. A walk that comes back to itself finds nothing new.
func (w *walker) once(key walkKey, flat []*node, find func() []*Gap) []*Gap {
	if gaps, known := w.walked[key]; known {
		return gaps
	}
	w.walked[key] = nil
	if w.steps = w.perQuery; w.spend(20) {
		w.walked[key] = merge(find())
	} else {
		w.walked[key] = []*Gap{w.newGap(flat, key.reader, violation{guard: w.negation(key.reader)})}
	}
	return w.walked[key]
}

// walkValue is walk for all that is said about one value. A change of type is
// reported there, not in the branch that shows it.
func (w *walker) walkValue(writers []*node, reader *node) []*Gap {
	gaps := slices.Clone(w.walk(writers, reader))
	if len(gaps) == 0 {
		return nil
	}
	writer := w.own(writers)[0]
	for hops := 0; hops < len(w.writer.nodes) && writer.isAlias() && reader.isAlias() && sameReference(writer.at, reader.at); hops++ {
		writer, reader = writer.all[0], reader.all[0]
	}
	for i, gap := range gaps {
		if gap.Keyword == "type" && !gap.lifted && gap.Condition == "" {
			moved := *gap
			moved.Writer, moved.Reader = writer.at, reader.at
			gaps[i] = &moved
		}
	}
	return merge(gaps)
}

// withoutAliases lets all references to one definition share a walk. It keeps
// the aliases that record which branch of a union was taken.
func withoutAliases(flat []*node) []*node {
	if slices.ContainsFunc(flat, func(n *node) bool { return n.model != nil && !n.isAlias() }) {
		return slices.DeleteFunc(slices.Clone(flat), func(alias *node) bool {
			return alias.isAlias() && !isBranch(flat, alias)
		})
	}
	return flat
}

// isBranch reports whether a node is a branch of a union among the nodes. To drop it would reopen that union.
func isBranch(flat []*node, branch *node) bool {
	return slices.ContainsFunc(flat, func(n *node) bool {
		return slices.ContainsFunc(n.unions, func(u *union) bool { return slices.Contains(u.branches, branch) })
	})
}

func sameReference(a, b source.Spot) bool {
	return source.Text(a.Get("$ref")) == source.Text(b.Get("$ref"))
}

func (w *walker) own(nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.model != w.writer })
}

func (w *walker) walk(writers []*node, reader *node) []*Gap {
	flat := withoutAliases(flatten(writers...))
	if reader.isTrivial() || allowedTypes(flat) == 0 || w.includes(flat, reader) {
		return nil
	}
	return w.once(walkKey{w.key(flat), reader, false}, flat, func() []*Gap {
		var gaps []*Gap
		if !reader.isAlias() {
			gaps = slices.Clone(w.walkCases(flat, reader, 1))
		}
		for _, part := range reader.all {
			gaps = append(gaps, w.walk(writers, part)...)
		}
		for _, u := range reader.unions {
			for pair := range w.overlaps(flat, u) {
				if gap := w.leaf(flat, reader, violation{keyword: "oneOf", guard: allOf(pair[0], pair[1])}); gap != nil {
					gap.Cause = Overlap
					gaps = append(gaps, gap)
				}
			}
		}
		if !w.spend(len(gaps)) {
			gaps = append(gaps, w.newGap(flat, reader, violation{guard: w.negation(reader)}))
		}
		return through(gaps, Passage{Reader: reader.at}, nil)
	})
}

// walkCases takes the branches of a writer's union one at a time, since each has properties of its own.
func (w *walker) walkCases(flat []*node, reader *node, cases int) []*Gap {
	return w.once(walkKey{w.key(flat), reader, true}, flat, func() []*Gap {
		owner, u := undecidedUnion(flat, nil)
		if u == nil || cases > mostCases {
			return w.walkCase(flat, reader)
		}
		// Dropping what only leads to the branch lets equal cases share their result.
		rest := slices.DeleteFunc(slices.Clone(flat), func(n *node) bool {
			return n == owner && n.banned == 0 && n.implied == 0 && len(n.enums) == 0 && len(n.parts) == len(u.branches) && !isBranch(flat, n)
		})
		if _, other := undecidedUnion(flat, u); other != nil {
			cases *= len(u.branches)
		}
		var gaps []*Gap
		for _, branch := range u.branches {
			for _, gap := range w.walkCases(withoutAliases(flatten(append(slices.Clip(rest), branch)...)), reader, cases) {
				gaps = append(gaps, gap.requiring(branch))
			}
		}
		return gaps
	})
}

// undecidedUnion finds a union, besides one, none of whose branches is among the nodes.
func undecidedUnion(flat []*node, besides *union) (*node, *union) {
	for _, n := range slices.Backward(flat) {
		for _, u := range n.unions {
			if u != besides && !slices.ContainsFunc(u.branches, func(branch *node) bool { return slices.Contains(flat, branch) }) {
				return n, u
			}
		}
	}
	return nil, nil
}

func (w *walker) walkCase(flat []*node, reader *node) []*Gap {
	var gaps []*Gap
	for _, v := range w.violations(flat, reader) {
		switch {
		case v.keyword == "type":
			gaps = append(gaps, w.typeGaps(flat, reader, reader.banned)...)
		case v.inner == nil:
			gaps = appendGap(gaps, w.leaf(flat, reader, v))
		case v.step == nil:
			gaps = append(gaps, w.conditionGaps(flat, reader, v)...)
		default:
			gaps = append(gaps, w.memberGaps(flat, reader, v)...)
		}
	}
	for _, u := range reader.unions {
		gaps = append(gaps, w.unionGaps(flat, reader, u)...)
	}
	return gaps
}

func appendGap(gaps []*Gap, gap *Gap) []*Gap {
	if gap == nil {
		return gaps
	}
	return append(gaps, gap)
}

// leaf makes a gap of a violation, unless no value of the writer can have it.
func (w *walker) leaf(flat []*node, reader *node, v violation) *Gap {
	gap := w.newGap(flat, reader, v)
	if w.query(append(slices.Clip(flat), gap.demand)...).impossible {
		return nil
	}
	return gap
}

func (w *walker) newGap(flat []*node, reader *node, v violation) *Gap {
	gap := &Gap{
		key:    key{Keyword: v.keyword, Name: v.name, Reader: reader.at},
		demand: v.demand(w.search), refuser: reader, route: &route{passage: Passage{reader.at, v.keyword, v.name}},
	}
	if v.advisory {
		gap.Cause = Advisory
	}
	// The writer's side is the subschema that says most about the matter.
	best := -1
	for _, n := range w.own(flat) {
		score := 0
		for weight, fact := range []bool{!n.isAlias(), n.implied != 0, n.at.Get(v.keyword) != nil, n.properties[v.name] != nil} {
			if fact {
				score += 1 << weight
			}
		}
		if score >= best {
			best, gap.Writer = score, n.at
		}
	}
	return gap
}

// typeGaps tells the types that the writer means apart from those that it only fails to rule out.
func (w *walker) typeGaps(flat []*node, reader *node, refused types) []*Gap {
	meant := types(0)
	for _, n := range w.own(flat) {
		meant |= n.implied
	}
	if meant == 0 || w.profileOf(w.own(flat)).types != anyType {
		meant = anyType
	}
	gaps := appendGap(nil, w.leaf(flat, reader, violation{keyword: "type", guard: only(refused & meant)}))
	if gap := w.leaf(flat, reader, violation{keyword: "type", guard: only(refused &^ meant)}); gap != nil {
		gap.Cause = ImpliedType
		gaps = append(gaps, gap)
	}
	return gaps
}

// conditionGaps looks inside a then, an else or a dependent schema.
func (w *walker) conditionGaps(flat []*node, reader *node, v violation) []*Gap {
	if v.inner.model == nil {
		return appendGap(nil, w.leaf(flat, reader, v))
	}
	writers := append(slices.Clip(flat), v.guard)
	for _, n := range flat {
		switch {
		case v.keyword == "then" && n.then != nil && w.equal(n.condition, reader.condition):
			writers = append(writers, n.then)
		case v.keyword == "else" && n.otherwise != nil && w.equal(n.condition, reader.condition):
			writers = append(writers, n.otherwise)
		}
		for _, d := range n.dependents {
			if d.name == v.name && v.keyword[0] == 'd' {
				writers = append(writers, d.schema)
			}
		}
	}
	return through(w.walk(writers, v.inner), Passage{reader.at, v.keyword, v.name}, func(gap *Gap) {
		gap.demand, gap.Condition = v.lift(gap.demand), v.keyword
	})
}

// memberGaps goes into a property or an item, if both sides have a schema for it.
func (w *walker) memberGaps(flat []*node, reader *node, v violation) []*Gap {
	slot := w.slotAt(flat, v.step.index)
	if v.step.isProperty {
		slot = slotOf(flat, v.step.name)
	}
	if w.isWhole(flat, slot, reader, v) {
		gap := w.leaf(flat, reader, v)
		if gap == nil {
			return nil
		}
		for _, inner := range flatten(v.inner) {
			gap.route.next = append(gap.route.next, &route{passage: Passage{Reader: inner.at}})
		}
		return []*Gap{gap}
	}
	gaps := w.walkValue(slot, v.inner)
	w.spend(5 * len(gaps))
	return through(gaps, Passage{reader.at, v.keyword, v.name}, func(gap *Gap) { gap.demand, gap.lifted = v.lift(gap.demand), true })
}

// isWhole reports whether the reader's keyword is itself the change, with nothing of the writer's to compare its inside with.
func (w *walker) isWhole(flat, slot []*node, reader *node, v violation) bool {
	own := w.own(slot)
	switch {
	case len(own) == 0 || v.inner.banned == anyType && v.keyword != "properties":
		return true
	case !v.step.isProperty:
		return false
	case v.keyword == "patternProperties" && reader.properties[v.step.name] != nil:
		return !slices.ContainsFunc(flat, func(n *node) bool { return len(n.patterned) > 0 })
	}
	declared := slices.ContainsFunc(w.own(flat), func(n *node) bool { return n.properties[v.step.name] != nil })
	return !declared && !slices.ContainsFunc(own, func(n *node) bool { return !n.isTrivial() })
}
