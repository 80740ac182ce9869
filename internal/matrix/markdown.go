package matrix

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func writeMarkdown(out *bytes.Buffer, m *check.Matrix) {
	inTable := func(text string) string { return strings.ReplaceAll(report.Prose(text), "|", `\|`) }
	fmt.Fprintf(out, "# Who can read what\n\n%s %s\n", legend, report.Prose(source(m)))
	for _, line := range troubles(m) {
		fmt.Fprintf(out, "\n**Incomplete:** %s\n", report.Prose(line))
	}
	for _, grid := range m.Subjects {
		s := sheetOf(grid)
		fmt.Fprintf(out, "\n## Subject %s\n\nFile %s\n", report.Prose(s.Subject), report.Prose(joinLabelled("", s.facts(), "", describeReferences(m, s.Subject))))
		for _, t := range s.tables {
			fmt.Fprintf(out, "\n| %s |", t.heading)
			for _, version := range s.Versions {
				fmt.Fprintf(out, " %s |", inTable(version.Label))
			}
			fmt.Fprintf(out, " details |\n|%s\n", strings.Repeat("---|", len(s.Versions)+2))
			for _, r := range t.rows {
				fmt.Fprintf(out, "| %s |", inTable(r.name))
				for _, c := range r.cells {
					if c.breaks() {
						fmt.Fprintf(out, " **%s** |", c.words())
					} else {
						fmt.Fprintf(out, " %s |", c.words())
					}
				}
				fmt.Fprintf(out, " %s |\n", inTable(r.detail))
			}
		}
		for i, note := range s.notes {
			if i == 0 {
				out.WriteByte('\n')
			}
			fmt.Fprintf(out, "- **%s**: %s (`%s`)\n", letter(i), report.Prose(note.Message), note.Rule)
		}
	}
}
