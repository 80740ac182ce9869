package schema

// Scope is a place in a message where fields stand: its top, or the inside of a field,
// through unions, lists and maps. It serves one goroutine.
type Scope interface {
	// Key is equal for two scopes of one schema only if they have the same fields.
	Key() string
	// Names lists the fields, each name once.
	Names() []string
	// Field finds a field. Inside an opaque type every name is found, as an empty Element.
	Field(name string) (Element, bool)
	// Below returns the inside of a field, which is empty if there is none.
	Below(name string) Scope
}

// ScopeAt follows field names from the top of a message.
func ScopeAt(s Schema, names ...string) Scope {
	scope := s.Top()
	for _, name := range names {
		scope = scope.Below(name)
	}
	return scope
}

// FieldAt returns the field that one or more names lead to.
func FieldAt(s Schema, names ...string) (Element, bool) {
	last := len(names) - 1
	return ScopeAt(s, names[:last]...).Field(names[last])
}
