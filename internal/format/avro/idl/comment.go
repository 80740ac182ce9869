package idl

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// docOf returns the doc comment before a token, or nil. As in the compiler, a
// column of stars or else the common indentation goes only if every line has it.
func docOf(t token) *jsontree.Value {
	if t.doc == "" {
		return nil
	}
	body := strings.TrimFunc(t.doc[len("/**"):len(t.doc)-len("*/")], func(r rune) bool { return r <= ' ' })
	lines := strings.Split(body, "\n")
	for _, stars := range []string{"**", "*"} {
		if bare, ok := withoutStars(lines, stars); ok && strings.HasPrefix(body, stars) {
			return text(strings.Join(bare, "\n"), t.docSpan)
		}
	}
	return text(strings.ReplaceAll(body, "\n"+commonIndent(lines[1:]), "\n"), t.docSpan)
}

func withoutStars(lines []string, stars string) (bare []string, ok bool) {
	for _, line := range lines {
		rest, starred := strings.CutPrefix(strings.TrimLeftFunc(line, isIndent), stars)
		if !starred {
			return nil, false
		}
		if first, size := utf8.DecodeRuneInString(rest); isIndent(first) {
			rest = rest[size:]
		}
		bare = append(bare, rest)
	}
	return bare, true
}

func commonIndent(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	indent := strings.TrimSuffix(lines[0], strings.TrimLeftFunc(lines[0], isIndent))
	for _, line := range lines[1:] {
		for i, r := range indent {
			if !strings.HasPrefix(line[i:], string(r)) {
				indent = indent[:i]
				break
			}
		}
	}
	return indent
}

func isIndent(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }
