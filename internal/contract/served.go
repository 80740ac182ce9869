package contract

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/config"
)

// These answer for one file or subject of an old commit, where listing every contract would cost too much.

// Served lists the contracts of one file. A config that cannot name them gives none.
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

// DeclaredFiles lists the files that a config gives a subject, where it spells out both.
func DeclaredFiles(cfg *config.Config, name string) []string {
	var files []string
	for _, entry := range cfg.Contracts {
		if slices.Contains(subjectTemplates(entry.Settings), name) {
			files = append(files, entry.Files...)
		}
	}
	return slices.DeleteFunc(files, func(glob string) bool { return strings.ContainsAny(glob, "*?[{") || !fs.ValidPath(glob) })
}
