package history

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// Git reads versions from the first-parent chain of one commit. The chain is
// walked once, when the first contract needs it. It is safe for concurrent use.
type Git struct {
	repository *git.Repository
	catalog    *contract.Catalog
	config     *config.Config
	// configID is the blob ID of today's config, or "".
	configID string
	fetch    contract.Fetch
	folders  []string
	log      func() (*git.History, error)

	configs memo.Map[string, *config.Config]
	rivals  rivalIndex
	commits memo.Map[string, git.Commit]
	trees   memo.Map[string, git.Tree]
	moves   moveIndex
}

// NewGit prepares to read the history that ends at a commit, for the contracts of a set.
func NewGit(repository *git.Repository, commit string, catalog *contract.Catalog, set *contract.Set, fetch contract.Fetch) *Git {
	folders := topFolders(set)
	// Every version asks for the config of its commit, which the walk can note on its way.
	walked := folders
	if fs.ValidPath(set.Config.File) {
		walked = append(slices.Clip(folders), set.Config.File)
	}
	g := &Git{
		repository: repository, catalog: catalog, config: set.Config, fetch: fetch, folders: folders,
		log: sync.OnceValues(func() (*git.History, error) { return repository.History(commit, walked) }),
	}
	if set.Tree != nil {
		g.configID, _ = set.Tree.BlobID(set.Config.File)
	}
	g.moves.all = sync.OnceValues(func() (*moves, error) { return g.findMoves(folders) })
	return g
}

// topFolders lists the folders at the root that hold contracts or what they import.
func topFolders(set *contract.Set) []string {
	folders := map[string]bool{}
	for _, c := range set.Contracts {
		top, _, _ := strings.Cut(path.Dir(c.File), "/")
		folders[top] = true
	}
	for _, root := range set.Config.ImportRoots {
		top, _, _ := strings.Cut(root, "/")
		folders[top] = true
	}
	if folders["."] {
		return []string{"."}
	}
	return slices.Sorted(maps.Keys(folders))
}

// Chain is what git holds of one contract.
type Chain struct {
	// Versions are oldest first.
	Versions []Version
	// Skipped are the versions that do not parse, newest first.
	Skipped []Skipped
	// Cut is the error of a shallow clone that ends before the contract's history does.
	Cut error
}

// Skipped is an old version that could not be used, with the first reason.
type Skipped struct {
	ID    finding.Version
	Fault finding.Finding
}

// Query says whose history is wanted.
type Query struct {
	// Contract is as the history's last commit has it, or else as the candidate does.
	Contract *contract.Contract
	// Graph is the newest that is known; it spares searching old commits for references. It may be nil.
	Graph *resolve.Graph
	// Record is the candidate's full name. It may be "".
	Record string
	// Since is a revision or a date before which versions do not count, or "".
	Since string
	// Limit is the most versions wanted; zero means all.
	Limit int
}

// Versions follows a contract back through edits, renames, deletions and changes to what it refers to.
func (g *Git) Versions(query Query) (Chain, error) {
	log, err := g.log()
	if err != nil {
		return Chain{}, err
	}
	w := walk{Git: g, log: log, query: query, file: query.Contract.File, watched: map[string]bool{}, likely: map[likelyKey][]string{}}
	if w.oldest, err = g.oldestIndex(log, query.Since); err != nil {
		return Chain{}, err
	}
	if query.Graph != nil {
		if err := w.learn(query.Graph); err != nil {
			return Chain{}, err
		}
	}
	// The newest version is the base's, which has been read.
	changes, _ := w.changesOf(w.file)
	if wanted := sort.Search(len(changes), func(i int) bool { return changes[i].Index > w.oldest }); wanted > 1 && query.Limit == 0 {
		defer g.repository.ReadAhead(changes[1:wanted])()
	}
	for more := true; more && err == nil; {
		more, err = w.step()
	}
	slices.Reverse(w.chain.Versions)
	return w.chain, err
}

// oldestIndex finds the commit that history_since names. Past the chain's end means no bound.
func (g *Git) oldestIndex(log *git.History, since string) (int, error) {
	if since == "" {
		return log.Len(), nil
	}
	moment, err := time.Parse(time.DateOnly, since)
	if err != nil {
		hash, err := g.repository.Resolve(since)
		if err != nil {
			return 0, g.unknownStart(since, err)
		}
		for i := range log.Len() {
			if log.Hash(i) == hash {
				return i, nil
			}
		}
		commit, err := g.repository.Commit(hash)
		if err != nil {
			return 0, err
		}
		moment = commit.Time
	}
	for i := range log.Len() {
		if !log.Time(i).After(moment) {
			return i, nil
		}
	}
	return log.Len(), nil
}

// unknownStart leads from git's error to the line of the config.
func (g *Git) unknownStart(since string, err error) error {
	place := g.config.HistoryStarts[since]
	switch _, fromGit := errors.AsType[*git.Error](err); {
	case !fromGit:
		return err
	case config.LooksLikeDate(since):
		return &config.Error{Place: place, Message: fmt.Sprintf("history_since: %q is no branch, tag or commit of this clone; %s", since, config.DateAdvice)}
	}
	return fmt.Errorf("%s: history_since: %w; if it is no revision, %s", place, err, config.DateAdvice)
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

func (g *Git) tree(commit string) (git.Tree, error) {
	return g.trees.Get(commit, func() (git.Tree, error) { return g.repository.Tree(commit) })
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
