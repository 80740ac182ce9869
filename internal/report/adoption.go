package report

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/adopt"
)

// Adoption renders the result of init or pull as text.
func Adoption(out *bytes.Buffer, result *adopt.Result) {
	for _, line := range adoptionLines(result) {
		fmt.Fprintln(out, Plain(line))
	}
}

func adoptionLines(result *adopt.Result) []string {
	const mostPerKind = 20
	headings := map[adopt.NoteKind]string{
		adopt.NotCarried: "Not carried over", adopt.Unread: "Could not be read", adopt.Ambiguous: "Ambiguous",
		adopt.NotCurrent: "Not up to date", adopt.UnmatchedFile: "Files without a subject, which are not checked",
		adopt.UnmatchedSubject: "Subjects without a file", adopt.Decided: "Worth a look",
	}
	var lines []string
	for _, kind := range adopt.NoteKinds() {
		notes := slices.DeleteFunc(slices.Clone(result.Notes), func(note adopt.Note) bool { return note.Kind != kind })
		if len(notes) == 0 {
			continue
		}
		lines = append(lines, headings[kind]+":")
		for i, note := range notes {
			// A shared registry has thousands of other teams' subjects; all else is the user's to act on.
			if i == mostPerKind && kind == adopt.UnmatchedSubject {
				lines = append(lines, fmt.Sprintf("  and %d more, which --format json lists", len(notes)-i))
				break
			}
			lines = append(lines, "  "+note.Message)
		}
		lines = append(lines, "")
	}
	for _, failure := range result.Errors {
		lines = append(lines, "error: "+failure.Message)
	}
	return append(lines, adoptionSummary(result)...)
}

func adoptionSummary(result *adopt.Result) []string {
	var written []string
	named := cmp.Or(result.Config, result.Snapshot)
	if slices.Contains(result.Written, named) {
		written = append(written, named)
	}
	if files := len(result.Written) - len(written); files > 0 {
		written = append(written, plural(files, "schema file"))
	}
	line := "Wrote " + strings.Join(written, " and ")
	if written == nil {
		line = "Nothing to write"
	}
	line += ": " + cmp.Or(plural(len(result.Subjects), "subject"), "0 subjects")
	if result.Snapshot != "" {
		return []string{line + " of " + result.Registry.URL + "."}
	}
	if result.Registry == nil {
		return []string{line + "; no registry was consulted.", "Next: read the config, then run `schemagate check`."}
	}
	current := slices.DeleteFunc(slices.Clone(result.Subjects), func(subject adopt.Subject) bool { return subject.Status != adopt.Current })
	return []string{
		fmt.Sprintf("%s, %d up to date with %s.", line, len(current), result.Registry.URL),
		"Next: `schemagate check`, then `schemagate release --dry-run`.",
	}
}
