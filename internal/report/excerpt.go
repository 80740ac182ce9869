package report

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/schemagate/schemagate/internal/finding"
)

// A longer line, as in a minified file, is cut to a window of characters around the place.
const (
	windowSize = 120
	windowLead = 40
)

// excerpt is a source line with marks that line up under the place in a terminal.
type excerpt struct {
	number, source string
	// indent and marks are empty where the column is unknown.
	indent, marks string
}

func excerptOf(place finding.Place) (excerpt, bool) {
	if place.Line == 0 || strings.TrimSpace(place.SourceLine) == "" {
		return excerpt{}, false
	}
	start := max(place.Column-1, 0)
	end := max(place.EndColumn-1, start+1)
	line := place.SourceLine

	first, opening, closing := 0, "", ""
	if start > windowSize-windowLead && skip(line, windowSize) != "" {
		first, opening = start-windowLead, ellipsis
	}
	window := skip(line, first)
	if rest := skip(window, windowSize); rest != "" {
		window, closing = window[:len(window)-len(rest)], ellipsis
	}
	upTo := func(position int) string {
		return opening + window[:len(window)-len(skip(window, position-first))]
	}

	e := excerpt{number: strconv.Itoa(place.Line), source: display(opening + window + closing)}
	if place.Column > 0 {
		from, to := cells(display(upTo(start))), cells(display(upTo(end)))
		e.indent, e.marks = strings.Repeat(" ", from), strings.Repeat("^", max(to-from, 1))
	}
	return e, true
}

// lines returns the two lines, each behind its gutter.
func (e excerpt) lines() []string {
	lines := []string{e.number + " | " + e.source}
	if e.marks != "" {
		lines = append(lines, strings.Repeat(" ", len(e.number))+" | "+e.indent+e.marks)
	}
	return lines
}

// skip returns text without its first n characters.
func skip(text string, n int) string {
	for offset := range text {
		if n == 0 {
			return text[offset:]
		}
		n--
	}
	return ""
}

func display(source string) string {
	return Plain(strings.ReplaceAll(source, "\t", "    "))
}

// cells measures text as a terminal lays it out.
func cells(text string) int {
	total := 0
	for _, r := range text {
		kind := width.LookupRune(r).Kind()
		switch {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}
