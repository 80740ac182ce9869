package report

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
)

// entry is one fact as people see it: a change to a shared type is one entry,
// however many subjects and directions it is found under.
type entry struct {
	// Finding is the first occurrence.
	finding.Finding
	fails       bool
	occurrences []occurrence
}

// occurrence is a finding under one subject. The subject is empty for a finding of the whole run.
type occurrence struct {
	*finding.Finding
	subject string
}

// entryKey holds what must agree for findings to be shown as one.
type entryKey struct {
	file, rule, message string
	line, column        int
	severity            finding.Severity
	dataSafe            bool
	waiver              finding.Waiver
}

func keyOf(f finding.Finding) entryKey {
	key := entryKey{
		file: f.File, rule: f.Rule, message: f.Message, line: f.Line, column: f.Column,
		severity: f.Severity, dataSafe: f.DataSafe,
	}
	if f.Line > 0 && f.Path != "" {
		// Each subject reaches a shared type by a path of its own, which a message may quote.
		// In the type's own subject, that path is the bare name.
		name := f.Path[strings.LastIndexByte(f.Path, '.')+1:]
		key.message = strings.ReplaceAll(strings.ReplaceAll(f.Message, strconv.Quote(f.Path), ""), strconv.Quote(name), "")
	}
	if f.Waiver != nil {
		key.waiver = *f.Waiver
	}
	return key
}

// entriesOf lists the result's findings in order of place.
func entriesOf(result *check.Result) []*entry {
	var entries []*entry
	known := map[entryKey]*entry{}
	add := func(subject check.Subject) {
		for i, f := range subject.Findings {
			if f.File == "" {
				f.Place = finding.Place{File: subject.File}
			}
			key := keyOf(f)
			if known[key] == nil {
				known[key] = &entry{Finding: f, fails: result.Fails(f)}
				entries = append(entries, known[key])
			}
			if f.Direction == finding.Forward && known[key].Direction == finding.Backward {
				known[key].Fix = f.Fix // widening would mend only the backward direction
			}
			known[key].occurrences = append(known[key].occurrences, occurrence{&subject.Findings[i], subject.Subject})
		}
	}
	add(check.Subject{Findings: result.Findings})
	for _, subject := range result.Subjects {
		add(subject)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return entries
}

// worstFirst orders entries for a report that may have to leave some out.
func worstFirst(entries []*entry) []*entry {
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(b.weight(), a.weight()) })
	return entries
}

func (e *entry) weight() int {
	if e.Waiver != nil {
		return 2*finding.Note.Rank() + 1 // between a warning and a note
	}
	return 2 * e.Severity.Rank()
}

// level picks one of a format's three words for how much the entry counts in this run.
func (e *entry) level(failing, warning, other string) string {
	switch {
	case e.fails:
		return failing
	case e.Waiver == nil && e.Severity == finding.Warning:
		return warning
	}
	return other
}

// anchor is the place for formats that demand a file and a line.
func anchor(place finding.Place) finding.Place {
	place.File = filepath.ToSlash(cmp.Or(place.File, config.FileName))
	place.Line = max(place.Line, 1)
	return place
}

// label is the word that stands before the message.
func (e *entry) label() string {
	if e.Waiver != nil {
		return "waived " + string(e.Severity)
	}
	return string(e.Severity)
}

// distinct collects one text of each occurrence, without blanks and repeats.
func (e *entry) distinct(text func(occurrence) string) []string {
	var texts []string
	seen := map[string]bool{"": true}
	for _, o := range e.occurrences {
		if t := text(o); !seen[t] {
			seen[t] = true
			texts = append(texts, t)
		}
	}
	return texts
}

func (e *entry) subjects() []string {
	return e.distinct(func(o occurrence) string { return o.subject })
}
