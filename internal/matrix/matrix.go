// Package matrix renders a check.Matrix: who can read what.
//
// It decides nothing. Names and reasons come from users, and stay text in every format.
package matrix

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemagate/schemagate/internal/audience"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

// Formats lists the names that Render accepts.
func Formats() []string { return []string{"text", "markdown", "json", "html"} }

// Render writes the matrix in one of the Formats. Color applies to text.
func Render(m *check.Matrix, format string, color bool) []byte {
	var out bytes.Buffer
	switch format {
	case "json":
		_ = report.JSON(&out, m) // plain data, into memory
	case "markdown":
		writeMarkdown(&out, m)
	case "html":
		writeHTML(&out, m)
	default:
		writeText(&out, m, color)
	}
	return out.Bytes()
}

const legend = "Rows read, columns write. risk: read, but a value may be lost or altered. In brackets: outside the consumer's replay window."

// sheet is a grid as every format for people lays it out.
type sheet struct {
	audience.Grid
	tables []table
	// notes holds each distinct reason once; cells point at them by letter.
	notes []audience.Reason
}

type table struct {
	heading string
	rows    []row
}

type row struct {
	name, detail string
	cells        []cell
}

type cell struct {
	audience.Cell
	notes []int
}

func sheetOf(grid audience.Grid) sheet {
	s := sheet{Grid: grid}
	numbers := map[audience.Reason]int{}
	newRow := func(name, detail string, reads []audience.Cell) row {
		r := row{name: name, detail: detail}
		for _, read := range reads {
			c := cell{Cell: read}
			for _, reason := range read.Reasons {
				if _, known := numbers[reason]; !known {
					numbers[reason], s.notes = len(s.notes), append(s.notes, reason)
				}
				c.notes = append(c.notes, numbers[reason])
			}
			slices.Sort(c.notes)
			c.notes = slices.Compact(c.notes)
			r.cells = append(r.cells, c)
		}
		return r
	}
	versions, consumers := table{heading: "version"}, table{heading: "consumer"}
	for _, version := range grid.Versions {
		versions.rows = append(versions.rows, newRow(version.Label, describeVersion(version), version.Reads))
	}
	for _, consumer := range grid.Consumers {
		consumers.rows = append(consumers.rows, newRow(consumer.Name, describeConsumer(consumer), consumer.Reads))
	}
	s.tables = slices.DeleteFunc([]table{versions, consumers}, func(t table) bool { return t.rows == nil })
	return s
}

func describeVersion(version audience.VersionRow) string {
	switch {
	case version.Origin == nil:
		return "work tree"
	case version.Time.IsZero():
		return version.Origin.String()
	}
	return version.Origin.String() + ", " + version.Time.UTC().Format(time.DateOnly)
}

func describeConsumer(consumer audience.ConsumerRow) string {
	return joinLabelled("owner ", consumer.Owner, "reader ", consumer.Reader, "replay ", consumer.Replay)
}

// facts says what a subject is, in a line.
func (s sheet) facts() string {
	facts := joinLabelled("", s.File, "", string(s.Type), "", string(s.Level), "owner ", s.Owner)
	if s.Omitted > 0 {
		facts += fmt.Sprintf("; older versions not shown: %d (--last 0 shows all)", s.Omitted)
	}
	return facts
}

// joinLabelled takes labels and values in turn, and leaves out the empty values.
func joinLabelled(parts ...string) string {
	var filled []string
	for i := 0; i < len(parts); i += 2 {
		if parts[i+1] != "" {
			filled = append(filled, parts[i]+parts[i+1])
		}
	}
	return strings.Join(filled, ", ")
}

// letter names a note: a to z, then aa, ab and so on.
func letter(note int) string {
	name := string(rune('a' + note%26))
	if note >= 26 {
		return letter(note/26-1) + name
	}
	return name
}

// mostLetters keeps a cell narrow; the notes and the JSON hold every reason.
const mostLetters = 3

// words is a cell as the terminal and Markdown show it.
func (c cell) words() string {
	var letters []string
	for _, note := range c.notes[:min(len(c.notes), mostLetters)] {
		letters = append(letters, letter(note))
	}
	if len(c.notes) > mostLetters {
		letters = append(letters, "…")
	}
	words := strings.TrimSpace(string(c.Result) + " " + strings.Join(letters, ","))
	if c.OutsideReplay {
		return "(" + words + ")"
	}
	return words
}

// troubles lists what kept the matrix from being complete.
func troubles(m *check.Matrix) []string {
	var lines []string
	for _, f := range m.Findings {
		lines = append(lines, f.String()+": "+f.Message)
	}
	for _, failure := range m.Errors {
		lines = append(lines, strings.TrimPrefix(joinLabelled("", failure.Subject+": "+failure.Message, "hint: ", failure.Hint), ": "))
	}
	return lines
}

// source says where the versions came from.
func source(m *check.Matrix) string {
	switch {
	case m.Registry == nil:
		return "Versions are from git; no registry consulted."
	case m.Registry.Snapshot != "":
		return "Versions are from the registry snapshot " + m.Registry.Snapshot + ", or else from git."
	}
	return "Versions are from the registry " + m.Registry.URL + ", or else from git."
}

// describeReferences names the other ends of a subject's edges.
func describeReferences(m *check.Matrix, subject string) string {
	var to, from []string
	for _, edge := range m.References {
		if edge.From == subject {
			to = append(to, edge.To)
		}
		if edge.To == subject {
			from = append(from, edge.From)
		}
	}
	return joinLabelled("refers to ", strings.Join(to, " and "), "referred to by ", strings.Join(from, " and "))
}

func (c cell) breaks() bool { return c.Result == audience.Unreadable && !c.OutsideReplay }
