package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// inGit fetches the schema from the registry, and seeks its content in the history of the commit that is checked out.
func (t Tracer) inGit(ctx context.Context, query Query) ([]Match, error) {
	options := t.Gate
	options.Candidate, options.History, options.Registry = check.Committed, check.NoHistory, t.Client
	gate, err := check.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer gate.Close()
	if gate.Live() == nil {
		return nil, &gate.Failures()[0]
	}
	head, err := gate.Repository.Head()
	if err != nil {
		return nil, err
	}
	query.Context = cmp.Or(query.Context, t.Client.Context(contract.InEnvironment("", gate.Set.Environment)))
	versions, err := t.versionsOf(ctx, query)
	if registry.ClassOf(err) == registry.NotFound || errors.Is(err, registry.ErrUnsupported) {
		return nil, mismatch("", "cannot trace %s: %v", query, err)
	}
	if err != nil {
		return nil, err
	}
	s := search{ctx: ctx, gate: gate, log: gate.Git(head), client: t.Client}
	// A file's own subjects come first; the others are for a subject that was renamed, or a file that is gone.
	for _, candidates := range []func(*registry.Version) ([]*lineage, error){s.ofSubject, s.ofFormat} {
		if matches, err := s.matchAll(versions, candidates); len(matches) > 0 || err != nil {
			return matches, err
		}
	}
	failure := mismatch("", "%s is version %d of %s, and no commit on this branch has its content", query, versions[0].Version, versions[0].Subject)
	failure.Hint = "it may come from another repository or branch, or from a producer with auto.register.schemas"
	return nil, failure
}

func (t Tracer) versionsOf(ctx context.Context, query Query) ([]*registry.Version, error) {
	holders, err := t.holdersOf(ctx, query)
	if err != nil {
		return nil, err
	}
	var versions []*registry.Version
	for _, holder := range holders {
		version, err := t.Client.Version(ctx, holder.Subject, holder.Version)
		if err != nil {
			return nil, err
		}
		versions = append(versions, version)
	}
	if len(versions) == 0 {
		return nil, &registry.Error{Class: registry.NotFound, Message: "no subject has it"}
	}
	return versions, nil
}

func (t Tracer) holdersOf(ctx context.Context, query Query) ([]registry.SubjectVersion, error) {
	if query.Subject != "" {
		_, name := registry.SplitContext(query.Subject)
		return []registry.SubjectVersion{{Subject: ":" + query.Context + ":" + name, Version: query.Version}}, nil
	}
	if query.GUID == "" {
		return t.Client.VersionsByID(ctx, query.Context, query.ID)
	}
	ids, err := t.Client.IDsByGUID(ctx, query.GUID)
	if err != nil {
		return nil, err
	}
	var holders []registry.SubjectVersion
	for _, id := range ids {
		more, err := t.Client.VersionsByID(ctx, id.Context, id.ID)
		if err != nil {
			return nil, err
		}
		holders = append(holders, more...)
	}
	return holders, nil
}

// search looks for stored versions in one history.
type search struct {
	ctx    context.Context
	gate   *check.Gate
	log    *history.Git
	client *registry.Client
	// all is every file's lineage, once that was needed.
	all []*lineage
}

func (s *search) ofSubject(stored *registry.Version) ([]*lineage, error) {
	_, wanted := registry.SplitContext(stored.Subject)
	var lines []*lineage
	for _, item := range s.gate.Items {
		if _, name := registry.SplitContext(item.Subject); name == wanted {
			lines = append(lines, lineageOf(s.ctx, s.gate, s.log, item.Contract, item.Graph()))
		}
	}
	return lines, nil
}

func (s *search) ofFormat(stored *registry.Version) ([]*lineage, error) {
	if s.all == nil {
		deleted, err := s.log.Deleted()
		if err != nil {
			return nil, err
		}
		for _, item := range s.gate.Items {
			s.all = append(s.all, lineageOf(s.ctx, s.gate, s.log, item.Contract, item.Graph()))
		}
		for _, file := range deleted {
			gone := &contract.Contract{Subject: stored.Subject, File: file, Type: schema.SyntaxOf(file).Type()}
			s.all = append(s.all, lineageOf(s.ctx, s.gate, s.log, gone, nil))
		}
	}
	return slices.DeleteFunc(slices.Clone(s.all), func(line *lineage) bool { return line.contract.Type != stored.Type }), nil
}

func (s *search) matchAll(versions []*registry.Version, candidates func(*registry.Version) ([]*lineage, error)) (matches []Match, err error) {
	for _, stored := range versions {
		lines, err := candidates(stored)
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			origin, err := line.origin(stored)
			if err != nil {
				return nil, err
			}
			if origin == nil {
				continue
			}
			match, err := s.describe(stored, line, origin)
			if err != nil {
				return nil, err
			}
			matches = append(matches, match)
			break
		}
	}
	return matches, nil
}

func (s *search) describe(stored *registry.Version, line *lineage, origin *history.Version) (Match, error) {
	m := Match{
		Registry: s.client.URL(), Context: s.client.Context(stored.Subject), Subject: stored.Subject, Version: stored.Version, ID: stored.ID, GUID: stored.GUID, File: origin.File,
	}
	then := *line.contract
	then.File = origin.File
	changed, err := s.log.ChangedBy(origin.ID.Commit, &then)
	if err != nil {
		return m, err
	}
	if changed != m.File {
		m.ChangedFile = changed
	}
	m.Commit, err = s.log.Author(origin.ID.Commit, cmp.Or(changed, m.File))
	return m, err
}
