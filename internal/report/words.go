package report

import (
	"fmt"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
)

// leftOut tells the reader of a shortened report where the rest is.
func leftOut(n int, noun string) string {
	return plural(n, "more "+noun) + " did not fit here; the JSON report has them all."
}

// count is empty for zero, so that joinFilled leaves it out.
func count(n int, word string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, word)
}

func plural(n int, noun string) string {
	if n == 1 {
		return count(n, noun)
	}
	return count(n, noun+"s")
}

func failureLabel(f check.Failure) string {
	if f.Class == check.ConfigFailure || f.Class == check.InternalFailure {
		return "error" // these classes cover usage, local files and interruptions too
	}
	return joinFilled(" ", string(f.Class), "error")
}

// failureParagraph is a failure and its hint as plain lines of at most limit bytes each.
func failureParagraph(f check.Failure, limit int) []string {
	lines := []string{plainWithin(failureWords(f), limit)}
	if f.Hint != "" {
		lines = append(lines, "hint: "+plainWithin(f.Hint, limit))
	}
	return lines
}

// failureWords says what went wrong, without the hint.
func failureWords(f check.Failure) string {
	return joinFilled(": ", f.Subject, f.Message)
}

// joinFilled joins the parts that are not empty.
func joinFilled(separator string, parts ...string) string {
	var filled []string
	for _, part := range parts {
		if part != "" {
			filled = append(filled, part)
		}
	}
	return strings.Join(filled, separator)
}

// nameList joins as many names as fit in about limit bytes, and counts the rest.
func nameList(names []string, limit int) string {
	room := limit - len(" and 1000000 more")
	for i, name := range names {
		if room -= len(name) + len(", "); room < 0 && i > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:i], ", "), len(names)-i)
		}
	}
	return strings.Join(names, ", ")
}
