package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/schema"
)

// Archive answers for any commit of a repository, about today's contracts.
// Set its fields before the first call; it is then safe for concurrent use.
type Archive struct {
	// Repository is nil outside git.
	Repository *git.Repository
	Catalog    *contract.Catalog
	Set        *contract.Set
	Configs    *config.Loader
	Fetch      contract.Fetch
	// Anchor gives the commit whose history dates things, or "" where there is none.
	Anchor func() (string, error)

	histories  memo.Map[string, *Git]
	refs       memo.Map[string, string]
	sets       memo.Map[string, *contract.Set]
	oldConfigs memo.Map[string, *config.Config]
}

// AbsentError says that a version which was asked for by name does not exist.
type AbsentError string

func (e AbsentError) Error() string { return string(e) }

// Git returns the reader of the history that ends at a commit.
func (a *Archive) Git(commit string) *Git {
	shared, _ := a.histories.Get(commit, func() (*Git, error) { return NewGit(a.Repository, commit, a.Catalog, a.Set, a.Fetch), nil })
	return shared
}

// Resolve gives the commit of a tag, branch or commit.
func (a *Archive) Resolve(ctx context.Context, ref string) (string, error) {
	if a.Repository == nil {
		return "", AbsentError(fmt.Sprintf("the ref %s means nothing outside a git repository", ref))
	}
	commit, err := a.refs.Get(ref, func() (string, error) { return a.Repository.Resolve(ref) })
	if err != nil && !a.Repository.Shallow() && ctx.Err() == nil {
		return "", AbsentError(fmt.Sprintf("this clone has no tag, branch or commit %q; if it exists elsewhere, run `git fetch --tags`", ref))
	}
	return commit, err
}

// AtRef reads a contract from a tag, branch or commit.
func (a *Archive) AtRef(ctx context.Context, ref string, c *contract.Contract) (Version, error) {
	commit, err := a.Resolve(ctx, ref)
	if err != nil {
		return Version{}, err
	}
	version, err := a.AtCommit(commit, c)
	if err == nil && version.Schema == nil {
		err = AbsentError(fmt.Sprintf("%s has no valid contract of %s", ref, c.Name))
	}
	return version, err
}

// AtCommit reads a contract from a commit, whatever its file was called then. The schema is nil if absent or invalid.
func (a *Archive) AtCommit(commit string, c *contract.Contract) (Version, error) {
	version, then := Version{ID: finding.Version{Source: finding.FromGit, Commit: commit}}, *c
	tree, err := a.Git(commit).tree(commit)
	if err != nil {
		return version, err
	}
	if _, err := tree.BlobID(then.File); errors.Is(err, fs.ErrNotExist) {
		if then.File, err = a.formerFile(commit, tree, c); err != nil || then.File == "" {
			return version, err
		}
		then.Type = schema.SyntaxOf(then.File).Type()
	}
	_, version.Schema, err = a.Git(commit).At(commit, &then)
	return version, err
}

// formerFile finds the file that served the subject in an old tree, or else the one that was renamed.
func (a *Archive) formerFile(commit string, tree git.Tree, c *contract.Contract) (string, error) {
	set, err := a.sets.Get(commit, func() (*contract.Set, error) {
		cfg, err := a.Configs.LoadFirst(tree, config.FileName)
		if err != nil {
			cfg = a.Set.Config
		}
		return a.Catalog.Discover(tree, cfg, config.Environment{})
	})
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(set.Contracts, func(then *contract.Contract) bool { return then.Name == c.Name }); i >= 0 {
		return set.Contracts[i].File, nil
	}
	origins, err := git.Renames(tree, a.Set.Tree, []string{c.File})
	return origins[c.File], err
}
