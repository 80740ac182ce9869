package protobuf

import (
	"strconv"
	"strings"

	"github.com/bufbuild/protocompile/ast"

	"github.com/schemagate/schemagate/internal/schema"
)

// plainTokens reads a text one token ahead. A dotted name is one token.
// Once it has given up, every token is empty, which ends each loop of the parser.
type plainTokens struct {
	content string
	// spans locates the tokens so far, the last of which is next.
	spans  []schema.Span
	next   string
	gaveUp bool

	names   arena[ast.IdentNode]
	numbers arena[ast.UintLiteralNode]
	symbols arena[ast.RuneNode]
}

// arena holds one kind of node in memory that serves file after file.
type arena[T any] []T

func (a *arena[T]) keep(node *T) *T {
	*a = append(*a, *node)
	return &(*a)[len(*a)-1]
}

func (p *plainTokens) require(holds bool) {
	if !holds {
		p.gaveUp, p.next = true, ""
	}
}

// take returns the next token and moves past it.
func (p *plainTokens) take() (string, ast.Token) {
	text, token := p.next, ast.Token(len(p.spans)-1)
	if !p.gaveUp {
		p.scan(p.spans[token].End)
	}
	return text, token
}

func (p *plainTokens) scan(offset int) {
	rest := afterBlanks(p.content[offset:])
	length := 0
	for length < len(rest) && isWordRune(rune(rest[length])) {
		length++
	}
	if length == 0 && rest != "" {
		if length = 1; rest[0] == '"' {
			length = strings.IndexByte(rest[1:], '"') + 2
		}
	}
	start := len(p.content) - len(rest)
	p.next, p.spans = rest[:length], append(p.spans, schema.Span{Start: start, End: start + length})
}

// afterBlanks skips white space and comments, but not a comment that never ends.
func afterBlanks(text string) string {
	for text != "" {
		switch {
		case text[0] == ' ' || text[0] == '\n' || text[0] == '\t':
			text = text[1:]
		case strings.HasPrefix(text, "//"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*") && strings.Contains(text[2:], "*/"):
			_, text, _ = strings.Cut(text[2:], "*/")
		default:
			return text
		}
	}
	return ""
}

// accept moves past the next token if it is the given one.
func (p *plainTokens) accept(text string) bool {
	found := p.next == text
	if found {
		p.take()
	}
	return found
}

func (p *plainTokens) expect(text string) { p.require(p.accept(text)) }

// symbol is expect for a character whose place is needed.
func (p *plainTokens) symbol(char string) *ast.RuneNode {
	p.require(p.next == char)
	_, token := p.take()
	return p.symbols.keep(ast.NewRuneNode(rune(char[0]), token))
}

// inBlock reports whether a block has another element, and otherwise moves past its end.
func (p *plainTokens) inBlock() bool {
	p.require(p.next != "")
	return !p.gaveUp && !p.accept("}")
}

func isName(word string) bool {
	return word != "" && word[0] > '9' && !strings.ContainsFunc(word, func(r rune) bool { return !isNameRune(r) })
}

func (p *plainTokens) name() *ast.IdentNode {
	p.require(isName(p.next))
	return p.names.keep(ast.NewIdentNode(p.take()))
}

func (p *plainTokens) dottedName() *ast.IdentNode {
	for part := range strings.SplitSeq(strings.TrimPrefix(p.next, "."), ".") {
		p.require(isName(part))
	}
	return p.names.keep(ast.NewIdentNode(p.take()))
}

// typeName leaves to protocompile a name that starts with a word which might begin a statement.
func (p *plainTokens) typeName() *ast.IdentNode {
	switch first, _, _ := strings.Cut(p.next, "."); first {
	case "message", "enum", "oneof", "option", "reserved", "extend", "extensions", "group", "map", "optional", "required", "repeated":
		p.require(false)
	}
	return p.dottedName()
}

// text reads a string in double quotes that has no escapes.
func (p *plainTokens) text() *ast.StringLiteralNode {
	p.require(len(p.next) > 1 && p.next[0] == '"' && !strings.ContainsAny(p.next, "\\\n"))
	quoted, token := p.take()
	return ast.NewStringLiteralNode(strings.Trim(quoted, `"`), token)
}

// number reads a decimal number without a sign or a leading zero.
func (p *plainTokens) number() *ast.UintLiteralNode {
	value, err := strconv.ParseUint(p.next, 10, 31)
	p.require(err == nil && (p.next[0] != '0' || p.next == "0"))
	_, token := p.take()
	return p.numbers.keep(ast.NewUintLiteralNode(value, token))
}
