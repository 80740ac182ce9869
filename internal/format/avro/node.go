package avro

import (
	"slices"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

// node is a resolved type. A named type is one node wherever it is used, so nodes form cycles.
type node struct {
	*typeDecl
	file *schema.File
	// children are the resolved typeDecl.inner.
	children []*node
	*namedParts
}

// namedParts are kept apart because most nodes have no name. Those share noParts.
type namedParts struct {
	// label names the type in paths: its short name, unless the schema has two of those.
	label  string
	fields []field
	// pin is set on a type that is known only by name.
	pin *schema.Pin
}

var noParts namedParts

func unnamedNode(decl *typeDecl, file *schema.File) *node {
	return &node{typeDecl: decl, file: file, namedParts: &noParts}
}

func namedNode(decl *typeDecl, file *schema.File) *node {
	return &node{typeDecl: decl, file: file, namedParts: &namedParts{label: shortName(decl.name)}}
}

type field struct {
	*fieldDecl
	typ *node
	// defaultValue is the default as the registry keeps it, or nil.
	defaultValue *jsontree.Value
}

func (n *node) place() finding.Place { return n.file.Place(n.span) }

// element is the type of an array's items or a map's values.
func (n *node) element() *node { return n.children[0] }

func (n *node) field(name string) *field {
	if i := n.position(name); i >= 0 {
		return &n.fields[i]
	}
	return nil
}

func (n *node) pathTo(member string) string { return n.label + "." + member }

// branchName is what tells a union's branches apart.
func (n *node) branchName() string {
	if n.kind.named() {
		return n.name
	}
	return n.kind.String()
}

// plainlySame reports whether two types that mention no named type are written alike. Most
// fields of most changes are, and then nothing about them needs comparing.
func plainlySame(a, b *node) bool {
	sameScalar := func(a, b jsontree.Member) bool {
		return a.Key == b.Key && a.Value.Kind == b.Value.Kind && a.Value.Kind <= jsontree.String && a.Value.Text == b.Value.Text
	}
	return a.kind == b.kind && !a.kind.named() && slices.EqualFunc(a.properties, b.properties, sameScalar) && slices.EqualFunc(a.children, b.children, plainlySame)
}

// branches lists the alternatives of a union; any other type is its own only one.
func (n *node) branches() []*node {
	if n.kind == unionKind {
		return n.children
	}
	return []*node{n}
}

// branchIndex finds the branches of wide unions by name.
type branchIndex map[*node]map[string]*node

func (index branchIndex) branchNamed(union *node, name string) *node {
	if len(union.children) <= scanLimit {
		for _, branch := range union.children {
			if branch.branchName() == name {
				return branch
			}
		}
		return nil
	}
	if index[union] == nil {
		index[union] = make(map[string]*node, len(union.children))
		for _, branch := range union.children {
			index[union][branch.branchName()] = branch
		}
	}
	return index[union][name]
}

// aliasNames gives the full names that a named type's aliases stand for, sorted.
func (n *node) aliasNames() []string {
	var names []string
	for _, alias := range itemsOf(n.aliases) {
		names = append(names, storedAlias(alias.Text, namespaceOf(n.name)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *fieldDecl) aliasNames() []string {
	var names []string
	for _, alias := range itemsOf(f.aliases) {
		names = append(names, alias.Text)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
