package matrix

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/schemagate/schemagate/internal/audience"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func writeText(out *bytes.Buffer, m *check.Matrix, color bool) {
	for _, grid := range m.Subjects {
		s := sheetOf(grid)
		fmt.Fprintf(out, "%s\n", report.Plain(s.Subject+" ("+s.facts()+")"))
		if references := describeReferences(m, s.Subject); references != "" {
			fmt.Fprintf(out, "  %s\n", report.Plain(references))
		}
		s.writeTables(out, color)
		for i, note := range s.notes {
			if i == 0 {
				out.WriteByte('\n')
			}
			fmt.Fprintf(out, "  %s: %s\n", letter(i), report.Plain(note.Message+" ["+note.Rule+"]"))
		}
		out.WriteByte('\n')
	}
	for _, line := range troubles(m) {
		fmt.Fprintf(out, "error: %s\n", report.Plain(line))
	}
	fmt.Fprintf(out, "%s\n%s\n", legend, report.Plain(source(m)))
}

// writeTables aligns the columns of both tables. Each row's details come last, where their length disturbs nothing.
func (s sheet) writeTables(out *bytes.Buffer, color bool) {
	widths := make([]int, len(s.Versions)+1)
	widen := func(column int, text string) { widths[column] = max(widths[column], utf8.RuneCountInString(text)) }
	for _, t := range s.tables {
		widen(0, t.heading)
		for _, r := range t.rows {
			widen(0, report.Plain(r.name))
			for i, c := range r.cells {
				widen(i+1, c.Writer)
				widen(i+1, c.words())
			}
		}
	}
	for _, t := range s.tables {
		line := fmt.Sprintf("\n  %-*s", widths[0], t.heading)
		for i, version := range s.Versions {
			line += fmt.Sprintf("  %-*s", widths[i+1], version.Label)
		}
		fmt.Fprintln(out, strings.TrimRight(line, " "))
		for _, r := range t.rows {
			line := fmt.Sprintf("  %-*s", widths[0], report.Plain(r.name))
			for i, c := range r.cells {
				line += "  " + c.paint(fmt.Sprintf("%-*s", widths[i+1], c.words()), color)
			}
			fmt.Fprintln(out, strings.TrimRight(line+"  "+report.Plain(r.detail), " "))
		}
	}
}

func (c cell) paint(text string, color bool) string {
	if !color {
		return text
	}
	code := map[audience.Readability]string{audience.Readable: "32", audience.Risky: "33", audience.Unreadable: "1;31"}[c.Result]
	if c.OutsideReplay || code == "" {
		code = "2"
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
