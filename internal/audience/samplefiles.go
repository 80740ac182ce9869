package audience

import (
	"github.com/schemagate/schemagate/internal/contract"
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

// loadSamples reads a set's samples. One bad file hides no other.
func (a *audience) loadSamples(set *contract.Set, files []contract.SampleFile, fail func(error)) []golden {
	var loaded []golden
	for _, file := range files {
		one := golden{SampleFile: file}
		data, err := set.Tree.ReadFile(file.Path)
		if err == nil {
			one.messages, err = sample.Parse(file.Path, data, a.Candidate)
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
	committed, err := a.Archive.CommittedAs(set, file.Path)
	if file.fresh, file.writer = committed == "", (history.Version{Schema: a.Candidate}); err != nil {
		return err
	}
	if named, err := a.reader(set, file.Writer); err != nil || named != nil {
		file.writer = named.Version
		return placed(err, file.Place, "the writer of "+file.Path)
	}
	if file.fresh {
		return nil
	}
	commit, err := a.Archive.LastEdit(committed, a.FullHistory)
	if err != nil {
		return err
	}
	then, err := a.writers.Get(commit, func() (history.Version, error) { return a.Archive.AtCommit(commit, a.Contract) })
	if err != nil {
		return err
	}
	if then.Schema != nil {
		file.writer = then
	} else if a.before != nil {
		file.writer.Schema = a.before // the file was committed ahead of its contract
	}
	return nil
}
