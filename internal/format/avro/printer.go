package avro

import (
	"strconv"

	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

// printer writes a schema as compact JSON, defining each named type where it is first used.
type printer struct {
	out     []byte
	depth   int
	tooDeep bool
	known   map[*node]bool
	// referable says whether a type is left to a reference.
	referable  func(*node) bool
	references []schema.Reference
	listed     map[*schema.File]bool
}

func (p *printer) open(bracket byte) {
	p.out = append(p.out, bracket)
	p.depth++
	p.tooDeep = p.tooDeep || p.depth > schema.MaxNesting
}

func (p *printer) close(bracket byte) {
	p.out = append(p.out, bracket)
	p.depth--
}

// next separates items and members.
func (p *printer) next() {
	if last := p.out[len(p.out)-1]; last != '{' && last != '[' {
		p.out = append(p.out, ',')
	}
}

func (p *printer) key(key string) {
	p.next()
	p.out = append(jsontree.AppendQuoted(p.out, key), ':')
}

func (p *printer) text(key, text string) {
	p.key(key)
	p.out = jsontree.AppendQuoted(p.out, text)
}

func (p *printer) value(key string, value *jsontree.Value) {
	if value != nil {
		p.key(key)
		p.out = value.AppendJSON(p.out)
	}
}

func (p *printer) doc(doc docText) {
	if doc.stated {
		p.text("doc", doc.text)
	}
}

func (p *printer) properties(properties []jsontree.Member) {
	for _, member := range properties {
		p.value(member.Key, member.Value)
	}
}

func (p *printer) use(n *node, namespace string) {
	switch {
	case p.tooDeep:
	case n.kind.named():
		p.named(n, namespace)
	case n.kind == unionKind:
		p.open('[')
		for _, branch := range n.children {
			p.next()
			p.use(branch, namespace)
		}
		p.close(']')
	case len(n.children) == 0 && len(n.properties) == 0:
		p.out = jsontree.AppendQuoted(p.out, n.kind.String())
	default:
		p.open('{')
		p.text("type", n.kind.String())
		if len(n.children) > 0 {
			p.key(innerKey(n.kind))
			p.use(n.element(), namespace)
		}
		p.properties(n.properties)
		p.close('}')
	}
}

func (p *printer) named(n *node, namespace string) {
	if !p.known[n] {
		p.known[n] = true
		if !p.referable(n) {
			p.define(n, namespace)
			return
		}
		if !p.listed[n.file] {
			p.listed[n.file] = true
			p.references = append(p.references, schema.Reference{Name: n.name, File: n.file})
		}
	}
	p.out = jsontree.AppendQuoted(p.out, n.name)
}

func (p *printer) define(n *node, enclosing string) {
	p.open('{')
	if n.isError {
		p.text("type", "error")
	} else {
		p.text("type", n.kind.String())
	}
	namespace, short := splitName(n.name)
	p.text("name", short)
	if namespace != enclosing {
		p.text("namespace", namespace)
	}
	p.doc(n.doc)
	switch n.kind {
	case recordKind:
		p.fields(n, namespace)
	case enumKind:
		p.value("symbols", &jsontree.Value{Kind: jsontree.Array, Items: n.symbols})
		p.value("default", n.enumDefault)
	default:
		p.key("size")
		p.out = strconv.AppendInt(p.out, int64(n.size), 10)
	}
	p.properties(n.properties)
	p.value("aliases", n.aliases)
	p.close('}')
}

func (p *printer) fields(record *node, namespace string) {
	p.key("fields")
	p.open('[')
	for _, f := range record.fields {
		p.next()
		p.open('{')
		p.text("name", f.name)
		p.key("type")
		p.use(f.typ, namespace)
		p.doc(f.doc)
		p.value("default", f.written)
		if f.order != ascending {
			p.text("order", f.order.String())
		}
		p.value("aliases", f.aliases)
		p.properties(f.properties)
		p.close('}')
	}
	p.close(']')
}
