package contract

import (
	"errors"

	"github.com/schemagate/schemagate/internal/config"
)

// Served lists the contracts of one file of an old commit, where listing all would cost too much.
// A config that cannot name them gives none.
func (s *Set) Served(file string) ([]*Contract, error) {
	var entries []config.Entry
	for _, entry := range s.Config.Contracts {
		if matchesAny(entry.Files, file) {
			entries = append(entries, entry)
		}
	}
	var served []*Contract
	for _, unnamed := range s.settle(file, entries) {
		named, err := s.name(unnamed)
		if _, faulty := errors.AsType[*config.Error](err); err != nil && !faulty {
			return nil, err
		}
		served = append(served, named...)
	}
	return served, nil
}
