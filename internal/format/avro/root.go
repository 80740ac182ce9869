package avro

import (
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/schema"
)

// linkRoot gives the contract's type, and whether the options picked it out of several.
func (l *linker) linkRoot(file *schema.File) (*node, bool) {
	root := l.ownRoot(file)
	wanted := l.options.Record
	if wanted == "" || root.name == wanted {
		return root, false
	}
	matches := l.typesCalled(wanted, file, root)
	switch len(matches) {
	case 0:
		l.report(&invalidSchema, file.Place(schema.Span{}), "", "the file has no type %q", wanted).Fix =
			"set record to one of the file's types: " + brief(strings.Join(documentOf(file).Defines(), ", "))
	case 1:
		return matches[0], matches[0] != root
	default:
		l.report(&invalidSchema, matches[1].place(), "", "%q could mean %s or %s", wanted, matches[0].name, matches[1].name).Fix =
			"set record to the type's full name"
	}
	return root, false
}

func (l *linker) typesCalled(wanted string, file *schema.File, root *node) []*node {
	candidates := slices.Clone(root.branches())
	for _, decl := range documentOf(file).definitions {
		candidates = append(candidates, l.byName[decl.name])
	}
	var matches []*node
	for _, n := range candidates {
		if n.name == wanted {
			return []*node{n}
		}
		if shortName(n.name) == wanted && !slices.Contains(matches, n) {
			matches = append(matches, n)
		}
	}
	return matches
}

// ownRoot is a file's main schema. For a protocol it is the one type that holds all
// the others, or else the union of all, so that it defines every name of the file.
func (l *linker) ownRoot(file *schema.File) *node {
	doc := documentOf(file)
	if doc.main != nil {
		return l.link(doc.main, file)
	}
	if doc.isIDL {
		return l.idlRoot(file)
	}
	if len(doc.types) == 0 {
		l.report(&invalidSchema, file.Place(schema.Span{}), "", "the file declares no type")
	}
	all := l.link(&typeDecl{kind: unionKind, inner: doc.types}, file)
	if tops := unusedAmong(all.children); len(tops) == 1 {
		return tops[0]
	}
	return all
}
