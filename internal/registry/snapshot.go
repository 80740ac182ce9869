package registry

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// Snapshot is a registry's state at one time, read without a network. It answers only
// for the subjects that it covers: about any other, the error has class NotCovered. A
// complete one covers its contexts whole, and gives an absent subject their settings.
type Snapshot struct {
	file snapshotFile
	home home
}

var _ Source = (*Snapshot)(nil)

// URL is that of the registry from which the snapshot was taken.
func (s *Snapshot) URL() string { return s.file.URL }

// Covered lists, sorted, the subjects that were read, absent ones and aliases too.
func (s *Snapshot) Covered() []string { return slices.Sorted(maps.Keys(s.file.Subjects)) }

// All returns every version in the snapshot once, by subject and then number.
func (s *Snapshot) All() []Version {
	var all []Version
	for _, name := range s.Covered() {
		all = append(all, s.file.Subjects[name].Versions...)
	}
	return all
}

// record returns what is known of a subject, without following an alias.
func (s *Snapshot) record(subject string) (subjectRecord, error) {
	if record, found := s.file.Subjects[s.home.canonical(subject)]; found {
		return record, nil
	}
	context, _ := SplitContext(s.home.absolute(subject))
	if defaults, found := s.file.Contexts[context]; found && !slices.Contains(s.file.Omitted, s.home.canonical(subject)) {
		return defaults, nil
	}
	return subjectRecord{}, &Error{
		Class: NotCovered, Message: fmt.Sprintf("the snapshot does not cover subject %q, so it cannot tell what the registry holds", subject),
		Hint: "take a snapshot that includes it, or one of the whole registry",
	}
}

// Prefetch implements Source; there is nothing to fetch.
func (s *Snapshot) Prefetch(context.Context, []string) error { return nil }

// Versions implements Source.
func (s *Snapshot) Versions(_ context.Context, subject string) ([]Version, error) {
	record, err := s.record(subject)
	if alias := record.Settings.Alias; alias != "" {
		record, err = s.record(alias)
	}
	return record.Versions, err
}

// Latest implements Source.
func (s *Snapshot) Latest(ctx context.Context, subject string) (*Version, error) {
	versions, err := s.Versions(ctx, subject)
	for i, version := range slices.Backward(versions) {
		if !version.Deleted {
			return &versions[i], nil
		}
	}
	return nil, err
}

// Version implements Source.
func (s *Snapshot) Version(ctx context.Context, subject string, number int) (*Version, error) {
	own, _ := s.record(subject) // Versions reports the same error
	seen, err := s.Versions(ctx, subject)
	if err != nil {
		return nil, err
	}
	for _, versions := range [][]Version{own.Versions, seen} {
		if at := slices.IndexFunc(versions, func(v Version) bool { return v.Version == number }); at >= 0 {
			return &versions[at], nil
		}
	}
	return nil, missingVersion(subject, number)
}

// Settings implements Source.
func (s *Snapshot) Settings(_ context.Context, subject string) (Settings, error) {
	record, err := s.record(subject)
	return record.Settings, err
}

// Mode implements Source.
func (s *Snapshot) Mode(_ context.Context, subject string) (string, error) {
	record, err := s.record(subject)
	return record.Mode, err
}

// Subjects implements Source. A partial snapshot lists only those that it covers.
func (s *Snapshot) Subjects(context.Context) ([]string, error) {
	return slices.DeleteFunc(s.Covered(), func(name string) bool {
		return !slices.ContainsFunc(s.file.Subjects[name].Versions, func(v Version) bool { return !v.Deleted })
	}), nil
}
