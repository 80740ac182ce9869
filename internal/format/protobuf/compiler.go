package protobuf

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/bufbuild/protocompile/linker"
	interpreter "github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// compile runs the whole compiler, which costs ten times as much as parsing.
func (s *Schema) compile() []finding.Finding {
	for _, u := range s.units {
		if u.doc.printed && !u.doc.builtIn {
			return nil
		}
	}
	c := compiler{imported: s.imported, done: map[*unit]linker.File{}, symbols: &linker.Symbols{}}
	_, err := c.file(s.root())
	var findings []finding.Finding
	for _, fault := range c.faults {
		f := protocRejects.At(s.place(fault.doc, fault.span), "", "protoc refuses the file: %s", fault.message)
		f.New = fault.message
		findings = append(findings, f)
	}
	if err != nil && len(findings) == 0 {
		findings = append(findings, protocRejects.At(s.place(s.root().doc, schema.Span{}), "", "protoc refuses the file: %v", err))
	}
	return findings
}

// compiler drives protocompile's stages itself, since its top package does work at start-up.
type compiler struct {
	imported map[string]*unit
	// done holds nil for a file that is being compiled.
	done   map[*unit]linker.File
	faults []fault
	// symbols is shared, or each file would list anew all that it reaches.
	symbols *linker.Symbols
}

type fault struct {
	doc     *document
	span    schema.Span
	message string
}

const maxFaults = 10

func (c *compiler) file(u *unit) (linker.File, error) {
	if u.doc.builtIn {
		return compiledBuiltIns()[u.name]()
	}
	if compiled, started := c.done[u]; started {
		return compiled, nil
	}
	c.done[u] = nil
	var imports linker.Files
	for _, line := range u.doc.imports {
		imported, err := c.file(c.imported[line.path])
		if err != nil {
			return nil, err
		}
		if imported == nil {
			c.faults = append(c.faults, fault{u.doc, line.span, fmt.Sprintf("import %q leads back to this file", line.path)})
			return nil, reporter.ErrInvalidSource
		}
		// One file may be imported under two paths, but the linker knows it by one.
		if imported.Path() != line.path {
			return nil, fmt.Errorf("%q and %q are the same file", imported.Path(), line.path)
		}
		imports = append(imports, imported)
	}
	compiled, err := compileText(u, imports, c.symbols, func(err reporter.ErrorWithPos) error {
		if c.faults = append(c.faults, c.faultOf(u, err)); len(c.faults) == maxFaults {
			return err
		}
		return nil
	})
	c.done[u] = compiled
	return compiled, err
}

func (c *compiler) faultOf(u *unit, err reporter.ErrorWithPos) fault {
	if other := c.imported[err.Start().Filename]; other != nil {
		u = other
	}
	// Positions inside the message would change its fingerprint whenever a line moves.
	message := errors.Unwrap(err).Error()
	for _, marker := range []string{" at ", ", previously defined"} {
		if i := strings.LastIndex(message, marker); i >= 0 && strings.Contains(message[i:], ".proto:") {
			message = message[:i]
		}
	}
	return fault{u.doc, errorSpan(err), message}
}

func compileText(u *unit, imports linker.Files, symbols *linker.Symbols, report reporter.ErrorReporter) (linker.File, error) {
	name := u.name
	if name == "" {
		name = "(contract).proto"
	}
	handler := reporter.NewHandler(reporter.NewReporter(report, nil))
	tree, err := parser.Parse(name, strings.NewReader(u.file.Text.Content), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, err
	}
	linked, err := linker.Link(parsed, imports, symbols, handler)
	if err != nil {
		return nil, err
	}
	if _, err := interpreter.InterpretOptions(linked, handler); err != nil {
		return nil, err
	}
	if err := linked.ValidateOptions(handler, symbols); err != nil {
		return nil, err
	}
	return linked, handler.Error()
}

// compiledBuiltIns compiles each built-in file at most once. The text ones import only the runtime's.
var compiledBuiltIns = sync.OnceValue(func() map[string]func() (linker.File, error) {
	files := map[string]func() (linker.File, error){}
	for path, file := range builtIns() {
		files[path] = sync.OnceValues(func() (linker.File, error) {
			if file.descriptor != nil {
				return linker.NewFileRecursive(file.descriptor)
			}
			var imports linker.Files
			for _, line := range file.load().doc.imports {
				imported, err := files[line.path]()
				if err != nil {
					return nil, err
				}
				imports = append(imports, imported)
			}
			return compileText(file.load(), imports, &linker.Symbols{}, nil)
		})
	}
	return files
})
