package registrytest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// avroPrinter rewrites an Avro schema in place, as the Java library prints it: known
// keys first and in its order, and names relative to the enclosing namespace.
type avroPrinter struct{ normalize bool }

func printAvro(text string, normalize bool) (string, error) {
	value, err := jsontree.Parse(text, jsontree.Dialect{Comments: true, TrailingText: true})
	if err != nil {
		return "", err
	}
	return avroPrinter{normalize}.schema(respell(value, normalize, javaDouble), "").JSON(), nil
}

func textOf(value *jsontree.Value) string {
	if !value.Is(jsontree.String) {
		return ""
	}
	return value.Text
}

func isPrimitive(name string) bool {
	return slices.Contains([]string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}, name)
}

func shorten(name *jsontree.Value, namespace string) *jsontree.Value {
	if short, ok := strings.CutPrefix(name.Text, namespace+"."); ok && !strings.Contains(short, ".") && !isPrimitive(short) {
		name.Text = short
	}
	return name
}

func (p avroPrinter) schema(node *jsontree.Value, namespace string) *jsontree.Value {
	for i, branch := range node.Items {
		node.Items[i] = p.schema(branch, namespace)
	}
	if node.Kind == jsontree.String {
		return shorten(node, namespace)
	}
	switch kind := textOf(node.Get("type")); {
	case kind == "record" || kind == "error" || kind == "enum" || kind == "fixed":
		p.named(node, namespace)
	case kind == "array" || kind == "map":
		key := map[string]string{"array": "items", "map": "values"}[kind]
		if inner := node.Get(key); inner != nil {
			*inner = *p.schema(inner, namespace)
		}
		arrange(node, "type", key, "*")
	case isPrimitive(kind) && len(node.Members) > 1:
		arrange(node, "type", "*")
	case kind != "":
		return shorten(node.Get("type"), namespace)
	}
	return node
}

func (p avroPrinter) named(node *jsontree.Value, outer string) {
	name, namespace := textOf(node.Get("name")), outer
	if declared := node.Get("namespace"); declared.Is(jsontree.String) {
		namespace = declared.Text
	}
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		namespace, node.Get("name").Text = name[:dot], name[dot+1:]
	}
	drop(node, "namespace")
	if namespace != outer {
		node.Members = append(node.Members, jsontree.Member{Key: "namespace", Value: &jsontree.Value{Kind: jsontree.String, Text: namespace}})
	}
	for _, alias := range p.aliases(node) {
		shorten(alias, namespace)
	}
	for _, field := range items(node.Get("fields")) {
		p.field(field, namespace)
	}
	arrange(node, "type", "name", "namespace", "doc", "fields", "symbols", "size", "default", "*", "aliases")
}

func (p avroPrinter) field(field *jsontree.Value, namespace string) {
	kind := field.Get("type")
	if kind == nil {
		return
	}
	*kind = *p.schema(kind, namespace)
	if textOf(field.Get("order")) == "ascending" {
		drop(field, "order")
	}
	p.aliases(field)
	if fallback := field.Get("default"); p.normalize && fallback != nil {
		first := kind
		if len(kind.Items) > 0 {
			first = kind.Items[0]
		}
		switch name := cmp.Or(textOf(first), textOf(first.Get("type"))); {
		case fallback.Kind == jsontree.Number && (name == "float" || name == "double"):
			fallback.Text = javaDouble(fallback.Text)
		case first != kind && misfits(fallback, name):
			drop(field, "default")
		}
	}
	arrange(field, "name", "type", "doc", "default", "order", "aliases", "*")
}

// misfits reports whether a string or number default is none of a primitive type.
func misfits(fallback *jsontree.Value, kind string) bool {
	isText := kind == "string" || kind == "bytes"
	return isPrimitive(kind) && (fallback.Kind == jsontree.String && !isText ||
		fallback.Kind == jsontree.Number && kind != "int" && kind != "long")
}

func (p avroPrinter) aliases(node *jsontree.Value) []*jsontree.Value {
	aliases := items(node.Get("aliases"))
	if p.normalize {
		slices.SortFunc(aliases, func(a, b *jsontree.Value) int { return strings.Compare(a.Text, b.Text) })
	}
	return aliases
}

func items(list *jsontree.Value) []*jsontree.Value {
	if list == nil {
		return nil
	}
	return list.Items
}

func drop(object *jsontree.Value, key string) {
	object.Members = slices.DeleteFunc(object.Members, func(m jsontree.Member) bool { return m.Key == key })
}

// arrange orders an object's keys; "*" stands for all that are not named.
func arrange(object *jsontree.Value, order ...string) {
	rank := func(m jsontree.Member) int {
		if at := slices.Index(order, m.Key); at >= 0 {
			return at
		}
		return slices.Index(order, "*")
	}
	slices.SortStableFunc(object.Members, func(a, b jsontree.Member) int { return rank(a) - rank(b) })
}
