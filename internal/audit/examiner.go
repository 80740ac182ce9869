package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/format"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// claim is one line of evidence.
type claim struct {
	*evidence.Contract
	release *evidence.Release
}

// examiner tests claims against a registry.
type examiner struct {
	ctx        context.Context
	repository *git.Repository
	catalog    *contract.Catalog
	live       *history.Registry
}

func newExaminer(ctx context.Context, source registry.Source, repository *git.Repository) *examiner {
	library := resolve.NewLibrary(format.Engine)
	return &examiner{ctx: ctx, repository: repository, catalog: &contract.Catalog{Library: library}, live: &history.Registry{Source: source, Library: library}}
}

// holds returns a state failure if the registry contradicts the claim.
func (e *examiner) holds(c claim) error {
	return e.matches(c.Contract, fmt.Sprintf("%s was at commit %.7s", c.Path, c.release.Commit), func(options schema.LinkOptions) (schema.Schema, error) {
		commit, err := e.repository.Resolve(c.release.Commit)
		if err != nil && c.StoredSHA256 != "" && e.ctx.Err() == nil {
			return nil, nil // with nothing to show that only the printing differs, the digest decides
		} else if err != nil {
			return nil, err
		}
		log := history.NewGit(e.repository, commit, e.catalog, &contract.Set{Config: &config.Config{File: c.release.Config}}, e.live.Fetch(e.ctx))
		_, committed, err := log.At(commit, &contract.Contract{
			Subject: c.Qualified(), File: c.Path, Type: c.Type, Settings: config.Settings{Record: c.Record, Normalize: &options.Normalize},
		})
		return committed, err
	})
}

// matches compares a recorded version with the registry's. One that is soft-deleted still resolves, so it counts.
// The original is read only if the texts differ, since another release or product may print the same schema otherwise.
func (e *examiner) matches(c *evidence.Contract, origin string, original func(schema.LinkOptions) (schema.Schema, error)) error {
	stored, err := e.live.Source.Version(e.ctx, c.Qualified(), c.Version)
	switch {
	case registry.ClassOf(err) == registry.NotFound:
		return mismatch(c.Subject, "the registry has no version %d, which was ID %d", c.Version, c.ID)
	case err != nil:
		return err
	case stored.ID != c.ID:
		return mismatch(c.Subject, "version %d was ID %d, and is now ID %d", c.Version, c.ID, stored.ID)
	case !sameReferences(stored.References, c.References):
		return mismatch(c.Subject, "version %d (ID %d) now has other references", c.Version, c.ID)
	case stored.Type == c.Type && evidence.Digest([]byte(stored.Text)) == c.StoredSHA256:
		if c.GUID != "" && stored.GUID != "" && stored.GUID != c.GUID {
			return mismatch(c.Subject, "version %d (ID %d) had the GUID %s, and now has %s", c.Version, c.ID, c.GUID, stored.GUID)
		}
		return nil
	}
	options := schema.LinkOptions{Normalize: true}
	then, err := original(options)
	if err != nil {
		return err
	}
	now, err := e.live.Link(e.ctx, stored, options)
	if err == nil && !schema.Same(then, now.Schema) || registry.ClassOf(err) == registry.NotFound {
		return mismatch(c.Subject, "version %d (ID %d) is now another schema than %s", c.Version, c.ID, origin)
	}
	return err
}

func sameReferences(a, b []registry.Reference) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(reference registry.Reference) bool { return !slices.Contains(b, reference) })
}

// resolves asks for a version's ID as a consumer does, and requires the version's own text.
func resolves(ctx context.Context, client *registry.Client, subject string, number int) error {
	stored, err := client.Version(ctx, subject, number)
	if err != nil {
		return err
	}
	content, err := client.SchemaByID(ctx, client.Context(subject), stored.ID)
	switch {
	case registry.ClassOf(err) == registry.NotFound:
		return mismatch(stored.Subject, "version %d has ID %d, but the registry has no schema under that ID", number, stored.ID)
	case err == nil && content.Text != stored.Text:
		return mismatch(stored.Subject, "version %d has ID %d, but the registry gives another schema for that ID", number, stored.ID)
	}
	return err
}
