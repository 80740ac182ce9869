package schema

// ElementKind is what an element is, in words common to the formats.
type ElementKind string

// The kinds of element.
const (
	TypeElement  ElementKind = "type"       // a record, message, enum, definition or the document itself
	FieldElement ElementKind = "field"      // a field or property
	ValueElement ElementKind = "enum value" // a symbol or constant
	OtherElement ElementKind = "element"    // anything else: an import, a oneof, a branch, a service
)

// Element is one named part of a schema. Outlines serve what is the same in every
// format: diffs, docs, declared meaning, deprecation and the fields that consumers use.
type Element struct {
	Kind ElementKind
	// Key is unique in an outline and pairs the element with itself in another version.
	Key string
	// FormerKeys pair it with an older element too, as Avro's aliases do.
	FormerKeys []string
	// Parent is the Key of the element that holds this one, or "".
	Parent string
	// Path is spelled as in the findings about the element.
	Path string
	// Name is the element's own name, as a message's reader sees it.
	Name string
	// Type describes a field's type on one line, naming named types without expanding them.
	Type       string
	Doc        string
	Deprecated bool
	// Attributes hold everything else that is stated about the element: default,
	// examples, constraints, options, and custom properties under their own names.
	Attributes []Attribute
	File       *File
	Span       Span
}

// Attribute is one statement about an element. Values are compact JSON.
type Attribute struct {
	Name, Value string
	Span        Span
}
