package check

import (
	"slices"
	"sync"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// baseline is the repository as the base commit has it.
type baseline struct {
	git.Base
	tree    git.Tree
	set     *contract.Set
	removed []*baseItem
	// configFault says why the base's own config could not be used, and configUnknown that no earlier one could either.
	configFault   error
	configUnknown bool
	elsewhere     func() []environmentEdit
}

// baseItem is one contract of the base.
type baseItem struct {
	*contract.Contract
	graph *resolve.Graph
	// schema is nil if the base's version does not parse.
	schema   func() (schema.Schema, []finding.Finding)
	selected bool
}

// findBase returns nil where no base is wanted.
func (g *Gate) findBase() (*baseline, error) {
	if g.options.History == NoHistory {
		return nil, nil
	}
	found, err := g.Repository.FindBase(g.options.Against)
	if err != nil {
		return nil, err
	}
	return g.openBase(found)
}

func (g *Gate) openBase(found git.Base) (*baseline, error) {
	tree, err := g.Repository.Tree(found.Commit)
	if err != nil {
		return nil, err
	}
	base := &baseline{Base: found, tree: tree, elsewhere: sync.OnceValue(g.editsElsewhere)}
	return base, g.discoverBase(base)
}

// loadBase takes what findBase returned, and settles how each item differs from the base.
func (g *Gate) loadBase(base *baseline, err error) error {
	if base == nil || err != nil {
		return err
	}
	found := base.Base
	head, err := g.Repository.Head()
	if err != nil {
		return err
	}
	if err := g.useBase(base); err != nil {
		return err
	}
	if found.Explicit || found.Commit != head || head == "" || g.options.Candidate == Staged || g.edited() {
		return nil
	}
	// Nothing differs from HEAD, so the change is HEAD itself: a build of main checks its last commit.
	g.forgetBase()
	if found.Commit, err = g.Repository.Parent(head); err != nil {
		return err
	}
	found.Tip, found.Ref, found.ChosenBy = found.Commit, "HEAD~1", found.ChosenBy+", which is HEAD itself"
	if base, err = g.openBase(found); err != nil {
		return err
	}
	return g.useBase(base)
}

func (g *Gate) forgetBase() {
	g.base, g.inventory.Base = nil, nil
	for _, item := range g.Items {
		item.old, item.moved, item.Change = nil, nil, Changed
	}
}

func (g *Gate) useBase(base *baseline) error {
	contracts := g.splitByRecord(base.set.Contracts)
	g.readAsDeclared(contracts)
	olds, err := parallel.Map(contracts, func(c *contract.Contract) (*baseItem, error) { return g.loadBaseItem(base, c) })
	if err == nil {
		base.removed, err = g.pair(base, olds)
	}
	if err != nil {
		g.forgetBase()
		return err
	}
	g.base, g.inventory.Base, g.inventory.BaseConfigUnknown = base, base.set, base.configUnknown
	parallel.Each(g.Items, func(item *Item) { item.Change = changeOf(item) })
	return nil
}

func (g *Gate) loadBaseItem(base *baseline, c *contract.Contract) (*baseItem, error) {
	graph, err := base.set.Graph(c, c.File, g.fetchIfPossible)
	if err != nil {
		return nil, err
	}
	return &baseItem{Contract: c, graph: graph, schema: sync.OnceValues(func() (schema.Schema, []finding.Finding) {
		options := c.LinkOptions()
		options.Lenient = true
		return g.catalog.Library.Link(graph, c.Type, options)
	})}, nil
}

// sameFiles reports whether the item's files are byte for byte the base's.
func (i *Item) sameFiles() bool {
	return i.old != nil && i.Graph != nil && i.Graph.Key == i.old.graph.Key && i.Settings.Record == i.old.Settings.Record
}

func changeOf(item *Item) Change {
	switch {
	case item.old == nil:
		return New
	case item.sameFiles():
		return Unchanged
	}
	candidate, _ := item.link()
	old, _ := item.old.schema()
	if schema.Same(candidate, old) {
		return Unchanged
	}
	return Changed
}

// edited reports whether any schema or config file differs from the base's.
func (g *Gate) edited() bool {
	return len(g.base.removed) > 0 || slices.ContainsFunc(configFiles(g.Set.Config, g.base.set.Config), g.differs) ||
		slices.ContainsFunc(g.Items, func(item *Item) bool {
			return !item.sameFiles() || g.inventory.SamplesEdited(item.Contract, item.oldContract()) || slices.ContainsFunc(item.OlderFiles, g.differs)
		})
}

// baseVersion returns the base's version of the item, or nil if there is none that parses.
func (g *Gate) baseVersion(item *Item) *history.Version {
	if item.old == nil {
		return nil
	}
	old, _ := item.old.schema()
	if old == nil {
		return nil
	}
	id := finding.Version{Source: finding.FromGit, Commit: g.base.Commit}
	return &history.Version{ID: id, Schema: old}
}

// differs reports whether a file is not as the base has it.
func (g *Gate) differs(file string) bool { return g.Set.Differs(g.base.set, file) }
