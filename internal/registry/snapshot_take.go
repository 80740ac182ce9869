package registry

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/schemagate/schemagate/internal/parallel"
)

// unusedName stands for a subject that does not exist yet, to learn what it would inherit.
const unusedName = "schemagate-unused-subject-name"

// Take reads subjects with all their versions, and every subject that those refer to or
// stand for. With nil for subjects it reads the whole registry, as far as the credentials
// see it. Any failure fails the snapshot, so that none has a hole.
func Take(ctx context.Context, c *Client, subjects []string) (*Snapshot, error) {
	s := &Snapshot{home: c.home, file: snapshotFile{
		snapshotHeader: snapshotHeader{snapshotKind, snapshotFormat}, URL: c.URL(), Subjects: map[string]subjectRecord{},
	}}
	var err error
	if subjects == nil {
		if subjects, err = c.survey(ctx, s); err != nil {
			return nil, err
		}
	}
	for pending := s.uncovered(subjects); len(pending) > 0; pending = s.uncovered(s.mentioned()) {
		if err := c.takeSubjects(ctx, s, pending); err != nil {
			return nil, err
		}
	}
	if s.file.Identity, err = c.Identity(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// ListOthers adds the names of the subjects that a snapshot does not cover, and no content.
// It can then tell that any other subject is new. After an error the snapshot is as it was.
func (s *Snapshot) ListOthers(ctx context.Context, c *Client) error {
	var listed Snapshot
	subjects, err := c.survey(ctx, &listed)
	if err == nil {
		s.file.Contexts, s.file.Omitted = listed.file.Contexts, s.uncovered(subjects)
	}
	return err
}

// survey names every subject and alias, and records what each context gives a new subject.
func (c *Client) survey(ctx context.Context, s *Snapshot) ([]string, error) {
	subjects, err := c.listSubjects(ctx, flags("deleted"))
	if err != nil {
		return nil, err
	}
	contexts := []string{string(c.home)}
	if c.home == DefaultContext {
		if contexts, err = c.Contexts(ctx); err != nil {
			return nil, err
		}
	}
	s.file.Contexts = map[string]subjectRecord{}
	for _, context := range contexts {
		if s.file.Contexts[context], err = c.takeSettings(ctx, InContext(context, unusedName)); err != nil {
			return nil, err
		}
		aliases, err := c.listAliases(ctx, context)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, aliases...)
	}
	return subjects, nil
}

// listAliases names a context's aliases. The products that lack the listing have none.
func (c *Client) listAliases(ctx context.Context, context string) (aliases []string, err error) {
	query := flags("latestOnly", "aliases")
	query.Set("subjectPrefix", InContext(context, ""))
	rows, err := c.listPages(ctx, query, math.MaxInt32)
	if lacksRoute(err) || errors.Is(err, errUselessListing) {
		return nil, nil
	}
	for _, found := range rows {
		for _, alias := range found.Aliases {
			aliases = append(aliases, c.home.relative(alias))
		}
	}
	return aliases, err
}

func (s *Snapshot) uncovered(subjects []string) []string {
	names := map[string]bool{}
	for _, subject := range subjects {
		if _, covered := s.file.Subjects[s.home.canonical(subject)]; !covered {
			names[s.home.canonical(subject)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// mentioned lists the subjects that the snapshot refers to.
func (s *Snapshot) mentioned() (subjects []string) {
	for name, record := range s.file.Subjects {
		if record.Settings.Alias != "" {
			subjects = append(subjects, record.Settings.Alias)
		}
		for _, version := range record.Versions {
			for _, reference := range version.References {
				subjects = append(subjects, Qualify(name, reference.Subject))
			}
		}
	}
	return subjects
}

func (c *Client) takeSubjects(ctx context.Context, s *Snapshot, subjects []string) error {
	if err := c.Prefetch(ctx, subjects); err != nil {
		return err
	}
	advance := c.counter(len(subjects))
	records, err := parallel.MapOf(maxInFlight, subjects, func(subject string) (subjectRecord, error) {
		defer advance(1)
		record, err := c.takeSettings(ctx, subject)
		if err == nil {
			record.Versions, err = c.ownVersions(ctx, c.home.absolute(subject), record.Settings.Alias != "")
		}
		return record, err
	})
	for i, record := range records {
		s.file.Subjects[subjects[i]] = record
	}
	return err
}

func (c *Client) takeSettings(ctx context.Context, subject string) (record subjectRecord, err error) {
	if record.Settings, err = c.Settings(ctx, subject); err == nil {
		record.Mode, err = c.Mode(ctx, subject)
	}
	return record, err
}

// ownVersions are, for an alias, the versions that it hides.
func (c *Client) ownVersions(ctx context.Context, subject string, isAlias bool) ([]Version, error) {
	if !isAlias {
		return c.versionsOf(ctx, subject)
	}
	rows, err := c.listVersions(ctx, subject, math.MaxInt32, math.MaxInt32)
	var versions []Version
	for _, number := range slices.Sorted(maps.Keys(rows)) {
		versions = append(versions, *c.version(rows[number], rows[number].isDeleted()))
	}
	return versions, err
}
