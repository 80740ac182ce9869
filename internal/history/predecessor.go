package history

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/schema"
)

// A subject's data outlives the file that described it, so where a file's history
// ends, that of the file which had the subject before takes over.

// servedKey is a file at an index of the history.
type servedKey struct {
	index int
	file  string
}

// followPredecessor moves the walk to the file that last had the contract's subject.
func (w *walk) followPredecessor() (found bool, err error) {
	if versioned := w.query.Contract.Settings.Versioned; versioned != nil && *versioned || w.index >= w.log.Len() {
		return false, nil
	}
	candidates, err := w.predecessors()
	if err != nil {
		return false, err
	}
	for _, candidate := range candidates {
		if found, err := w.takeOver(candidate); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// predecessors lists where the subject may have been: in the files that the config
// then named for it, and in those deleted by the time that this one came.
func (w *walk) predecessors() ([]servedKey, error) {
	own := w.query.Contract
	var candidates []servedKey
	if !own.Guessed {
		set, err := w.setAt(w.index)
		if err != nil {
			return nil, err
		}
		for _, file := range contract.DeclaredFiles(set.Config, own.Name) {
			candidates = append(candidates, servedKey{w.index, file})
		}
	}
	all, err := w.moves.all()
	if err != nil {
		return nil, err
	}
	for _, deletion := range all.deleted {
		if deletion.Index+1 >= w.index && schema.SyntaxOf(deletion.Path).Type() == own.Type && (!own.Guessed || contract.Stem(deletion.Path) == own.Name) {
			candidates = append(candidates, servedKey{deletion.Index + 1, deletion.Path})
		}
	}
	return slices.DeleteFunc(candidates, func(candidate servedKey) bool { return candidate.file == w.file }), nil
}

// takeOver continues with a file if it had the subject. Guessed subjects repeat, so their record must agree too.
func (w *walk) takeOver(at servedKey) (bool, error) {
	own := w.query.Contract
	served, err := w.servedBy(at)
	i := slices.IndexFunc(served, func(then *contract.Contract) bool { return then.Name == own.Name && then.Type == own.Type })
	if err != nil || i < 0 {
		return false, err
	}
	then := *own
	then.File, then.Settings.Record = at.file, served[i].Settings.Record
	if own.Guessed || served[i].Guessed {
		tree, err := w.log.Tree(at.index)
		if err != nil {
			return false, err
		}
		_, linked, _, err := w.versionAt(tree, then, nil)
		if linked == nil || w.query.Record == "" || linked.Name() != w.query.Record {
			return false, err
		}
	}
	w.file, w.index, w.query.Contract = at.file, at.index, &then
	return true, nil
}

func (w *walk) servedBy(at servedKey) ([]*contract.Contract, error) {
	return w.moves.served.Get(at, func() ([]*contract.Contract, error) {
		set, err := w.setAt(at.index)
		if err != nil {
			return nil, err
		}
		if _, err := set.Tree.BlobID(at.file); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return set.Served(at.file)
	})
}

// setAt is shared, since one commit may delete thousands of files whose references need the same search.
func (w *walk) setAt(index int) (*contract.Set, error) {
	return w.moves.sets.Get(index, func() (*contract.Set, error) {
		tree, err := w.log.Tree(index)
		if err != nil {
			return nil, err
		}
		cfg, err := w.configAt(tree)
		if err != nil {
			return nil, err
		}
		return w.catalog.Open(tree, cfg, nil), nil
	})
}
