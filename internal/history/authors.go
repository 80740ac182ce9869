package history

import (
	"errors"
	"io/fs"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/schema"
)

// LastChange returns the commit that gave a file the content it has at the
// history's tip, or nil where a shallow clone cannot tell.
func (g *Git) LastChange(file string) (*evidence.Commit, error) {
	log, err := g.log()
	if err != nil {
		return nil, err
	}
	changes, err := log.Changes(file)
	if err != nil || len(changes) == 0 || changes[0].Index == log.Len()-1 && log.Cut() != nil {
		return nil, err
	}
	return g.Author(log.Hash(changes[0].Index), file)
}

// Author describes a commit. For a merge that brought the file in unchanged, it
// describes the commit of the merged branch that wrote it, as git log does.
func (g *Git) Author(hash, file string) (*evidence.Commit, error) {
	commit, err := g.commitAt(hash)
	if err == nil && len(commit.Parents) > 1 {
		commit, err = g.writerBehind(commit, file)
	}
	return &evidence.Commit{Hash: commit.Hash, Author: commit.Author, Email: commit.Email, Time: commit.Time, Title: commit.Title}, err
}

func (g *Git) writerBehind(merge git.Commit, file string) (git.Commit, error) {
	blob, err := g.blobAt(merge.Hash, file)
	commit := merge
	for i := 0; err == nil && i < len(commit.Parents); {
		var then string
		switch then, err = g.blobAt(commit.Parents[i], file); {
		case err != nil || then != blob:
			i++
		case i == 0 && commit.Hash == merge.Hash:
			return merge, nil // it changed what the file refers to, not the file
		default:
			commit, err = g.commitAt(commit.Parents[i])
			i = 0
		}
	}
	if err != nil && g.repository.Shallow() {
		return merge, nil
	}
	return commit, err
}

func (g *Git) commitAt(hash string) (git.Commit, error) {
	return g.commits.Get(hash, func() (git.Commit, error) { return g.repository.Commit(hash) })
}

// blobAt is "" for a file that the commit lacks.
func (g *Git) blobAt(commit, file string) (string, error) {
	tree, err := g.tree(commit)
	if err != nil {
		return "", err
	}
	id, err := tree.BlobID(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return id, err
}

// ChangedBy returns the first of a contract's files that a commit changed, or "".
// A commit at which a shallow clone ends seems to add everything, so that is an error.
func (g *Git) ChangedBy(commit string, c *contract.Contract) (string, error) {
	parent, err := g.repository.Parent(commit)
	if err != nil {
		return "", err
	}
	graph, _, err := g.At(commit, c)
	if graph == nil {
		return "", err
	}
	for _, file := range graph.Paths {
		now, err := g.blobAt(commit, file)
		if err != nil {
			return "", err
		}
		if then, err := g.blobAt(parent, file); err != nil || then != now {
			return file, err
		}
	}
	return "", nil
}

// Deleted lists the schema files that the history once had beside today's contracts, and has no more.
func (g *Git) Deleted() ([]string, error) {
	log, err := g.log()
	if err != nil {
		return nil, err
	}
	var deleted []string
	seen := map[string]bool{}
	for _, folder := range g.folders {
		changes, err := log.ChangesUnder(folder)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			if !seen[change.Path] && change.New == "" && schema.SyntaxOf(change.Path) != "" {
				deleted = append(deleted, change.Path)
			}
			seen[change.Path] = true
		}
	}
	return deleted, nil
}
