package check

import (
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/sample"
)

// golden is a file of samples with the version that wrote them.
type golden struct {
	contract.SampleFile
	messages []sample.Message
	// writer has no schema where the registry is needed for it, and no ID where it is the candidate.
	writer history.Version
	// fresh says that the file is new or edited.
	fresh bool
}

// sampleFiles lists the item's samples now and at the base.
func (g *Gate) sampleFiles(item *Item) (current, old []contract.SampleFile) {
	current, _, _ = g.Set.Samples(item.Contract) // trouble with them is reported when they are read
	if item.old != nil && g.base != nil {
		old, _, _ = g.base.set.Samples(item.old.Contract)
	}
	return current, old
}

// samplesEdited reports whether the change touches the item's samples or assertions.
func (g *Gate) samplesEdited(item *Item) bool {
	if item.old == nil {
		return true
	}
	current, old := g.sampleFiles(item)
	return !slices.EqualFunc(item.Settings.Assertions, item.old.Settings.Assertions, sameExpression) ||
		!slices.EqualFunc(item.Settings.Samples, item.old.Settings.Samples, func(a, b config.Samples) bool { return slices.Equal(a.Files, b.Files) }) ||
		!slices.EqualFunc(current, old, func(a, b contract.SampleFile) bool {
			return a.Path == b.Path && a.Refused == b.Refused && a.Writer == b.Writer && !g.differs(a.Path)
		})
}

// loadSamples reads a set's samples. One bad file hides no other.
func (a *audience) loadSamples(set *contract.Set, files []contract.SampleFile, fail func(error)) []golden {
	var loaded []golden
	for _, file := range files {
		one := golden{SampleFile: file}
		data, err := set.Tree.ReadFile(file.Path)
		if err == nil {
			one.messages, err = sample.Parse(file.Path, data, a.candidate)
		}
		if err == nil {
			err = a.tie(set, &one)
		}
		if err != nil {
			fail(err)
			continue
		}
		loaded = append(loaded, one)
	}
	return loaded
}

// tie finds the version that wrote a file: the one that its entry names, else the
// one in force when the file was last committed, else the candidate.
func (a *audience) tie(set *contract.Set, file *golden) error {
	g := a.gate
	committed, err := a.committedAs(set, file.Path)
	if file.fresh, file.writer = committed == "", (history.Version{Schema: a.candidate}); err != nil {
		return err
	}
	if named, err := g.reader(set, a.item, file.Writer); err != nil || named != nil {
		file.writer = named.Version
		return placed(err, file.Place, "the writer of "+file.Path)
	}
	if file.fresh {
		return nil
	}
	commit, err := g.lastEdit(committed)
	if err != nil {
		return err
	}
	if _, known := a.writers[commit]; !known {
		if a.writers[commit], err = g.contractAt(commit, a.item); err != nil {
			delete(a.writers, commit)
			return err
		}
	}
	if then := a.writers[commit]; then != nil {
		file.writer = history.Version{ID: finding.Version{Source: finding.FromGit, Commit: commit}, Schema: then}
	} else if a.before != nil {
		file.writer.Schema = a.before // the file was committed ahead of its contract
	}
	return nil
}

// committedAs returns the name under which the base, or else HEAD, holds the file's very content, or "".
func (a *audience) committedAs(set *contract.Set, file string) (string, error) {
	commit, err := a.gate.anchor()
	if err != nil || commit == "" {
		return "", err
	}
	tree, err := a.gate.Repository.Tree(commit)
	if err != nil {
		return "", err
	}
	return sameContentIn(tree, set.Tree.(git.Tree), file)
}

// sameContentIn finds a file of one tree in an earlier one, unedited but perhaps moved. It returns "" if it is not there.
func sameContentIn(before, after git.Tree, file string) (string, error) {
	id, err := after.BlobID(file)
	if err != nil {
		return "", err
	}
	then, absent := before.BlobID(file)
	if absent != nil {
		origins, err := git.Renames(before, after, []string{file})
		if file = origins[file]; err != nil || file == "" {
			return "", err
		}
		then, _ = before.BlobID(file) // it was listed a moment ago
	}
	if then != id {
		return "", nil
	}
	return file, nil
}

// lastEdit returns the commit that gave a file of the anchor its content. Moving it is no edit.
func (g *Gate) lastEdit(file string) (string, error) {
	log, err := g.anchorLog()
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
		if index == log.Len()-1 && g.options.History == FullHistory {
			return log.Hash(index), log.Cut()
		}
		if index == log.Len()-1 || changes[i].Old != "" {
			return log.Hash(index), nil
		}
		if file, err = movedFrom(log, index, file); err != nil || file == "" {
			return log.Hash(index), err
		}
		from = index + 1
	}
}

func movedFrom(log *git.History, index int, file string) (string, error) {
	after, err := log.Tree(index)
	if err != nil {
		return "", err
	}
	before, err := log.Tree(index + 1)
	if err != nil {
		return "", err
	}
	return sameContentIn(before, after, file)
}

// anchorLog is the first-parent chain of the anchor, which must exist.
func (g *Gate) anchorLog() (*git.History, error) {
	commit, err := g.anchor()
	if err != nil {
		return nil, err
	}
	return g.gitAt(commit).Log()
}
