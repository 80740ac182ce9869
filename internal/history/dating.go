package history

import (
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/git"
)

// DeclaredSince returns when the committed config began to say something of a contract's lifecycle
// that it still says, or zero. With a date, an error says that a shallow clone may hide an earlier one.
func (a *Archive) DeclaredSince(c *contract.Contract, environment string, says func(config.Lifecycle) bool) (since time.Time, err error) {
	commit, err := a.Anchor()
	if _, outside := a.Set.Tree.BlobID(a.Set.Config.File); err != nil || commit == "" || outside != nil {
		return since, err
	}
	log, err := a.Git(commit).log()
	if err != nil {
		return since, err
	}
	changes, err := log.Changes(a.Set.Config.File)
	if err != nil {
		return since, err
	}
	for _, change := range changes {
		then, err := a.configWithID(change.New)
		switch {
		case err != nil:
			return time.Time{}, err
		case then == nil:
			continue // a config that did not parse withdrew nothing
		case !says(contract.DeclaredLifecycle(then, c, environment)):
			return since, nil
		}
		since = log.Time(change.Index)
	}
	return since, log.Cut()
}

// configWithID reads an old config. It is nil if that is invalid, and empty if there was none.
func (a *Archive) configWithID(blob string) (*config.Config, error) {
	return a.oldConfigs.Get(blob, func() (*config.Config, error) {
		if blob == "" {
			return &config.Config{}, nil
		}
		data, err := a.Repository.ReadBlob(blob)
		if err != nil {
			return nil, err
		}
		then, _ := config.Parse(a.Set.Config.File, data)
		return then, nil
	})
}

// CommittedAs returns the name under which the anchor holds the very content of a set's file, or "".
func (a *Archive) CommittedAs(set *contract.Set, file string) (string, error) {
	commit, err := a.Anchor()
	if err != nil || commit == "" {
		return "", err
	}
	tree, err := a.Git(commit).tree(commit)
	if err != nil {
		return "", err
	}
	return git.SameContentIn(tree, set.Tree, file)
}

// LastEdit returns the commit that gave a file of the anchor its content. Moving it is no edit.
// With exact, it is an error if a shallow clone may hide that commit.
func (a *Archive) LastEdit(file string, exact bool) (string, error) {
	commit, err := a.Anchor()
	if err != nil {
		return "", err
	}
	log, err := a.Git(commit).log()
	if err != nil {
		return "", err
	}
	for from := 0; ; {
		changes, err := log.Changes(file)
		i := slices.IndexFunc(changes, func(change git.Change) bool { return change.Index >= from })
		if err != nil || i < 0 {
			return log.Hash(from), err
		}
		index := changes[i].Index
		if index == log.Len()-1 && exact {
			return log.Hash(index), log.Cut()
		}
		if index == log.Len()-1 || changes[i].Old != "" {
			return log.Hash(index), nil
		}
		before, after, err := treesAround(log, index)
		if err != nil {
			return "", err
		}
		if file, err = git.SameContentIn(before, after, file); err != nil || file == "" {
			return log.Hash(index), err
		}
		from = index + 1
	}
}
