package history

import (
	"io/fs"
	"path"
	"slices"
	"sort"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// walk follows one contract from the newest commit (index 0) to the oldest.
type walk struct {
	*Git
	log    *git.History
	query  Query
	oldest int

	index int
	file  string
	// watched holds every file whose change may start a version.
	watched map[string]bool
	likely  map[likelyKey][]string
	changes memo.Map[string, []git.Change]
	chain   Chain
}

type likelyKey struct{ folder, need string }

// step reads the version in force at the walk's index, and moves to the commit before it began.
func (w *walk) step() (more bool, err error) {
	own, err := w.lastChange(w.file)
	if err != nil || w.index > w.oldest {
		return false, err
	}
	if own == nil {
		return w.followPredecessor()
	}
	if own.New == "" {
		w.index = own.Index + 1
		return true, nil
	}
	began, err := w.readVersion(own.Index)
	if err != nil || len(w.chain.Versions) == w.query.Limit && w.query.Limit > 0 {
		return false, err
	}
	w.index = began + 1
	if w.index == w.log.Len() {
		if w.index <= w.oldest {
			w.chain.Cut = w.log.Cut()
		}
		return false, nil
	}
	if began == own.Index && own.Old == "" {
		return true, w.followRename(began)
	}
	return true, nil
}

func (w *walk) changesOf(file string) ([]git.Change, error) {
	return w.changes.Get(file, func() ([]git.Change, error) { return w.log.Changes(file) })
}

// lastChange returns the newest change to a file at or before the walk's index.
func (w *walk) lastChange(file string) (*git.Change, error) {
	changes, err := w.changesOf(file)
	i := sort.Search(len(changes), func(i int) bool { return changes[i].Index >= w.index })
	if err != nil || i == len(changes) {
		return nil, err
	}
	return &changes[i], nil
}

func (w *walk) readVersion(ownChange int) (began int, err error) {
	tree, err := w.log.Tree(w.index)
	if err != nil {
		return 0, err
	}
	then := *w.query.Contract
	then.File = w.file
	graph, linked, faults, err := w.versionAt(tree, then, func(referrer string, need schema.Need) ([]string, error) {
		return w.likely[likelyKey{path.Dir(referrer), need.Name}], nil
	})
	if err != nil {
		return 0, err
	}
	if err := w.learn(graph); err != nil {
		return 0, err
	}
	began = ownChange
	for file := range w.watched {
		change, err := w.lastChange(file)
		if err != nil {
			return 0, err
		}
		if change != nil {
			began = min(began, change.Index)
		}
	}
	id := finding.Version{Source: finding.FromGit, Commit: w.log.Hash(began)}
	if linked == nil {
		w.chain.Skipped = append(w.chain.Skipped, Skipped{ID: id, Fault: faults[0]})
		return began, nil
	}
	version := Version{ID: id, Schema: linked, File: w.file, Time: w.log.Time(began)}
	// An edit that changed only the layout began no version.
	if last := len(w.chain.Versions) - 1; last >= 0 && w.chain.Versions[last].Schema.Identity() == linked.Identity() {
		w.chain.Versions[last] = version
	} else {
		w.chain.Versions = append(w.chain.Versions, version)
	}
	return began, nil
}

// learn notes where a version's references were found, and what could have supplied them instead.
func (w *walk) learn(graph *resolve.Graph) error {
	for _, file := range graph.Paths[1:] {
		w.watched[file] = true
	}
	isPinned := func(file *schema.File) bool { return file.Pin != nil }
	if graph.Root != nil && slices.ContainsFunc(graph.Root.Closure(), isPinned) && fs.ValidPath(w.config.File) {
		w.watched[w.config.File] = true
	}
	for _, choice := range graph.Choices {
		key := likelyKey{path.Dir(choice.Referrer), choice.Need.Name}
		rivals, err := w.rivalsOf(w.log, choice)
		if err != nil {
			return err
		}
		for _, file := range append(slices.Clone(rivals), choice.Path) {
			if w.watched[file] = true; !slices.Contains(w.likely[key], file) {
				w.likely[key] = append(w.likely[key], file)
			}
		}
	}
	return nil
}
