package registrytest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"

	"github.com/schemagate/schemagate/internal/schema"
)

// protoPrinter prints a file as Confluent does: without comments, and with each kind
// of member in a section of its own.
type protoPrinter struct {
	file      *ast.FileNode
	normalize bool
	// types holds the full names in sight, for normalizing.
	types map[string]bool
}

// section orders the members of a file, message, enum or service.
type section int

const (
	headSection section = iota
	importSection
	reservedSection
	optionSection
	fieldSection
	oneofSection
	rangeSection
	messageSection
	enumSection
	extendSection
	serviceSection
)

// member is a printed declaration. Normalizing sorts a section by number, then key.
type member struct {
	section section
	number  int64
	key     string
	text    string
}

func parseProtobuf(text string) (*ast.FileNode, error) {
	return parser.Parse("default", strings.NewReader(text), reporter.NewHandler(nil))
}

func printProtobuf(text string, resolved *schema.File, normalize bool) (string, error) {
	file, err := parseProtobuf(text)
	if err != nil {
		// The registry's parser takes a little more than protoc's; such text is kept as sent.
		return text, nil
	}
	p := protoPrinter{file: file, normalize: normalize, types: map[string]bool{}}
	if normalize {
		for _, reached := range resolved.Closure() {
			p.learnTypes(reached.Text.Content)
		}
	}
	var members []member
	switch {
	case file.Edition != nil:
		members = []member{{text: fmt.Sprintf("edition = %q;\n", file.Edition.Edition.AsString())}}
	case file.Syntax != nil && (!normalize || file.Syntax.Syntax.AsString() != "proto2"):
		members = []member{{text: fmt.Sprintf("syntax = %q;\n", file.Syntax.Syntax.AsString())}}
	}
	return p.join(append(members, p.members(file, packageOf(file))...), false), nil
}

func packageOf(file *ast.FileNode) string {
	for _, declaration := range file.Decls {
		if named, ok := declaration.(*ast.PackageNode); ok {
			return "." + string(named.Name.AsIdentifier())
		}
	}
	return ""
}

func (p protoPrinter) join(members []member, isEnum bool) string {
	slices.SortStableFunc(members, func(a, b member) int {
		if !p.normalize || a.section != b.section {
			return int(a.section - b.section)
		}
		return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.key, b.key))
	})
	var text strings.Builder
	for i, m := range members {
		if i > 0 && !isEnum && m.section != members[i-1].section && (m.section != enumSection || members[i-1].section != messageSection) {
			text.WriteString("\n")
		}
		text.WriteString(m.text)
	}
	return text.String()
}

func (p protoPrinter) block(head string, node ast.CompositeNode, scope string) string {
	_, isEnum := node.(*ast.EnumNode)
	body := p.join(p.members(node, scope), isEnum)
	if body == "" {
		return head + " {}\n"
	}
	return head + " {\n" + indent(body) + "}\n"
}

func indent(text string) string {
	lines := slices.Collect(strings.Lines(text))
	for i, line := range lines {
		if line != "\n" {
			lines[i] = "  " + line
		}
	}
	return strings.Join(lines, "")
}

func (p protoPrinter) members(parent ast.CompositeNode, scope string) (members []member) {
	add := func(in section, key, text string) {
		members = append(members, member{section: in, key: key, text: text})
	}
	for _, child := range parent.Children() {
		switch node := child.(type) {
		case *ast.PackageNode:
			members = append(members, member{number: 1, text: "package " + scope[1:] + ";\n"})
		case *ast.ImportNode:
			if node.Weak == nil {
				add(importSection, node.Name.AsString(), p.tokens(node)+"\n")
			}
		case *ast.OptionNode:
			add(optionSection, p.tokens(node.Name), "option "+p.option(node, "")+";\n")
		case *ast.ReservedNode:
			members = append(members, p.reserved(node)...)
		case *ast.ExtensionRangeNode:
			add(rangeSection, "", p.tokens(node)+"\n")
		case *ast.OneofNode:
			add(oneofSection, node.Name.Val, p.block("oneof "+node.Name.Val, node, scope))
		case *ast.MessageNode:
			if !p.normalize || mapEntry(parent, node.Name.Val) == nil {
				add(messageSection, "", p.block("message "+node.Name.Val, node, scope+"."+node.Name.Val))
			}
		case *ast.EnumNode:
			add(enumSection, "", p.block("enum "+node.Name.Val, node, scope))
		case *ast.ExtendNode:
			add(extendSection, "", p.block("extend "+p.typeName(node.Extendee, scope), node, scope))
		case *ast.ServiceNode:
			add(serviceSection, "", p.block("service "+node.Name.Val, node, scope))
		case *ast.RPCNode:
			add(fieldSection, "", p.method(node, scope))
		case *ast.EnumValueNode:
			number, _ := node.Number.AsInt64()
			text := fmt.Sprintf("%s = %d%s;\n", node.Name.Val, number, p.compactOptions(node.Options, ""))
			members = append(members, member{section: fieldSection, number: number, text: text})
		case ast.FieldDeclNode:
			members = append(members, p.field(node, parent, scope))
		}
	}
	return members
}

func (p protoPrinter) field(node ast.FieldDeclNode, parent ast.CompositeNode, scope string) member {
	label, kind := "", ""
	switch field := node.(type) {
	case *ast.FieldNode:
		label, kind = p.label(field.Label), p.typeName(field.FldType, scope)
		if entry := mapEntry(parent, kind[strings.LastIndex(kind, ".")+1:]); p.normalize && entry != nil {
			label, kind = "", p.mapType(entry[0].FldType, entry[1].FldType, scope)
		}
	case *ast.MapFieldNode:
		kind = p.mapType(field.MapType.KeyType, field.MapType.ValueType, scope)
	case *ast.GroupNode:
		label, kind = p.label(field.Label), "group"
	}
	name := p.tokens(node.FieldName())
	m := member{section: fieldSection}
	if tag, ok := node.FieldTag().(*ast.UintLiteralNode); ok && tag != nil {
		m.number = int64(tag.Val)
	}
	head := fmt.Sprintf("%s%s %s = %d%s", label, kind, name, m.number, p.compactOptions(node.GetOptions(), kind))
	m.text = head + ";\n"
	if group, ok := node.(*ast.GroupNode); ok {
		m.text = p.block(head, group, scope+"."+name)
	}
	return m
}

func (p protoPrinter) label(label ast.FieldLabel) string {
	if !label.IsPresent() {
		return ""
	}
	return label.Val + " "
}

func (p protoPrinter) method(node *ast.RPCNode, scope string) string {
	side := func(kind *ast.RPCTypeNode) string {
		if kind.Stream != nil {
			return "stream " + p.typeName(kind.MessageType, scope)
		}
		return p.typeName(kind.MessageType, scope)
	}
	head := fmt.Sprintf("rpc %s (%s) returns (%s)", node.Name.Val, side(node.Input), side(node.Output))
	if len(node.Decls) == 0 {
		return head + ";\n"
	}
	return p.block(head, node, scope)
}

func (p protoPrinter) reserved(node *ast.ReservedNode) (members []member) {
	if !p.normalize || len(node.Identifiers) > 0 {
		return []member{{section: reservedSection, text: p.tokens(node) + "\n"}}
	}
	for _, numbers := range node.Ranges {
		start, _ := numbers.StartVal.AsInt64()
		members = append(members, member{section: reservedSection, number: start, text: "reserved " + p.tokens(numbers) + ";\n"})
	}
	for _, name := range node.Names {
		members = append(members, member{reservedSection, unlimited, name.AsString(), "reserved " + p.tokens(name) + ";\n"})
	}
	return members
}
