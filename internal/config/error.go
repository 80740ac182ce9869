package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/finding"
)

// Error is one fault in a configuration file. Load and Parse return all of them
// at once, joined as by errors.Join.
type Error struct {
	Place   finding.Place
	Message string
}

func (e *Error) Error() string { return e.Place.String() + ": " + e.Message }

// faults collects the errors of a config and of the files that it includes.
type faults map[Error]bool

func (f faults) add(place finding.Place, format string, args ...any) {
	place.SourceLine = "" // it may hold a credential
	f[Error{Place: place, Message: fmt.Sprintf(format, args...)}] = true
}

// join orders the faults by file, with the config first, and then by position.
func (f faults) join(config string) error {
	sorted := make([]*Error, 0, len(f))
	for fault := range f {
		sorted = append(sorted, &fault)
	}
	file := func(e *Error) string {
		if e.Place.File == config {
			return ""
		}
		return e.Place.File
	}
	slices.SortFunc(sorted, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(file(a), file(b)), a.Place.Line-b.Place.Line,
			a.Place.Column-b.Place.Column, cmp.Compare(a.Message, b.Message))
	})
	errs := make([]error, len(sorted))
	for i, fault := range sorted {
		errs[i] = fault
	}
	return errors.Join(errs...)
}
