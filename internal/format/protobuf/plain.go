package protobuf

import (
	"strings"
	"unicode/utf8"

	"github.com/schemagate/schemagate/internal/schema"
)

// plainParser reads the constructs that most contracts keep to, straight into a document and many
// times faster than protocompile, whose parser would take most of a run. It reports no errors: at
// anything else it gives up, and protocompile decides.
type plainParser struct {
	plainTokens
	*draft
	// open holds the members so far of each declaration that has not ended, outermost first.
	open []*member
}

// parsePlain returns the document that parseInFull would, or nil if it gives up.
func parsePlain(content string) *document {
	p := plainParser{plainTokens: plainTokens{text: content}, draft: newDraft(content), open: make([]*member, 0, 64)}
	p.take()
	p.require(!strings.Contains(content, "\x00") && utf8.ValidString(content))
	p.expect("syntax")
	p.expect("=")
	syntax := p.quoted()
	p.doc.syntax, p.doc.syntaxSpan = syntax.text, syntax.span
	p.require(syntax.text == proto2 || syntax.text == proto3)
	p.expect(";")
	for p.next != "" {
		p.fileElement()
	}
	if p.gaveUp || p.tooLong != nil {
		return nil
	}
	return p.doc
}

func (p *plainParser) fileElement() {
	doc := p.doc
	switch {
	case p.bodyElement(&doc.body, nil):
		return
	case p.accept("import"):
		public, path := p.accept("public"), p.quoted()
		doc.imports = append(doc.imports, importLine{path: path.text, public: public, span: path.span})
	default:
		p.expect("package")
		p.require(doc.pkg == "" && len(doc.declarations) == 0 && !strings.HasPrefix(p.next, "."))
		p.setPackage(p.dottedName())
	}
	p.expect(";")
}

// bodyElement reads what may stand both in a file and in a message, and reports whether that came next.
func (p *plainParser) bodyElement(into *body, parent *declaration) bool {
	switch {
	case p.accept("message"):
		into.messages = append(into.messages, p.declaration(messageKind, parent))
	case p.accept("enum"):
		into.enums = append(into.enums, p.declaration(enumKind, parent))
	case p.accept("option"):
		into.options = append(into.options, p.option())
		p.expect(";")
	default:
		return false
	}
	return true
}

func (p *plainParser) declaration(kind declarationKind, parent *declaration) *declaration {
	d, first := p.declare(kind, parent, p.name()), len(p.open)
	for p.expect("{"); p.inBlock(); {
		switch {
		case p.accept("reserved"):
			d.reserved = append(d.reserved, p.reserved(d))
		case kind == messageKind:
			p.messageElement(d)
		case p.next == "option":
			p.bodyElement(&d.body, d)
		default:
			p.member(p.newMember(d))
		}
	}
	d.members.written, p.open = append(d.members.written, p.open[first:]...), p.open[:first]
	d.index()
	return d
}

func (p *plainParser) messageElement(message *declaration) {
	switch {
	case p.bodyElement(&message.body, message):
	case p.accept("oneof"):
		message.oneofs = append(message.oneofs, p.oneof(message))
	case p.next == "map":
		p.mapField(message)
	default:
		p.checkLabel(p.field(message, p.label()))
	}
}

func (p *plainParser) label() label {
	for _, stated := range [...]label{optional, repeated, required} {
		if p.accept(stated.String()) {
			return stated
		}
	}
	return noLabel
}

func (p *plainParser) oneof(message *declaration) *oneof {
	name := p.name()
	choice := &oneof{name: name.text, span: name.span}
	for p.expect("{"); p.inBlock(); {
		field := p.field(message, noLabel)
		field.setOneof(choice)
		choice.members = append(choice.members, field)
	}
	return choice
}

func (p *plainParser) field(message *declaration, stated label) *member {
	field := p.newMember(message)
	field.label = stated
	p.setType(&field.typ, message, p.typeName())
	p.member(field)
	p.checkBytesDefault(field)
	return field
}

func (p *plainParser) mapField(message *declaration) {
	field, start := p.newMember(message), p.take().span.Start
	p.expect("<")
	p.require(isMapKey(scalarKind(p.next)))
	key := p.take()
	p.expect(",")
	value := p.typeName()
	field.typ.span = extentOf(schema.Span{Start: start, End: p.end})
	p.expect(">")
	p.member(field)
	field.typ.inline = p.mapEntry(message, token{field.name, field.span.wide()}, key, value)
}

// member reads an enum value, or a field from its name on.
func (p *plainParser) member(m *member) {
	name := p.name()
	m.name, m.span = name.text, extentOf(name.span)
	p.expect("=")
	m.numberSpan = extentOf(p.span())
	m.number = p.number()
	if p.accept("[") {
		var list options
		for more := true; more; more = p.accept(",") {
			list = append(list, p.option())
		}
		m.setOptions(list)
		p.expect("]")
	}
	p.checkTrailingComment(m, p.end)
	p.expect(";")
	p.open = append(p.open, m)
}

func (p *plainParser) reserved(owner *declaration) (statement rangeStatement) {
	for names, more := p.atQuote(), true; more; more = p.accept(",") {
		if names {
			statement.names = append(statement.names, p.quoted().text)
		} else {
			statement.ranges = append(statement.ranges, p.numberRange(owner))
		}
	}
	p.expect(";")
	return statement
}

func (p *plainParser) numberRange(owner *declaration) numberRange {
	switch first := p.number(); {
	case !p.accept("to"):
		return numberRange{first, first}
	case p.accept("max"):
		return numberRange{first, owner.greatestNumber()}
	default:
		return numberRange{first, p.number()}
	}
}

// option reads a name of one part, and a string, a word or a whole number.
func (p *plainParser) option() option {
	set := option{span: p.span()}
	if p.accept("(") {
		set.name = "(" + p.dottedName().text + ")"
		p.expect(")")
	} else {
		set.name = p.name().text
	}
	p.expect("=")
	set.text, set.span.End = p.next, p.end
	switch {
	case p.atQuote():
		set.kind, set.text = textValue, p.quoted().text
	case isName(p.next):
		p.take()
	default:
		set.kind = numberValue
		p.number()
	}
	set.stored = set.text
	return set
}
