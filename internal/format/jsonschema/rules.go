package jsonschema

import "github.com/schemagate/schemagate/internal/finding"

// Rules implements schema.Engine.
func (Engine) Rules() []finding.Rule {
	return []finding.Rule{
		invalidKeyword, invalidPattern, brokenReference, unresolvedReference,
		typeChanged, constraintChanged, enumChanged, requiredChanged, openObjectProperty, closedObjectProperty,
		additionalPropertiesChanged, itemsChanged, restructured, registryCrash,
	}
}

// The registry refuses the schema itself.
var (
	invalidKeyword = finding.Rule{
		ID: "json/invalid-keyword", Kind: finding.Invalid, Severity: finding.Error,
		Summary: "a keyword has a value that its draft does not allow",
		Why:     "The registry refuses a schema in which a keyword that it knows has the wrong form. Without $schema it reads draft 7.",
		Fix:     "correct the value, or set $schema to the draft that the file is written in",
	}
	invalidPattern = finding.Rule{
		ID: "json/invalid-pattern", Kind: finding.Invalid, Severity: finding.Error,
		Summary: "a pattern is not a valid Java regular expression",
		Why:     "The registry compiles patterns with Java, which refuses some that JavaScript accepts, such as a bare { or a [ inside a class.",
		Fix:     `escape each literal bracket and brace, as in "^\\{[a-z]+\\}$"`,
	}
	brokenReference = finding.Rule{
		ID: "json/broken-reference", Kind: finding.Invalid, Severity: finding.Error,
		Summary: "a $ref points at nothing, or an address is malformed",
		Why:     "The file is there, but it has no schema where the pointer or anchor leads, so nothing says what the value may be.",
		Fix:     "point the $ref at a definition that exists; in a pointer write / as ~1, a space as %20 and + as %2B",
	}
	unresolvedReference = finding.Rule{
		ID: "json/unresolved-reference", Kind: finding.Invalid, Severity: finding.Error,
		Summary: "a $ref names a file that was not found",
		Why:     "A $ref is matched with the $id of a file in the repository, or else read as a path. Nothing is downloaded.",
		Fix:     "correct the $ref, add the file's folder to import_roots, or pin a registered version under references",
	}
)

// The registry refuses the change.
var (
	typeChanged = finding.Rule{
		ID: "json/type-changed", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "a value's type changed",
		Why:     "The writer may send a kind of value that the reader's schema refuses.",
		Fix:     "keep the type and add a new property for the new one, or publish under a new subject",
	}
	constraintChanged = finding.Rule{
		ID: "json/constraint-changed", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "a bound, pattern or other constraint is stricter in the reader",
		Why:     "The writer may send a value that is outside the reader's limits.",
		Fix:     "keep the constraint as it was and enforce the new one in the application, or publish under a new subject",
	}
	enumChanged = finding.Rule{
		ID: "json/enum-changed", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "the reader's enum or const lacks a value of the writer's",
		Why:     "A JSON Schema enum has no fallback: a reader refuses the whole message if a value is not in its list.",
		Fix:     "keep every value that was ever written, and say in the description which are no longer sent",
	}
	requiredChanged = finding.Rule{
		ID: "json/required-changed", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "the reader requires a property that the writer may leave out",
		Why:     "Messages without the property fail validation.",
		Fix:     `leave the property out of "required", or publish under a new subject`,
	}
	openObjectProperty = finding.Rule{
		ID: "json/open-object-property", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "an optional property was added to, or removed from, an open object",
		Why: `An object without "additionalProperties": false allows any value under any other name, so the writer may already use the name for ` +
			"something else. That is rare in practice, but the strict policy refuses it.",
		Fix: `set the subject's compatibilityPolicy to LENIENT in the registry and json_policy: lenient in the config; ` +
			`or declare the property with a description and no type; or start a new subject whose objects have "additionalProperties": false`,
	}
	closedObjectProperty = finding.Rule{
		ID: "json/closed-object-property", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "a property was removed from, or added to, a closed object",
		Why:     "A reader whose object is closed refuses a message with a property that it does not declare.",
		Fix:     `keep the property, out of "required" and marked "deprecated": true`,
	}
	additionalPropertiesChanged = finding.Rule{
		ID: "json/additional-properties-changed", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "an object was closed or opened to undeclared properties",
		Why:     "The writer may send properties that it does not declare, and the reader refuses them.",
		Fix:     "keep the object as open or closed as it was, or use the LENIENT policy (json_policy: lenient) if producers send only what they declare",
	}
	itemsChanged = finding.Rule{
		ID: "json/items-changed", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "an array's items or a tuple's positions changed",
		Why:     "The writer may send an item that the reader does not allow at that position.",
		Fix:     "keep the array as it was and add a new property for the new form, or publish under a new subject",
	}
	restructured = finding.Rule{
		ID: "json/restructured", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "a schema was rewritten in a form that the registry cannot match",
		Why: "The registry compares forms, not the documents that they allow. It refuses const turned into enum, anyOf into oneOf, " +
			"merged or nested branches and an added $ref hop, even where every message stays valid.",
		Fix: "keep the old form, and widen it only by adding branches or values to it",
	}
	registryCrash = finding.Rule{
		ID: "json/registry-crash", Kind: finding.Compatibility, Severity: finding.Error,
		Summary: "the registry fails with HTTP 500 when it compares these versions",
		Why:     "A few constructs crash the registry's comparison, so it gives no verdict and does not register the schema.",
		Fix:     "undo the change, or register this one version with the subject's compatibility set to NONE",
	}
)
