package source

// Holds says what a keyword's value is made of, in whichever draft knows it.
type Holds int

// The contents of a keyword.
const (
	Unknown      Holds = iota
	Data               // values and settings, never schemas
	Schemas            // a schema, or a list of them
	NamedSchemas       // an object whose values are schemas
)

// Content classifies a keyword.
func Content(keyword string) Holds {
	switch keyword {
	case "properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas":
		return NamedSchemas
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
		"additionalProperties", "unevaluatedProperties", "propertyNames",
		"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema":
		return Schemas
	case "type", "enum", "const", "default", "examples", "required", "dependentRequired",
		"title", "description", "deprecated", "readOnly", "writeOnly", "$comment",
		"$schema", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$ref", "$dynamicRef", "$recursiveRef",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "pattern", "format", "contentEncoding", "contentMediaType",
		"minItems", "maxItems", "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties":
		return Data
	}
	return Unknown
}
