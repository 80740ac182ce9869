package git

import (
	"cmp"
	"container/heap"
	"slices"
)

// IsAncestor reports whether commit a is b or one of its ancestors. Where a
// shallow clone cannot tell, that is an *Error.
func (r *Repository) IsAncestor(a, b string) (bool, error) {
	found, err := r.meet(a, []string{b})
	switch {
	case err != nil:
		return false, err
	case slices.ContainsFunc(found.common, func(n *node) bool { return n.Hash == a }):
		return true, nil
	case found.doubtful(fromRight):
		return false, r.shallowError("it cannot tell whether %s contains %s", short(b), short(a))
	}
	return false, nil
}

// mergeBase returns the best common ancestor of tip and a merge of heads, or "" if they are unrelated.
func (r *Repository) mergeBase(tip string, heads []string) (string, error) {
	found, err := r.meet(tip, heads)
	if err != nil {
		return "", err
	}
	var best string
	for _, candidate := range found.common {
		if candidate.Hash == tip {
			return tip, nil
		}
		// Commits come newest first, but clocks can be wrong.
		better := best == ""
		if !better {
			if better, err = r.IsAncestor(best, candidate.Hash); err != nil {
				return "", err
			}
		}
		if better {
			best = candidate.Hash
		}
	}
	if found.doubtful(fromBoth) && !slices.Equal(heads, []string{best}) {
		return "", r.shallowError("it does not reach the commit where HEAD and %s diverged", short(tip))
	}
	return best, nil
}

// The marks that a search leaves on commits.
const (
	fromLeft = 1 << iota
	fromRight
	// behindCommon is set on the ancestors of a common ancestor.
	behindCommon
	fromBoth = fromLeft | fromRight
)

type node struct {
	Commit
	marks  int
	queued bool
	// order is when the search met it, which settles equal dates.
	order int
}

func (n *node) promising() bool { return n.marks&behindCommon == 0 }

// meeting is a search for common ancestors, from the newest commit down.
type meeting struct {
	repo   *Repository
	nodes  map[string]*node
	queue  newestFirst
	common []*node
	// cut holds the commits at which a shallow clone ended the search.
	cut []*node
}

func (r *Repository) meet(left string, right []string) (*meeting, error) {
	m := &meeting{repo: r, nodes: map[string]*node{}}
	if err := m.mark(left, fromLeft); err != nil {
		return nil, err
	}
	for _, hash := range right {
		if err := m.mark(hash, fromRight); err != nil {
			return nil, err
		}
	}
	// Going on past the common ancestors may show that a cut lies behind them.
	for len(m.queue) > 0 && (slices.ContainsFunc(m.queue, (*node).promising) || m.doubtful(fromBoth)) {
		if err := m.visit(heap.Pop(&m.queue).(*node)); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *meeting) visit(n *node) error {
	n.queued = false
	marks := n.marks
	if marks == fromBoth {
		m.common = append(m.common, n)
		marks |= behindCommon
	}
	for _, parent := range n.Parents {
		if m.repo.cutOff(n.Hash, parent) {
			m.cut = append(m.cut, n)
		} else if err := m.mark(parent, marks); err != nil {
			return err
		}
	}
	return nil
}

func (m *meeting) mark(hash string, marks int) error {
	n := m.nodes[hash]
	if n == nil {
		commit, err := m.repo.Commit(hash)
		if err != nil {
			return err
		}
		n = &node{Commit: Commit{Hash: hash, Parents: commit.Parents, Time: commit.Time}, order: len(m.nodes)}
		m.nodes[hash] = n
	}
	if n.marks&marks == marks {
		return nil
	}
	n.marks |= marks
	if !n.queued {
		n.queued = true
		heap.Push(&m.queue, n)
	}
	return nil
}

// doubtful reports whether a better common ancestor could lie beyond where the given sides were cut.
func (m *meeting) doubtful(sides int) bool {
	return slices.ContainsFunc(m.cut, func(n *node) bool {
		return n.marks&fromBoth != fromBoth && n.marks&sides != 0 && (len(m.common) == 0 || !n.Time.Before(m.common[0].Time))
	})
}

type newestFirst []*node

func (q newestFirst) Len() int      { return len(q) }
func (q newestFirst) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *newestFirst) Push(n any)   { *q = append(*q, n.(*node)) }

func (q newestFirst) Less(i, j int) bool {
	return cmp.Or(q[j].Time.Compare(q[i].Time), q[i].order-q[j].order) < 0
}

func (q *newestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
