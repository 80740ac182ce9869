package history

import (
	"slices"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/schema"
)

// moveIndex finds where a file was before it appeared. Renames are worked out once
// for each commit, since a reorganisation moves every contract in the same one.
type moveIndex struct {
	all     func() (*moves, error)
	origins memo.Map[int, map[string]string]
	served  memo.Map[servedKey, []*contract.Contract]
	sets    memo.Map[int, *contract.Set]
}

// moves holds the schema files that commits added and deleted.
type moves struct {
	// addedAt holds each commit's files by name.
	addedAt map[int][]string
	// deleted is newest first.
	deleted []git.Change
}

func (g *Git) findMoves(folders []string) (*moves, error) {
	log, err := g.log()
	if err != nil {
		return nil, err
	}
	found := &moves{addedAt: map[int][]string{}}
	for _, folder := range folders {
		changes, err := log.AddedOrDeletedUnder(folder)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			switch {
			case schema.SyntaxOf(change.Path) == "":
			case change.Old == "":
				found.addedAt[change.Index] = append(found.addedAt[change.Index], change.Path)
			default:
				found.deleted = append(found.deleted, change)
			}
		}
	}
	for _, files := range found.addedAt {
		slices.Sort(files)
	}
	slices.SortStableFunc(found.deleted, func(a, b git.Change) int { return a.Index - b.Index })
	return found, nil
}

// followRename moves the walk to the file's earlier name, if the commit that added it was a rename.
func (w *walk) followRename(added int) error {
	all, err := w.moves.all()
	if err != nil {
		return err
	}
	var origins map[string]string
	files := all.addedAt[added]
	if _, inFolders := slices.BinarySearch(files, w.file); inFolders {
		origins, err = w.moves.origins.Get(added, func() (map[string]string, error) { return w.renames(added, files) })
	} else {
		origins, err = w.renames(added, []string{w.file}) // an earlier rename led out of today's folders
	}
	if origin := origins[w.file]; origin != "" {
		w.file = origin
	}
	return err
}

func (w *walk) renames(commit int, added []string) (map[string]string, error) {
	before, after, err := treesAround(w.log, commit)
	if err != nil {
		return nil, err
	}
	return git.Renames(before, after, added)
}

// treesAround returns the trees before and after the commit at an index of the history.
func treesAround(log *git.History, index int) (before, after git.Tree, err error) {
	if after, err = log.Tree(index); err != nil {
		return nil, nil, err
	}
	before, err = log.Tree(index + 1)
	return before, after, err
}
