package check

import (
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/schemagate/schemagate/internal/config"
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
	// configFault says why the base's own config could not be used.
	configFault error
	elsewhere   func() []environmentEdit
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
	g.base, g.inventory.Base, g.inventory.BaseConfigInvalid = base, base.set, base.configFault != nil
	parallel.Each(g.Items, func(item *Item) { item.Change = changeOf(item) })
	return nil
}

// discoverBase falls back on the candidate's config where the base's is broken, so that it can be mended.
func (g *Gate) discoverBase(base *baseline) error {
	cfg, err := g.Set.Config, error(nil)
	switch _, absent := g.Set.Tree.BlobID(cfg.File); {
	case cfg.File == "":
		cfg, err = g.configs.LoadFirst(base.tree, config.FileName)
	case fs.ValidPath(cfg.File) && absent == nil:
		cfg, err = g.configs.LoadFirst(base.tree, cfg.File, config.FileName)
	}
	if err == nil {
		environment, declared := cfg.Environments[g.options.Env]
		if !declared {
			environment = config.Environment{Context: g.Set.Environment.Context, SubjectPrefix: g.Set.Environment.SubjectPrefix}
		}
		base.set, err = g.catalog.Discover(base.tree, cfg, environment)
	}
	if fault := (*config.Error)(nil); errors.As(err, &fault) {
		base.configFault = fault
		base.set, err = g.catalog.Discover(base.tree, g.Set.Config, g.Set.Environment)
	}
	return err
}

// splitByRecord gives a guessed contract, whose file a config now picks several records from, one part for each.
func (g *Gate) splitByRecord(olds []*contract.Contract) []*contract.Contract {
	var split []*contract.Contract
	for _, old := range olds {
		now := g.Set.OfFile(old.File)
		if !old.Guessed || !slices.ContainsFunc(now, func(c *contract.Contract) bool { return c.Settings.Record != now[0].Settings.Record }) {
			split = append(split, old)
			continue
		}
		for _, c := range now {
			part := *old
			part.Name, part.Subject, part.Settings.Record, part.Settings.References = c.Name, c.Subject, c.Settings.Record, c.Settings.References
			split = append(split, &part)
		}
	}
	return split
}

// readAsDeclared applies a config that first says how to read a file to the base's version of it too.
func (g *Gate) readAsDeclared(olds []*contract.Contract) {
	for _, c := range olds {
		if now := g.Set.OfFile(c.File); len(now) > 0 && c.Guessed {
			c.Type = now[0].Type
			if c.Settings.Record == "" && c.Settings.References == nil {
				c.Settings.Record, c.Settings.References = now[0].Settings.Record, now[0].Settings.References
			}
		}
	}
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
	configs := []string{g.Set.Config.File, g.base.set.Config.File}
	for _, cfg := range []*config.Config{g.Set.Config, g.base.set.Config} {
		for _, consumer := range cfg.Consumers {
			configs = append(configs, consumer.Place.File, consumer.Reader.File)
		}
		for _, waiver := range cfg.Waivers {
			configs = append(configs, waiver.Place.File)
		}
	}
	return len(g.base.removed) > 0 || slices.ContainsFunc(slices.Compact(slices.Sorted(slices.Values(configs))), g.differs) ||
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
