package avro

import "slices"

// eachUnnamed visits a type and the types within it, up to the named ones.
func (n *node) eachUnnamed(visit func(*node)) {
	if n.kind.named() {
		return
	}
	visit(n)
	for _, child := range n.children {
		child.eachUnnamed(visit)
	}
}

// eachNamed visits the named types that a type mentions, without entering them.
func (n *node) eachNamed(visit func(*node)) {
	if n.kind.named() {
		visit(n)
	}
	for _, child := range n.children {
		child.eachNamed(visit)
	}
}

// reachedBy lists the named types within a type, in the order of first use.
func reachedBy(root *node) []*node {
	var named []*node
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if seen[n] {
			return
		}
		seen[n] = true
		named = append(named, n)
		for i := range n.fields {
			n.fields[i].typ.eachNamed(visit)
		}
	}
	root.eachNamed(visit)
	return named
}

func labelTypes(named []*node) {
	uses := make(map[string]int, len(named))
	for _, n := range named {
		uses[n.label]++
	}
	for _, n := range named {
		if uses[n.label] > 1 {
			n.label = n.name
		}
	}
}

// indexTypes finds named types by full name and by label.
func indexTypes(named []*node) map[string]*node {
	index := make(map[string]*node, 2*len(named))
	for _, n := range named {
		index[n.label], index[n.name] = n, n
	}
	return index
}

// recursiveRecords finds the records on a cycle, as the strongly connected components of Tarjan.
func recursiveRecords(named []*node) map[*node]bool {
	recursive, done, depth := map[*node]bool{}, map[*node]bool{}, map[*node]int{}
	var stack []*node
	var visit func(*node) int
	visit = func(n *node) int {
		if at, open := depth[n]; open {
			return at
		}
		own := len(stack)
		depth[n], stack = own, append(stack, n)
		lowest := own + 1
		for _, f := range n.fields {
			f.typ.eachNamed(func(inner *node) {
				if !done[inner] {
					if reached := visit(inner); !done[inner] {
						lowest = min(lowest, reached)
					}
				}
			})
		}
		if lowest <= own {
			recursive[n] = true
		}
		if lowest >= own {
			for _, member := range stack[own:] {
				done[member] = true
			}
			stack = stack[:own]
		}
		return lowest
	}
	for _, n := range named {
		if !done[n] {
			visit(n)
		}
	}
	return recursive
}

// unusedAmong gives the fewest types that reach all the others, in their order.
// Of types that use each other, it takes the first.
func unusedAmong(types []*node) []*node {
	// starts keeps each type that no earlier one reaches.
	starts := func(types []*node) []*node {
		reached := map[*node]bool{}
		var reach func(*node)
		reach = func(n *node) {
			if !reached[n] {
				reached[n] = true
				for i := range n.fields {
					n.fields[i].typ.eachNamed(reach)
				}
			}
		}
		var kept []*node
		for _, n := range types {
			if !reached[n] {
				kept = append(kept, n)
				reach(n)
			}
		}
		slices.Reverse(kept)
		return kept
	}
	return starts(starts(types)) // the second pass runs backwards, and drops what a later type reaches
}
