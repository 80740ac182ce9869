package schema

import (
	"strings"
	"testing"
)

func TestColumnsOnALongLine(t *testing.T) {
	const first = "é\n"
	line := strings.Repeat("aé€😀", 500)
	text, column := &Text{Content: first + line + "\n"}, 0
	for offset := range line {
		column++
		if got := text.Place("f", Span{len(first) + offset, len(text.Content)}); got.Line != 2 || got.Column != column || got.EndColumn != 2001 {
			t.Fatalf("offset %d is at %v, up to column %d; want column %d", offset, got, got.EndColumn, column)
		}
	}
}
