package protobuf

import (
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/bufbuild/protocompile/ast"

	"github.com/schemagate/schemagate/internal/schema"
)

// plainParser reads the constructs that most contracts keep to, several times faster than
// protocompile, whose parser would take most of a run. It makes the same tree, as far as the
// builder looks at it. It reports no errors: at anything else it gives up, and protocompile decides.
type plainParser struct {
	plainTokens
	fields arena[ast.FieldNode]
}

var plainParsers = sync.Pool{New: func() any { return &plainParser{} }}

// parse returns a file's tree and the spans of its tokens, or nil if it gives up. Both last until the next call.
func (p *plainParser) parse(content string) (*ast.FileNode, []schema.Span) {
	p.plainTokens = plainTokens{content: content, spans: p.spans[:0], names: p.names[:0], numbers: p.numbers[:0], symbols: p.symbols[:0]}
	p.fields = p.fields[:0]
	p.scan(0)
	p.require(!strings.Contains(content, "\x00") && utf8.ValidString(content))
	p.expect("syntax")
	p.expect("=")
	file := &ast.FileNode{Syntax: &ast.SyntaxNode{Syntax: p.text()}}
	p.expect(";")
	for p.next != "" {
		file.Decls = append(file.Decls, p.fileElement())
	}
	if p.gaveUp {
		return nil, nil
	}
	return file, p.spans
}

func (p *plainParser) fileElement() ast.FileElement {
	switch {
	case p.accept("message"):
		return p.message()
	case p.accept("enum"):
		return p.enum()
	case p.accept("option"):
		return ended(p, p.option())
	case p.accept("import"):
		return ended(p, &ast.ImportNode{Name: p.text()})
	}
	p.expect("package")
	p.require(!strings.HasPrefix(p.next, "."))
	return ended(p, &ast.PackageNode{Name: p.dottedName()})
}

// ended moves past the semicolon after a statement.
func ended[T any](p *plainParser, statement T) T {
	p.expect(";")
	return statement
}

// block reads elements between braces.
func block[T any](p *plainParser, element func() T) (elements []T) {
	for p.expect("{"); p.inBlock(); {
		elements = append(elements, element())
	}
	return elements
}

// separated reads one or more items between commas.
func separated[T any](p *plainParser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func (p *plainParser) message() *ast.MessageNode {
	return &ast.MessageNode{Name: p.name(), MessageBody: ast.MessageBody{Decls: block(p, p.messageElement)}}
}

func (p *plainParser) messageElement() ast.MessageElement {
	var label ast.FieldLabel
	switch p.next {
	case "message":
		p.take()
		return p.message()
	case "enum":
		p.take()
		return p.enum()
	case "option":
		p.take()
		return ended(p, p.option())
	case "reserved":
		p.take()
		return ended(p, p.reserved())
	case "oneof":
		p.take()
		return &ast.OneofNode{Name: p.name(), Decls: block(p, func() ast.OneofElement { return p.field(ast.FieldLabel{}) })}
	case "map":
		return p.mapField()
	case "optional", "required", "repeated":
		keyword := ast.NewKeywordNode(p.take())
		label = ast.FieldLabel{KeywordNode: keyword, Required: keyword.Val == "required", Repeated: keyword.Val == "repeated"}
	}
	return p.field(label)
}

func (p *plainParser) field(label ast.FieldLabel) *ast.FieldNode {
	return p.fields.keep(&ast.FieldNode{Label: label, FldType: p.typeName(), Name: p.name(), Tag: p.tag(), Options: p.options(), Semicolon: p.symbol(";")})
}

func (p *plainParser) mapField() *ast.MapFieldNode {
	keyword, open := ast.NewKeywordNode(p.take()), p.symbol("<")
	p.require(isMapKey(scalarKind(p.next)))
	types := ast.NewMapTypeNode(keyword, open, p.name(), p.symbol(","), p.typeName(), p.symbol(">"))
	return &ast.MapFieldNode{MapType: types, Name: p.name(), Tag: p.tag(), Options: p.options(), Semicolon: p.symbol(";")}
}

func (p *plainParser) tag() *ast.UintLiteralNode {
	p.expect("=")
	return p.number()
}

func (p *plainParser) enum() *ast.EnumNode {
	return &ast.EnumNode{Name: p.name(), Decls: block(p, p.enumElement)}
}

func (p *plainParser) enumElement() ast.EnumElement {
	switch {
	case p.accept("option"):
		return ended(p, p.option())
	case p.accept("reserved"):
		return ended(p, p.reserved())
	}
	return &ast.EnumValueNode{Name: p.name(), Number: p.tag(), Options: p.options(), Semicolon: p.symbol(";")}
}

func (p *plainParser) reserved() *ast.ReservedNode {
	if strings.HasPrefix(p.next, `"`) {
		return &ast.ReservedNode{Names: separated(p, func() ast.StringValueNode { return p.text() })}
	}
	return &ast.ReservedNode{Ranges: separated(p, func() *ast.RangeNode {
		numbers := &ast.RangeNode{StartVal: p.number()}
		if p.accept("to") {
			numbers.EndVal = p.number()
		}
		return numbers
	})}
}

func (p *plainParser) options() *ast.CompactOptionsNode {
	if !p.accept("[") {
		return nil
	}
	list := &ast.CompactOptionsNode{Options: separated(p, p.option)}
	p.expect("]")
	return list
}

// option reads a name of one part, and a string, a word or a whole number.
func (p *plainParser) option() *ast.OptionNode {
	var name *ast.FieldReferenceNode
	if p.next == "(" {
		name = ast.NewExtensionFieldReferenceNode(p.symbol("("), p.dottedName(), p.symbol(")"))
	} else {
		name = ast.NewFieldReferenceNode(p.name())
	}
	node := &ast.OptionNode{Name: ast.NewOptionNameNode([]*ast.FieldReferenceNode{name}, nil)}
	switch p.expect("="); {
	case strings.HasPrefix(p.next, `"`):
		node.Val = p.text()
	case isName(p.next):
		node.Val = p.name()
	default:
		node.Val = p.number()
	}
	return node
}
