package history

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// At reads the contract as any commit has it. The schema is nil where the file is absent or invalid.
func (g *Git) At(commit string, c *contract.Contract) (*resolve.Graph, schema.Schema, error) {
	tree, err := g.tree(commit)
	if err != nil {
		return nil, nil, err
	}
	if _, err := tree.BlobID(c.File); errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	graph, linked, _, err := g.versionAt(tree, *c, nil)
	return graph, linked, err
}

// versionAt reads a contract's file from a tree. Without a schema, the findings say why.
func (g *Git) versionAt(tree git.Tree, c contract.Contract, likely func(string, schema.Need) ([]string, error)) (*resolve.Graph, schema.Schema, []finding.Finding, error) {
	cfg, err := g.configAt(tree)
	if err != nil {
		return nil, nil, nil, err
	}
	c.Settings.References = slices.Concat(contract.DeclaredPins(cfg, c.File), c.Settings.References)
	graph, err := g.catalog.Open(tree, cfg, likely).Graph(&c, c.File, g.fetch)
	if err != nil {
		return nil, nil, nil, err
	}
	options := c.LinkOptions()
	options.Lenient = true
	linked, faults := g.catalog.Library.Link(graph, c.Type, options)
	return graph, linked, faults, nil
}

// configAt gives an old commit's import roots and pins, on top of today's.
func (g *Git) configAt(tree git.Tree) (*config.Config, error) {
	if !fs.ValidPath(g.config.File) || g.config.File == "" {
		return g.config, nil
	}
	id, err := tree.BlobID(g.config.File)
	if errors.Is(err, fs.ErrNotExist) || err == nil && id == g.configID {
		return g.config, nil
	}
	if err != nil {
		return nil, err
	}
	return g.configs.Get(id, func() (*config.Config, error) {
		data, err := tree.ReadFile(g.config.File)
		if err != nil {
			return nil, err
		}
		then := *g.config
		if old, err := config.Parse(g.config.File, data); err == nil {
			then.ImportRoots = slices.Concat(old.ImportRoots, g.config.ImportRoots)
			then.Defaults, then.Contracts = old.Defaults, old.Contracts
		}
		return &then, nil
	})
}

// Before returns the tree before each of the last so many changes to a file, newest first, as far as they can be read.
func (g *Git) Before(file string, most int) []git.Tree {
	log, err := g.log()
	if err != nil {
		return nil
	}
	changes, _ := log.Changes(file)
	var trees []git.Tree
	for _, change := range changes[:min(len(changes), most)] {
		parent, err := g.repository.Parent(log.Hash(change.Index))
		if err != nil {
			break
		}
		tree, err := g.tree(parent)
		if err != nil {
			break
		}
		trees = append(trees, tree)
	}
	return trees
}

func (g *Git) tree(commit string) (git.Tree, error) {
	return g.trees.Get(commit, func() (git.Tree, error) { return g.repository.Tree(commit) })
}
