package registrytest

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

// tokens prints a node on one line, without its comments.
func (p protoPrinter) tokens(node ast.Node) string {
	text := ""
	_ = ast.Walk(node, &ast.SimpleVisitor{DoVisitTerminalNode: func(terminal ast.TerminalNode) error { // the visitor never fails
		token := p.file.NodeInfo(terminal).RawText()
		if token[0] == '\'' && !strings.Contains(token, `"`) {
			token = `"` + token[1:len(token)-1] + `"`
		}
		if text != "" && !strings.Contains(",;.:)]/", token) && !strings.Contains(".([-/", text[len(text)-1:]) {
			text += " "
		}
		text += strings.NewReplacer(`\\`, `\\`, `\u`, "u").Replace(token)
		return nil
	}})
	return text
}

func (p protoPrinter) option(node *ast.OptionNode, fieldType string) string {
	name, value := p.tokens(node.Name), p.tokens(node.Val)
	if name == "default" && fieldType == "bytes" {
		value = strings.Trim(value, `"`)
	}
	if number, ok := node.Val.(*ast.FloatLiteralNode); ok && p.normalize {
		value = strconv.FormatFloat(number.Val, 'g', -1, 64)
	}
	return name + " = " + value
}

func (p protoPrinter) compactOptions(node *ast.CompactOptionsNode, fieldType string) string {
	var options, last []string
	for _, option := range node.GetElements() {
		if text := p.option(option, fieldType); strings.HasPrefix(text, "json_name =") {
			last = append(last, text)
		} else {
			options = append(options, text)
		}
	}
	if p.normalize {
		name := func(option string) string { return option[:strings.Index(option, " = ")] }
		slices.SortStableFunc(options, func(a, b string) int { return strings.Compare(name(a), name(b)) })
	}
	switch options = append(options, last...); len(options) {
	case 0:
		return ""
	case 1:
		return " [" + options[0] + "]"
	}
	return " [\n" + indent(strings.Join(options, ",\n")) + "\n]"
}

func (p protoPrinter) mapType(key, value ast.IdentValueNode, scope string) string {
	return "map<" + p.typeName(key, scope) + ", " + p.typeName(value, scope) + ">"
}

// mapEntry returns the key and value of a nested message that is a map's entry spelled out.
func mapEntry(parent ast.CompositeNode, name string) []*ast.FieldNode {
	for _, child := range parent.Children() {
		message, ok := child.(*ast.MessageNode)
		if !ok || message.Name.Val != name {
			continue
		}
		var fields []*ast.FieldNode
		isEntry := false
		for _, declaration := range message.Decls {
			switch node := declaration.(type) {
			case *ast.FieldNode:
				fields = append(fields, node)
			case *ast.OptionNode:
				isEntry = isEntry || node.Name.Parts[0].Value() == "map_entry"
			}
		}
		if isEntry && len(fields) == 2 {
			return fields
		}
	}
	return nil
}

// typeName spells a type as written or, when normalizing, in full.
func (p protoPrinter) typeName(node ast.IdentValueNode, scope string) string {
	name := string(node.AsIdentifier())
	if !p.normalize || name[0] == '.' {
		return name
	}
	for ; scope != ""; scope = scope[:strings.LastIndex(scope, ".")] {
		if p.types[scope+"."+name] {
			return scope + "." + name
		}
	}
	// A dotted name that no reference defines is one of the registry's built-in types.
	if p.types["."+name] || strings.Contains(name, ".") {
		return "." + name
	}
	return name
}

func (p protoPrinter) learnTypes(text string) {
	var learn func(parent ast.CompositeNode, scope string)
	learn = func(parent ast.CompositeNode, scope string) {
		for _, child := range parent.Children() {
			switch node := child.(type) {
			case *ast.EnumNode:
				p.types[scope+"."+node.Name.Val] = true
			case *ast.MessageNode:
				p.types[scope+"."+node.Name.Val] = true
				learn(node, scope+"."+node.Name.Val)
			}
		}
	}
	if file, err := parseProtobuf(text); err == nil {
		learn(file, packageOf(file))
	}
}

// serializeProtobuf returns a file's unlinked descriptor in base64.
func serializeProtobuf(text string) (string, error) {
	file, err := parseProtobuf(text)
	if err != nil {
		return "", err
	}
	result, err := parser.ResultFromAST(file, false, reporter.NewHandler(nil))
	if err != nil {
		return "", err
	}
	descriptor := result.FileDescriptorProto()
	for _, message := range descriptor.GetMessageType() {
		for _, field := range message.GetField() {
			field.JsonName = nil
			if field.Type == nil {
				field.Type = descriptorpb.FieldDescriptorProto_TYPE_MESSAGE.Enum()
			}
			if field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL {
				field.Label = nil
			}
		}
	}
	data, err := proto.Marshal(descriptor)
	return base64.StdEncoding.EncodeToString(data), err
}
