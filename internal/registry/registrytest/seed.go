package registrytest

import (
	"cmp"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// The methods here change and read the registry directly: no request, no log, no checks.

// Seed appends a version for each schema, valid or not, and returns the last one.
func (s *Server) Seed(subject string, schemas ...registry.Schema) (last registry.Version) {
	for _, content := range schemas {
		last = s.SeedVersion(registry.Version{Schema: content, Subject: subject})
	}
	return last
}

// SeedVersion stores a version. A zero Version, ID or Time is chosen as the registry would.
func (s *Server) SeedVersion(v registry.Version) registry.Version {
	s.mu.Lock()
	defer s.mu.Unlock()
	subject := absolute(v.Subject)
	v.Type = cmp.Or(v.Type, schema.Avro)
	if text, err := s.store.reprint(v.Schema, nil, false); err == nil {
		v.Text = text
	}
	stored := s.store.add(subject, v.Schema, v.Version, v.ID)
	stored.deleted = v.Deleted
	if !v.Time.IsZero() {
		stored.time = v.Time
	}
	return stored.export()
}

// Versions returns what a subject holds, oldest first, soft-deleted versions too.
func (s *Server) Versions(subject string) (versions []registry.Version) {
	s.locked(func() {
		for _, stored := range s.store.subjects[absolute(subject)] {
			versions = append(versions, stored.export())
		}
	})
	return versions
}

// Subjects lists the subjects that hold any version, sorted.
func (s *Server) Subjects() (names []string) {
	s.locked(func() { names = slices.Clone(s.store.names()) })
	return names
}

func (e *entry) export() registry.Version {
	return registry.Version{
		Schema: e.Schema, Subject: e.subject, Version: e.number, ID: e.id, GUID: e.guid,
		Time: e.time.Truncate(time.Millisecond).UTC(), Deleted: e.deleted,
	}
}

// SoftDelete marks versions of a subject as deleted: those given, or else all.
func (s *Server) SoftDelete(subject string, numbers ...int) {
	s.locked(func() {
		for _, stored := range s.store.subjects[absolute(subject)] {
			stored.deleted = stored.deleted || len(numbers) == 0 || slices.Contains(numbers, stored.number)
		}
	})
}

// Configure replaces the record of a subject, of a context (":.staging:"), or with ""
// the global one. LevelFrom is ignored.
func (s *Server) Configure(subject string, settings registry.Settings) {
	s.locked(func() { s.store.configs[absolute(subject)] = configOf(settings) })
}

// SetLevel is Configure with only a level.
func (s *Server) SetLevel(subject string, level schema.Level) {
	s.Configure(subject, registry.Settings{Level: level})
}

// SetMode sets the mode of a subject, of a context, or with "" the global one.
func (s *Server) SetMode(subject, mode string) {
	s.locked(func() { s.store.modes[absolute(subject)] = mode })
}

// SetPageLimit caps every list at so many rows, as an operator can.
func (s *Server) SetPageLimit(rows int) { s.locked(func() { s.store.pageLimit = rows }) }

// SetCluster sets the Kafka cluster ID by which a Confluent server identifies itself.
func (s *Server) SetCluster(id string) { s.locked(func() { s.store.cluster = id }) }

// Wipe empties the registry, so that IDs start again at 1. Its identity stays.
func (s *Server) Wipe() {
	s.locked(func() {
		old := s.store
		s.store = newStore(old.flavour)
		s.store.cluster, s.store.pageLimit = old.cluster, old.pageLimit
	})
}
