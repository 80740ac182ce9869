package check

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/git"
)

// Uncommitted lists the schema and config files that the index or the work tree has otherwise than a Committed gate.
func (g *Gate) Uncommitted() ([]string, error) {
	work, err := g.Repository.WorkTree()
	if err != nil {
		return nil, err
	}
	index, err := g.Repository.Index()
	if err != nil {
		return nil, err
	}
	var edited []string
	for _, file := range g.filesThatCount(work) {
		for _, tree := range []git.Tree{work, index} {
			if editedSince(g.Set.Tree, tree, file) {
				edited = append(edited, file)
				break
			}
		}
	}
	return edited, nil
}

func (g *Gate) filesThatCount(work git.Tree) []string {
	files := []string{config.FileName}
	if name, inside := g.RepositoryPath(g.options.Config); inside && g.options.Config != "" {
		files[0] = name
	}
	files = append(files, configFiles(g.Set.Config)...)
	contracts := g.Set.Contracts
	// Discovery can fail only on a file that differs, and those of the commit are all listed.
	if now, err := g.catalog.Discover(work, g.Set.Config, g.Set.Environment); err == nil {
		contracts = slices.Concat(contracts, now.Contracts)
	}
	for _, c := range contracts {
		files = append(append(files, c.File), c.OlderFiles...)
	}
	g.readAll()
	for _, item := range g.Items {
		files = append(files, item.paths()...)
	}
	valid := map[string]bool{}
	for _, file := range files {
		if fs.ValidPath(file) {
			valid[file] = true
		}
	}
	return slices.Sorted(maps.Keys(valid))
}

// editedSince takes a file that cannot be read as edited, and one that git checked out with other line endings as not.
func editedSince(committed, other git.Tree, file string) bool {
	then, thenErr := committed.BlobID(file)
	now, nowErr := other.BlobID(file)
	if thenErr != nil || nowErr != nil {
		return !errors.Is(thenErr, fs.ErrNotExist) || !errors.Is(nowErr, fs.ErrNotExist)
	}
	if then == now {
		return false
	}
	before, thenErr := committed.ReadFile(file)
	after, nowErr := other.ReadFile(file)
	return thenErr != nil || nowErr != nil || !bytes.Equal(before, bytes.ReplaceAll(after, []byte("\r\n"), []byte("\n")))
}
