package avro

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// This file holds what the registry does that no specification asks for.

// storedAlias gives the full name of a type's alias once the registry has stored it.
// A leading dot means no namespace, but storing drops the dot.
func storedAlias(alias, namespace string) string {
	if namespaceOf(alias) == "" {
		alias = shortName(alias)
	}
	return qualify(alias, namespace)
}

// registryAlias gives the writer's name that an alias matches. Before it is stored,
// one with a leading dot keeps the dot and so matches nothing.
func registryAlias(alias, namespace string, stored bool) string {
	if stored || namespace == "" {
		return storedAlias(alias, namespace)
	}
	return qualify(alias, namespace)
}

// findsNamesOnlyOnceDefined is true of a plain schema file: inside a namespace, a type
// without one is found only after its definition has ended.
func (d *document) findsNamesOnlyOnceDefined() bool { return len(d.types) == 0 }

// definedAfter reports whether an enum or fixed comes later in the file than a field
// that uses it. The registry cannot then check the field's default, and refuses it.
func definedAfter(n, record *node, f *field) bool {
	if n.file != record.file || !documentOf(n.file).findsNamesOnlyOnceDefined() {
		return false
	}
	return usesEarly(f.decl, n)
}

func usesEarly(decl *typeDecl, n *node) bool {
	for _, inner := range decl.inner {
		if usesEarly(inner, n) {
			return true
		}
	}
	return decl.kind == referenceKind && decl.name == n.name && decl.span.Start < n.span.Start
}

// numberInString reads the quoted default of a float or double, such as "NaN" or "1.5f".
// JSON has no spelling for the values that are not finite, so those stay strings.
func numberInString(written *jsontree.Value) (*jsontree.Value, bool) {
	text := strings.TrimSpace(written.Text)
	switch text {
	case "NaN", "+NaN", "-NaN":
		text = "NaN"
	case "Infinity", "+Infinity", "-Infinity":
	default:
		if last := len(text) - 1; last > 0 && strings.Contains("fFdD", text[last:]) {
			text = text[:last]
		}
		if strings.ContainsAny(text, "iInN_") {
			return written, false
		}
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return written, false
	}
	value := &jsontree.Value{Kind: jsontree.Number, Text: formatFloat(number, 64), Span: written.Span}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		value.Kind = jsontree.String
	}
	return value, true
}

// droppedByNormalizing reports a string or number default that misses its union's first branch.
func droppedByNormalizing(f *field) bool {
	if f.typ.kind != unionKind || len(f.typ.children) == 0 {
		return false
	}
	scalar := f.written.Kind == jsontree.String || f.written.Kind == jsontree.Number
	return scalar && !fitsScalar(f.typ.children[0].kind, f.written)
}

// missingDefaultCode is the registry's name for a reader's field that the writer lacks.
func missingDefaultCode(f *field) string {
	if f.typ.kind == enumKind && f.typ.enumDefault != nil {
		return typeMismatch
	}
	return missingDefault
}

// everyBranchLimit is the width up to which every branch of a reader's union is tried in
// order, as the registry does. A branch of another name cannot match, but trying it can
// meet an alias clash or leave a remembered result. Wider unions would take quadratic time.
const everyBranchLimit = 256
