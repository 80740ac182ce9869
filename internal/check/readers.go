package check

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/suggest"
)

// reader is a schema that the config names by file, version or ref.
type reader struct {
	source config.Reader
	// Schema is nil for a version in a run without a registry, and for a file with faults.
	history.Version
	identity schema.Digest
	faults   []finding.Finding
	// graph is set for a file.
	graph *resolve.Graph
}

type readerKey struct {
	set    *contract.Set
	item   *Item
	source config.Reader
}

// absentError says that the config names a schema that does not exist. The caller knows where it does.
type absentError string

func (e absentError) Error() string { return string(e) }

// placed turns an absence into a fault of the config entry that names it.
func placed(err error, place finding.Place, who string) error {
	if absent, ok := errors.AsType[absentError](err); ok {
		return configError(place, "%s: %s", who, absent)
	}
	return err
}

// describeSource names a reader in a sentence.
func describeSource(source config.Reader) string {
	switch {
	case source.Version != 0:
		return fmt.Sprintf("version %d", source.Version)
	case source.Ref != "":
		return "ref " + source.Ref
	}
	return source.File
}

// reader finds a schema once, however many entries name it. Files come from the set's tree.
// It returns nil where no source is given.
func (g *Gate) reader(set *contract.Set, item *Item, source config.Reader) (*reader, error) {
	if source == (config.Reader{}) {
		return nil, nil
	}
	if source.File == "" {
		set = nil
	}
	return g.inventory.readers.Get(readerKey{set, item, source}, func() (*reader, error) {
		found := &reader{source: source}
		var err error
		switch {
		case source.File != "":
			err = g.loadReaderFile(set, item, found)
		case source.Ref != "":
			found.Version, err = g.versionAtRef(item, source.Ref)
		case g.live != nil:
			found.Version, err = g.registryVersion(item, source.Version)
		}
		if found.Schema != nil && found.identity == (schema.Digest{}) {
			found.identity = found.Schema.Identity()
		}
		return found, err
	})
}

func (g *Gate) loadReaderFile(set *contract.Set, item *Item, found *reader) (err error) {
	file, own := found.source.File, *item.Contract
	if _, err := set.Tree.BlobID(file); errors.Is(err, fs.ErrNotExist) {
		files, _ := set.Tree.Files(".") // only for a suggestion
		return absentError(fmt.Sprintf("there is no file %s%s", file, suggest.DidYouMean(file, files)))
	}
	if format := schema.SyntaxOf(file).Type(); format != "" && format != schema.JSON {
		own.Type = format
	}
	if found.graph, err = set.Graph(&own, file, g.fetchIfPossible); err != nil {
		return err
	}
	if set != g.Set {
		if now, err := g.reader(g.Set, item, found.source); err == nil && now.graph.Key == found.graph.Key {
			*found = *now
			return nil
		}
	}
	found.ID = finding.Version{Source: finding.FromFile, File: file}
	found.Schema, found.faults = g.catalog.Library.Link(found.graph, own.Type, schema.LinkOptions{Lenient: true})
	// In a file of several types, the contract's own is the one that reads it.
	if candidate, _ := item.link(); candidate != nil && (found.Schema == nil || found.Schema.Name() != candidate.Name()) {
		if picked, _ := g.catalog.Library.Link(found.graph, own.Type, schema.LinkOptions{Lenient: true, Record: candidate.Name()}); picked != nil {
			found.Schema, found.faults = picked, nil
		}
	}
	return nil
}

func (g *Gate) registryVersion(item *Item, number int) (history.Version, error) {
	stored, err := g.live.Source.Versions(g.ctx, item.Subject)
	if err != nil {
		return history.Version{}, err
	}
	var numbers []string
	for i, version := range stored {
		if version.Version == number {
			return g.live.Link(g.ctx, &stored[i], item.LinkOptions())
		}
		numbers = append(numbers, strconv.Itoa(version.Version))
	}
	if len(numbers) == 0 {
		numbers = []string{"none"}
	}
	return history.Version{}, absentError(fmt.Sprintf("the registry has no version %d of %s; it has %s", number, item.Subject, finding.List(numbers)))
}

func (g *Gate) versionAtRef(item *Item, ref string) (history.Version, error) {
	if g.Repository == nil {
		return history.Version{}, absentError(fmt.Sprintf("the ref %s means nothing outside a git repository", ref))
	}
	commit, err := g.inventory.refs.Get(ref, func() (string, error) { return g.Repository.Resolve(ref) })
	switch {
	case err != nil && (g.Repository.Shallow() || g.ctx.Err() != nil):
		return history.Version{}, err
	case err != nil:
		return history.Version{}, absentError(fmt.Sprintf("this clone has no tag, branch or commit %q; if it exists elsewhere, run `git fetch --tags`", ref))
	}
	linked, err := g.contractAt(commit, item)
	if err == nil && linked == nil {
		err = absentError(fmt.Sprintf("%s has no valid contract of %s", ref, item.Name))
	}
	return history.Version{ID: finding.Version{Source: finding.FromGit, Commit: commit}, Schema: linked}, err
}

type setsByCommit struct {
	sets      memo.Map[string, *contract.Set]
	histories memo.Map[string, *history.Git]
}

// gitAt is Git, shared by all who ask for the same commit.
func (g *Gate) gitAt(commit string) *history.Git {
	if g.base != nil && g.base.Commit == commit {
		return g.base.history
	}
	shared, _ := g.inventory.atCommit.histories.Get(commit, func() (*history.Git, error) { return g.Git(commit), nil })
	return shared
}

// contractAt reads a contract from any commit, whatever its file was called then. It is nil if absent or invalid.
func (g *Gate) contractAt(commit string, item *Item) (schema.Schema, error) {
	then := *item.Contract
	tree, err := g.Repository.Tree(commit)
	if err != nil {
		return nil, err
	}
	if _, err := tree.BlobID(then.File); errors.Is(err, fs.ErrNotExist) {
		if then.File, err = g.formerFile(commit, tree, item); err != nil || then.File == "" {
			return nil, err
		}
		then.Type = schema.SyntaxOf(then.File).Type()
	}
	_, linked, err := g.gitAt(commit).At(commit, &then)
	return linked, err
}

// formerFile finds the file that served the subject in an old tree, or else the one that was renamed.
func (g *Gate) formerFile(commit string, tree git.Tree, item *Item) (string, error) {
	set, err := g.inventory.atCommit.sets.Get(commit, func() (*contract.Set, error) {
		cfg, err := g.loadFirst(tree, config.FileName)
		if err != nil {
			cfg = g.Set.Config
		}
		return g.catalog.Discover(tree, cfg, config.Environment{})
	})
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(set.Contracts, func(c *contract.Contract) bool { return c.Name == item.Name }); i >= 0 {
		return set.Contracts[i].File, nil
	}
	origins, err := git.Renames(tree, g.Set.Tree.(git.Tree), []string{item.File})
	return origins[item.File], err
}
