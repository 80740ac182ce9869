package check

import (
	"io/fs"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/git"
)

// maxEarlierConfigs bounds the search for a valid config behind a base whose own is broken.
const maxEarlierConfigs = 20

// standInForConfig lists the contracts of a base whose config is broken. That can be mended, but must not hide what the
// mending loosens: the last valid config stands in for it, and the candidate's only where history gives none.
func (g *Gate) standInForConfig(base *baseline) (err error) {
	for _, earlier := range g.Git(base.Commit).Before(base.configFault.Place.File, maxEarlierConfigs) {
		if base.set, err = g.discoverAs(g.Set, base.tree, earlier); err == nil {
			return nil
		}
	}
	base.configUnknown = true
	base.set, err = g.catalog.Discover(base.tree, g.Set.Config, g.Set.Environment)
	return err
}

// discoverAs lists a tree's contracts by the config of another, which is found and applied as the candidate's is.
func (g *Gate) discoverAs(candidate *contract.Set, tree, configured git.Tree) (*contract.Set, error) {
	cfg, err := candidate.Config, error(nil)
	switch _, absent := candidate.Tree.BlobID(cfg.File); {
	case cfg.File == "":
		cfg, err = g.configs.LoadFirst(configured, config.FileName)
	case fs.ValidPath(cfg.File) && absent == nil:
		cfg, err = g.configs.LoadFirst(configured, cfg.File, config.FileName)
	}
	if err != nil {
		return nil, err
	}
	environment, declared := cfg.Environments[g.options.Env]
	if !declared {
		environment = config.Environment{Context: candidate.Environment.Context, SubjectPrefix: candidate.Environment.SubjectPrefix}
	}
	return g.catalog.Discover(tree, cfg, environment)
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
