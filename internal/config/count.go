package config

import "strings"

// valueCounter finds a lower bound on the values of a YAML text without building them. The parser
// spends about 200 bytes on each, so a file far past MaxValues must be refused before it is parsed.
type valueCounter struct {
	text          string
	at, lineStart int
	count         int
	// open holds the brackets that are not closed yet, and itemDue says that a list's next item may start.
	open    []byte
	itemDue bool
	// keyColumn is where the latest key would have started, or -1. Lines indented deeper than
	// ownerColumn, that of the latest key or dash, continue a value.
	keyColumn, ownerColumn int
}

// pastLimit returns the offset at which a text is certain to hold more than limit values, or -1.
func pastLimit(text string, limit int) int {
	if strings.ContainsAny(text, "\u0085\u2028\u2029\uFEFF") {
		return -1 // the parser breaks lines, or counts columns, in its own way at these
	}
	c := valueCounter{text: text, keyColumn: -1}
	for c.at < len(text) {
		start := c.at
		if c.token(); c.count > limit {
			return start
		}
	}
	return -1
}

// token counts one value for each item of a list, and two for each key.
func (c *valueCounter) token() {
	char, column, inFlow := c.text[c.at], c.at-c.lineStart, len(c.open) > 0
	switch char {
	case '\n':
		c.at++
		c.lineStart, c.keyColumn = c.at, -1
		return
	case ' ', '\t':
		c.at++
		return
	case '#':
		c.skipTo("\n")
		return
	}
	if c.itemDue && char != ']' {
		c.count++
	}
	if c.itemDue = false; c.keyColumn < 0 {
		c.keyColumn = column
	}
	switch {
	case char == '[' || char == '{':
		c.open, c.itemDue = append(c.open, char), char == '['
		c.at++
	case inFlow && (char == ']' || char == '}'):
		c.open = c.open[:len(c.open)-1]
		c.at++
	case inFlow && char == ',':
		c.itemDue = c.open[len(c.open)-1] == '['
		c.at++
	case strings.IndexByte("-?:", char) >= 0 && c.blankAt(c.at+1), inFlow && (char == ':' || char == '?'):
		c.indicator(char, column)
	case char == '"' || char == '\'':
		c.quoted(char)
	case char == '&' || char == '*' || char == '!' || column == 0 && strings.HasPrefix(c.text[c.at:], "---") && c.blankAt(c.at+3):
		c.property(char)
	case char == '|' || char == '>':
		c.skipContinuation()
	default:
		c.plain()
	}
}

func (c *valueCounter) indicator(char byte, column int) {
	c.at++
	switch char {
	case '-':
		c.count++
	case ':':
		c.count += 2
		column = c.keyColumn
	}
	if len(c.open) == 0 {
		c.ownerColumn, c.keyColumn = column, -1
	}
}

// property passes an anchor, an alias, a tag or the start of a document.
func (c *valueCounter) property(char byte) {
	if char == '!' {
		c.skipTo(" \t\n")
	} else {
		c.skipTo(" \t\n,]}")
	}
}

// quoted takes a doubled single quote for the end of one text and the start of another.
func (c *valueCounter) quoted(quote byte) {
	for c.at++; c.at < len(c.text) && c.text[c.at] != quote; c.at++ {
		if quote == '"' && c.text[c.at] == '\\' {
			c.at++
		}
	}
	c.at++
}

func (c *valueCounter) plain() {
	for c.at++; c.at < len(c.text); c.at++ {
		switch char := c.text[c.at]; {
		case char == ':' && c.blankAt(c.at+1), char == '#' && c.blankAt(c.at-1), len(c.open) > 0 && strings.IndexByte(",[]{}", char) >= 0:
			return
		case char == '\n' && len(c.open) == 0:
			c.skipContinuation()
			return
		}
	}
}

// skipContinuation passes the rest of this line, and the lines that belong to the same value.
func (c *valueCounter) skipContinuation() {
	for c.skipTo("\n"); c.at < len(c.text); c.skipTo("\n") {
		next := c.text[c.at+1:]
		content := strings.TrimLeft(next, " \t")
		if len(next)-len(content) <= c.ownerColumn && !strings.HasPrefix(content, "\n") {
			return
		}
		c.at++
	}
}

func (c *valueCounter) skipTo(stops string) {
	if i := strings.IndexAny(c.text[c.at:], stops); i >= 0 {
		c.at += i
	} else {
		c.at = len(c.text)
	}
}

func (c *valueCounter) blankAt(i int) bool {
	return i >= len(c.text) || c.text[i] == ' ' || c.text[i] == '\t' || c.text[i] == '\n'
}
