package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/schemagate/schemagate/internal/audience"
	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/policy"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/resolve"
)

// Depth says how much git history counts.
type Depth string

// The depths. With none, no base is sought and every contract counts as touched.
const (
	FullHistory Depth = "full"
	BaseHistory Depth = "base"
	NoHistory   Depth = "none"
)

// Candidate says where the proposed contracts are read from.
type Candidate int

// The sources of candidates.
const (
	WorkTree Candidate = iota
	Staged
	Committed
)

// Options describe one run over a repository.
type Options struct {
	// Dir is the folder that the command runs in; Config and Paths are relative to it.
	Dir    string
	Getenv func(string) string
	Config string
	Env    string
	// Paths limit the run to some contracts and those that refer to them.
	Paths     []string
	Candidate Candidate
	Against   string
	History   Depth
	// All holds untouched contracts to the same standard as changed ones.
	All bool
	// Registry is nil in a git-only run. Server is nil where it may not be asked for verdicts.
	Registry registry.Source
	Server   *registry.Client
	// Snapshot names the file that Registry was read from, if any.
	Snapshot string
	// MakeLatest judges a reverted schema as the new version that it is about to become.
	MakeLatest bool
	FailOn     finding.Severity
	Now        time.Time
}

// Gate is a repository's contracts, opened for one run.
type Gate struct {
	// Repository is nil outside git, which only NoHistory allows.
	Repository *git.Repository
	// Root is the folder that every path is relative to.
	Root string
	Set  *contract.Set
	// Items holds one entry for each of the Set's contracts, in the same order.
	Items []*Item

	ctx     context.Context
	options Options
	catalog *contract.Catalog
	policy  *policy.Policy
	items   map[*contract.Contract]*Item
	// base is nil under NoHistory, and where it could not be read.
	base *baseline
	// live is nil without a registry, and once the registry has failed as a whole.
	live      *history.Registry
	configs   config.Loader
	archive   *history.Archive
	inventory *audience.Inventory

	mu       sync.Mutex
	failures []Failure
}

// Open reads the config, the contracts and their base. An error means that nothing
// can be checked; lesser trouble is kept for the Result. Close the Gate after use.
func Open(ctx context.Context, options Options) (*Gate, error) {
	options.History = cmp.Or(options.History, FullHistory)
	g := &Gate{ctx: ctx, options: options, catalog: &contract.Catalog{Library: resolve.NewLibrary(format.Engine)}}
	if err := g.open(); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func (g *Gate) open() error {
	tree, err := g.openCandidate()
	if err != nil {
		return err
	}
	cfg, environment, err := g.loadConfig(tree)
	if err != nil {
		return err
	}
	g.policy = policy.New(cfg, Rules(), g.options.Now)
	if err := joinFaults(g.policy.Faults()); err != nil {
		return err
	}
	declared := g.catalog.Open(tree, cfg, nil)
	declared.Environment = environment
	base := parallel.Start(func() (*baseline, error) { return g.findBase(declared) })
	defer base() //nolint:errcheck // on an early return it only keeps Close from overtaking the search
	if g.Set, err = g.catalog.Discover(tree, cfg, environment); err != nil {
		return err
	}
	if err := joinFaults(g.Set.Repeats(g.options.Registry != nil)); err != nil {
		return err
	}
	g.fail("", joinFaults(g.Set.Faults))
	g.archive = &history.Archive{Repository: g.Repository, Catalog: g.catalog, Set: g.Set, Configs: &g.configs, Fetch: g.fetchIfPossible, Anchor: g.anchor}
	g.connect()
	g.inventory = &audience.Inventory{
		Set: g.Set, Archive: g.archive, Live: g.live, Offline: g.options.Registry == nil, Environment: g.options.Env,
		All: g.options.All, InHook: g.options.Candidate == Staged, FullHistory: g.options.History == FullHistory,
	}
	g.listItems()
	g.fail("", g.loadBase(base()))
	return g.selectItems()
}

// Close releases the repository.
func (g *Gate) Close() {
	if g.Repository != nil {
		_ = g.Repository.Close() // it was only read
	}
}

func (g *Gate) openCandidate() (git.Tree, error) {
	repository, err := git.Open(g.ctx, g.options.Dir, g.options.Getenv)
	switch {
	case errors.Is(err, git.ErrNoRepository) && g.options.History == NoHistory && g.options.Candidate == WorkTree:
		if g.Root, err = realPath(g.options.Dir); err != nil {
			return nil, err
		}
		return git.Dir(g.Root)
	case errors.Is(err, git.ErrNoRepository):
		return nil, &git.Error{Message: err.Error(), Hint: "run it in a clone, or use `schemagate compare OLD NEW` on plain files"}
	case err != nil:
		return nil, err
	}
	g.Repository, g.Root = repository, repository.Root()
	switch g.options.Candidate {
	case Staged:
		return repository.Index()
	case Committed:
		head, err := repository.Head()
		if err != nil {
			return nil, err
		}
		return repository.Tree(head)
	}
	return repository.WorkTree()
}

// connect loads the latest versions in bulk. A registry that fails here fails
// once, and the run goes on with git alone.
func (g *Gate) connect() {
	if g.options.Registry == nil {
		return
	}
	var subjects []string
	for _, c := range g.Set.Contracts {
		subjects = append(subjects, c.Subject)
		for _, pin := range c.Settings.References {
			subjects = append(subjects, registry.Qualify(c.Subject, pin.Subject))
		}
	}
	slices.Sort(subjects)
	if err := g.options.Registry.Prefetch(g.ctx, slices.Compact(subjects)); err != nil {
		g.fail("", err)
		return
	}
	g.live = &history.Registry{Source: g.options.Registry, Library: g.catalog.Library}
}

// Live returns the reader of the registry's versions, or nil if no registry answers.
func (g *Gate) Live() *history.Registry { return g.live }

// Git returns a reader of the history that ends at a commit.
func (g *Gate) Git(commit string) *history.Git { return g.archive.Git(commit) }

func joinFaults(faults []*config.Error) error {
	errs := make([]error, len(faults))
	for i, fault := range faults {
		errs[i] = fault
	}
	return errors.Join(errs...)
}
