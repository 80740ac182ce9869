// Package resolve finds the files that a schema refers to, in any tree of files.
// It decides which file supplies a name; what the name then means is up to the engine.
package resolve

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/schema"
)

// Library parses texts, whatever trees they appear in. It keeps those that others refer to, and the last few of the rest.
type Library struct {
	engine  func(schema.Type) schema.Engine
	parsed  memo.Map[blob, *Parsed]
	recent  recent
	defined memo.Map[blob, []string]
}

type blob struct {
	id     string
	syntax schema.Syntax
}

// NewLibrary returns an empty library.
func NewLibrary(engine func(schema.Type) schema.Engine) *Library {
	return &Library{engine: engine}
}

// Parsed is a text with its document, or with the fault that prevents one.
type Parsed struct {
	Text     *schema.Text
	Document schema.Document
	fault    *schema.SyntaxError
	// badLink says that the fault is in a symbolic link, so there is no text.
	badLink bool
}

// Parse reads bytes without keeping the result.
func (l *Library) Parse(data []byte, syntax schema.Syntax) *Parsed {
	parsed := &Parsed{}
	var err error
	if parsed.Text, err = schema.Decode(data); err == nil && strings.TrimSpace(parsed.Text.Content) == "" {
		// Protobuf's syntax allows it, and a registry would answer by copying its latest version.
		err = errors.New("the file is empty")
	} else if err == nil {
		parsed.Document, err = l.engine(syntax.Type()).Parse(parsed.Text, syntax)
	}
	if err != nil {
		parsed.Document = nil
		if !errors.As(err, &parsed.fault) {
			parsed.fault = &schema.SyntaxError{Message: err.Error()}
		}
	}
	return parsed
}

// Fault returns the syntax error as a finding in the named file, if there is one.
func (p *Parsed) Fault(path string) (finding.Finding, bool) {
	if p.fault == nil {
		return finding.Finding{}, false
	}
	fault := malformed.At(p.Text.Place(path, p.fault.Span), "", "%s", p.fault.Message)
	if p.badLink {
		fault.Fix = "point the link at a file inside the repository, by a relative path, or replace it with the file"
	}
	return fault, true
}

// symbols lists what the text defines, in strings that do not hold on to it.
func (p *Parsed) symbols() []string {
	symbols := slices.Clone(p.Document.Defines())
	for i := range symbols {
		symbols[i] = strings.Clone(symbols[i])
	}
	return symbols
}

// Defines reports whether the text defines the symbol.
func (p *Parsed) Defines(symbol string) bool {
	return p.Document != nil && slices.Contains(p.Document.Defines(), symbol)
}

// isMainly reports whether the symbol is the text's main type.
func (p *Parsed) isMainly(symbol string) bool {
	if p.Document == nil {
		return false
	}
	defined := p.Document.Defines()
	return len(defined) > 0 && defined[len(defined)-1] == symbol
}

// defines lists the symbols of a file, and keeps nothing else of it: a search asks every file near and far.
func (l *Library) defines(tree git.Tree, path string, syntax schema.Syntax) ([]string, error) {
	id, err := tree.BlobID(path)
	if errors.Is(err, git.ErrBadLink) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return l.defined.Get(blob{id, syntax}, func() ([]string, error) {
		parsed, _, err := l.read(tree, path, syntax, false)
		if err != nil || parsed.Document == nil {
			return nil, err
		}
		return parsed.symbols(), nil
	})
}

// read parses a file of a tree. Keep is false for a text that is not worth its memory for the whole run.
func (l *Library) read(tree git.Tree, path string, syntax schema.Syntax, keep bool) (*Parsed, string, error) {
	id, err := tree.BlobID(path)
	if errors.Is(err, git.ErrBadLink) {
		return &Parsed{Text: &schema.Text{}, fault: &schema.SyntaxError{Message: err.Error()}, badLink: true}, err.Error(), nil
	}
	if err != nil {
		return nil, "", err
	}
	parse := func() (*Parsed, error) {
		data, err := tree.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return l.Parse(data, syntax), nil
	}
	key := blob{id, syntax}
	if keep || l.parsed.Has(key) {
		parsed, err := l.parsed.Get(key, parse)
		return parsed, id, err
	}
	parsed := l.recent.get(key)
	if parsed == nil {
		if parsed, err = parse(); err != nil {
			return nil, "", err
		}
	}
	l.recent.put(key, parsed)
	return parsed, id, nil
}
