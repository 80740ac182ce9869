package report

import (
	"strings"
	"unicode"
)

// Prose makes a sentence safe for the middle of a line of Markdown, by setting
// every word that is not an ordinary one as code. Backslashes would not do:
// forges find mentions, issue numbers and addresses after they remove them.
func Prose(text string) string {
	text = plainWithin(text, maxProseBytes)
	// A hint's command stays in one piece, so that it can be copied.
	if before, rest, ok := strings.Cut(text, " `"); ok && (strings.HasPrefix(rest, "schemagate ") || strings.HasPrefix(rest, "git ")) {
		if command, after, ok := strings.Cut(rest, "`"); ok && (after == "" || after[0] == ' ' || strings.HasPrefix(after, ", ")) {
			return proseWords(before) + " " + codeSpan(command) + proseWords(after)
		}
	}
	return proseWords(text)
}

func proseWords(text string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		punctuation := ",.:;)"
		if strings.Contains(word, "(") {
			punctuation = ",.:;"
		}
		if bare := strings.TrimRight(word, punctuation); strings.ContainsFunc(bare, mayBeMarkup) {
			words[i] = codeSpan(bare) + word[len(bare):]
		}
	}
	return strings.Join(words, " ")
}

func mayBeMarkup(r rune) bool {
	return r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`"'(),-?`, r)
}

// code sets a whole value as code.
func code(text string) string {
	return codeSpan(plainWithin(text, maxProseBytes))
}

// codeSpan fences text with the shortest run of backticks that it does not hold.
func codeSpan(text string) string {
	runs := map[int]bool{}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		runs[len(run)] = true
	}
	size := 1
	for runs[size] {
		size++
	}
	if len(runs) > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", size)
	return fence + text + fence
}
