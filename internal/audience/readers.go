package audience

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/suggest"
)

// reader is a schema that the config names by file, version or ref.
type reader struct {
	// Schema is nil for a version in a run without a registry, and for a file with faults.
	history.Version
	faults []finding.Finding
	// graph is set for a file.
	graph *resolve.Graph
}

type readerKey struct {
	set    *contract.Set
	source config.Reader
}

// placed turns an absence into a fault of the config entry that names it.
func placed(err error, place finding.Place, who string) error {
	if absent, ok := errors.AsType[history.AbsentError](err); ok {
		return configError(place, "%s: %s", who, absent)
	}
	return err
}

// readerOf finds a consumer's reader as the change has it. It is nil if the entry names none.
func (a *audience) readerOf(consumer *config.Consumer) (*reader, error) {
	found, err := a.reader(a.Set, consumer.Reader)
	if err != nil {
		err = placed(err, consumer.Place, fmt.Sprintf("the reader of consumer %q", consumer.Name))
	}
	return found, err
}

// reader finds a schema once, however many entries name it. Files come from the set's tree.
// It returns nil where no source is given.
func (a *audience) reader(set *contract.Set, source config.Reader) (*reader, error) {
	if source == (config.Reader{}) {
		return nil, nil
	}
	if source.File == "" {
		set = nil
	}
	return a.readers.Get(readerKey{set, source}, func() (found *reader, err error) {
		switch found = new(reader); {
		case source.File != "":
			return a.readerFile(set, source.File)
		case source.Ref != "":
			found.Version, err = a.Archive.AtRef(a.ctx, source.Ref, a.Contract)
		case a.Live != nil:
			found.Version, err = a.Live.Numbered(a.ctx, a.Contract, source.Version)
		}
		return found, err
	})
}

func (a *audience) readerFile(set *contract.Set, file string) (found *reader, err error) {
	found, own := new(reader), *a.Contract
	if _, err := set.Tree.BlobID(file); errors.Is(err, fs.ErrNotExist) {
		files, _ := set.Tree.Files(".") // only for a suggestion
		return found, history.AbsentError(fmt.Sprintf("there is no file %s%s", file, suggest.DidYouMean(file, files)))
	}
	if format := schema.SyntaxOf(file).Type(); format != "" && format != schema.JSON {
		own.Type = format
	}
	if found.graph, err = set.Graph(&own, file, a.Archive.Fetch); err != nil {
		return found, err
	}
	if set != a.Set {
		if now, err := a.reader(a.Set, config.Reader{File: file}); err == nil && now.graph.Key == found.graph.Key {
			return now, nil
		}
	}
	library := a.Archive.Catalog.Library
	found.ID = finding.Version{Source: finding.FromFile, File: file}
	found.Schema, found.faults = library.Link(found.graph, own.Type, schema.LinkOptions{Lenient: true})
	// In a file of several types, the contract's own is the one that reads it.
	if found.Schema == nil || found.Schema.Name() != a.Candidate.Name() {
		if picked, _ := library.Link(found.graph, own.Type, schema.LinkOptions{Lenient: true, Record: a.Candidate.Name()}); picked != nil {
			found.Schema, found.faults = picked, nil
		}
	}
	return found, nil
}

// same reports whether two readers of one source read alike.
func (r *reader) same(other *reader) bool {
	return r == other || (r.graph == nil) == (other.graph == nil) && (r.Schema == nil && other.Schema == nil || schema.Same(r.Schema, other.Schema))
}
