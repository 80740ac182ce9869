package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Plain makes text safe to print as one line of a terminal or a CI log. Line
// breaks, control characters and direction overrides are shown as escapes, and a
// backslash breaks up what a CI system would take for a command.
func Plain(text string) string {
	text = defuseMarkers(visible(text), `#\#`)
	if rest := strings.TrimLeftFunc(text, unicode.IsSpace); strings.HasPrefix(rest, "::") {
		return text[:len(text)-len(rest)] + `\` + rest
	}
	return text
}

// defuseMarkers respells the "##" of the commands that GitHub, Azure Pipelines and
// TeamCity obey anywhere in a line.
func defuseMarkers(text, hashes string) string {
	for _, name := range []string{"[", "vso[", "teamcity["} {
		text = strings.ReplaceAll(text, "##"+name, hashes+name)
	}
	return text
}

// visible spells out the characters that act on a display instead of showing in it.
func visible(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case isControl(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	// XML cannot hold the last two at all.
	return r == '\uFEFF' || r == '\uFFFE' || r == '\uFFFF' || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// clip shortens text to at most limit bytes, and marks the cut.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// plainWithin is Plain for a text that may take limit bytes.
func plainWithin(text string, limit int) string {
	return clip(Plain(clip(text, limit)), limit)
}
