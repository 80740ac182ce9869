package check

import (
	"errors"
	"slices"
	"sync"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/history"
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
	configFault   *config.Error
	configUnknown bool
	elsewhere     func() []environmentEdit
}

// baseItem is one contract of the base.
type baseItem struct {
	*contract.Contract
	// graph is nil if the files could not be read, and schema also if they do not parse.
	graph    func() *resolve.Graph
	schema   func() schema.Schema
	selected bool
}

// findBase needs only the candidate's config, so it can run while the contracts are listed. It returns nil where no base is wanted.
func (g *Gate) findBase(declared *contract.Set) (*baseline, error) {
	if g.options.History == NoHistory {
		return nil, nil
	}
	found, err := g.Repository.FindBase(g.options.Against)
	if err != nil {
		return nil, err
	}
	return g.openBase(found, declared)
}

func (g *Gate) openBase(found git.Base, declared *contract.Set) (*baseline, error) {
	tree, err := g.Repository.Tree(found.Commit)
	if err != nil {
		return nil, err
	}
	base := &baseline{Base: found, tree: tree, elsewhere: sync.OnceValue(g.editsElsewhere)}
	base.set, err = g.discoverAs(declared, tree, tree)
	if fault, broken := errors.AsType[*config.Error](err); broken {
		base.configFault, err = fault, nil
	}
	return base, err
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
	if base, err = g.openBase(found, g.Set); err != nil {
		return err
	}
	return g.useBase(base)
}

func (g *Gate) forgetBase() {
	g.base, g.inventory.Base = nil, nil
	for _, item := range g.Items {
		item.old, item.moved = nil, nil
	}
}

func (g *Gate) useBase(base *baseline) (err error) {
	if base.configFault != nil {
		if err := g.standInForConfig(base); err != nil {
			return err
		}
	}
	contracts := g.splitByRecord(base.set.Contracts)
	g.readAsDeclared(contracts)
	olds := make([]*baseItem, len(contracts))
	for i, c := range contracts {
		olds[i] = g.newBaseItem(base, c)
	}
	if base.removed, err = g.pair(base, olds); err != nil {
		g.forgetBase()
		return err
	}
	g.base, g.inventory.Base, g.inventory.BaseConfigUnknown = base, base.set, base.configUnknown
	return nil
}

// newBaseItem reads nothing until it is asked.
func (g *Gate) newBaseItem(base *baseline, c *contract.Contract) *baseItem {
	old := &baseItem{Contract: c}
	old.graph = sync.OnceValue(func() *resolve.Graph {
		graph, err := base.set.Graph(old.Contract, old.File, g.fetchIfPossible)
		g.fail(old.Subject, err)
		return graph
	})
	old.schema = sync.OnceValue(func() schema.Schema {
		if old.graph() == nil {
			return nil
		}
		options := old.LinkOptions()
		options.Lenient = true
		linked, _ := g.catalog.Library.Link(old.graph(), old.Type, options)
		return linked
	})
	return old
}

// hasFiles reports whether a graph, which may be nil, is byte for byte the base's.
func (b *baseItem) hasFiles(graph *resolve.Graph) bool {
	return graph != nil && b != nil && b.graph() != nil && b.graph().Key == graph.Key
}

func (i *Item) sameFiles() bool {
	return i.old.hasFiles(i.Graph()) && i.Settings.Record == i.old.Settings.Record
}

// changeOf says how the item differs from the base. Without one, every item counts as changed.
func (g *Gate) changeOf(item *Item) Change {
	switch {
	case g.base == nil:
		return Changed
	case item.old == nil:
		return New
	case item.sameFiles():
		return Unchanged
	}
	if candidate, _ := item.link(); schema.Same(candidate, item.old.schema()) {
		return Unchanged
	}
	return Changed
}

// plainlyEdited reports what shows without parsing: that the item's own file is not the base's.
func (g *Gate) plainlyEdited(item *Item) bool {
	return item.old == nil || item.old.File != item.File || g.differs(item.File)
}

// edited reports whether any schema or config file differs from the base's.
func (g *Gate) edited() bool {
	if len(g.base.removed) > 0 || slices.ContainsFunc(g.Items, g.plainlyEdited) || slices.ContainsFunc(configFiles(g.Set.Config, g.base.set.Config), g.differs) {
		return true
	}
	g.readAll()
	return slices.ContainsFunc(g.Items, func(item *Item) bool {
		return !item.sameFiles() || g.inventory.SamplesEdited(item.Contract, item.oldContract()) || slices.ContainsFunc(item.OlderFiles, g.differs)
	})
}

// baseVersion returns the base's version of the item, or nil if there is none that parses.
func (g *Gate) baseVersion(item *Item) *history.Version {
	if item.old == nil || item.old.schema() == nil {
		return nil
	}
	id := finding.Version{Source: finding.FromGit, Commit: g.base.Commit}
	return &history.Version{ID: id, Schema: item.old.schema()}
}

// differs reports whether a file is not as the base has it.
func (g *Gate) differs(file string) bool { return g.Set.Differs(g.base.set, file) }
