package protobuf

import (
	"strings"

	"github.com/schemagate/schemagate/internal/schema"
)

// plainTokens reads a text one token ahead. A dotted name is one token.
// Once it has given up, every token is empty, which ends each loop of the parser.
type plainTokens struct {
	text string
	next string
	// end is where next ends.
	end int
	// dots counts those in next, and is negative if next is no word.
	dots   int
	gaveUp bool
}

func (p *plainTokens) require(holds bool) {
	if !holds {
		p.gaveUp, p.next = true, ""
	}
}

// span locates the next token.
func (p *plainTokens) span() schema.Span { return schema.Span{Start: p.end - len(p.next), End: p.end} }

// take returns the next token and moves past it.
func (p *plainTokens) take() token {
	taken := token{p.next, p.span()}
	if !p.gaveUp {
		p.scan()
	}
	return taken
}

func (p *plainTokens) scan() {
	text := p.text
	start := afterBlanks(text, p.end)
	end, dots := start, 0
	for ; end < len(text); end++ {
		if c := text[end]; c == '.' {
			dots++
		} else if !isNameByte(c) {
			break
		}
	}
	if end == start && end < len(text) {
		if end, dots = end+1, -1; text[start] == '"' {
			end += strings.IndexByte(text[end:], '"') + 1
		}
	}
	p.next, p.end, p.dots = text[start:end], end, dots
}

// afterBlanks skips white space and comments, but not a comment that never ends.
func afterBlanks(text string, i int) int {
	for i < len(text) {
		switch c := text[i]; {
		case c == ' ' || c == '\n' || c == '\t':
			i++
		case c != '/':
			return i
		case strings.HasPrefix(text[i:], "//"):
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment)
		case strings.HasPrefix(text[i:], "/*"):
			comment, _, closed := strings.Cut(text[i+2:], "*/")
			if !closed {
				return i
			}
			i += len(comment) + len("/**/")
		default:
			return i
		}
	}
	return i
}

// accept moves past the next token if it is the given one.
func (p *plainTokens) accept(text string) bool {
	if p.next != text {
		return false
	}
	p.scan()
	return true
}

func (p *plainTokens) expect(text string) { p.require(p.accept(text)) }

// inBlock reports whether a block has another element, and otherwise moves past its end.
func (p *plainTokens) inBlock() bool {
	p.require(p.next != "")
	return !p.gaveUp && !p.accept("}")
}

func (p *plainTokens) name() token {
	p.require(p.dots == 0 && p.next != "" && p.next[0] > '9')
	return p.take()
}

func (p *plainTokens) dottedName() token {
	if p.dots <= 0 {
		return p.name()
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(p.next, "."), ".") {
		p.require(part != "" && part[0] > '9')
	}
	return p.take()
}

// typeName leaves to protocompile a name that starts with a word which might begin a statement.
func (p *plainTokens) typeName() token {
	switch first, _, _ := strings.Cut(p.next, "."); first {
	case "message", "enum", "oneof", "option", "reserved", "extend", "extensions", "group", "map", "optional", "required", "repeated":
		p.require(false)
	}
	return p.dottedName()
}

func (p *plainTokens) atQuote() bool { return strings.HasPrefix(p.next, `"`) }

// quoted reads a string in double quotes that has no escapes. The span includes the quotes.
func (p *plainTokens) quoted() token {
	p.require(len(p.next) > 1 && p.atQuote() && !strings.ContainsAny(p.next, "\\\n"))
	taken := p.take()
	taken.text = strings.Trim(taken.text, `"`)
	return taken
}

// number reads a decimal number of up to nine digits, without a sign or a leading zero.
func (p *plainTokens) number() (value int32) {
	digits := p.take().text
	p.require(digits == "0" || digits != "" && digits[0] != '0' && len(digits) <= 9)
	for _, digit := range []byte(digits) {
		p.require('0' <= digit && digit <= '9')
		value = 10*value + int32(digit-'0')
	}
	return value
}
