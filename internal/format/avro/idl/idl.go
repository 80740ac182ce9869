// Package idl turns Avro IDL, in protocol or schema syntax, into the JSON that
// Apache Avro's compiler gives, with spans that point into the IDL text.
//
// It reads one text and follows no import. What JSON schemas can get wrong too,
// such as a bad default or an undefined name, is left to package avro.
package idl

import (
	"github.com/schemagate/schemagate/internal/format/jsontree"
	"github.com/schemagate/schemagate/internal/schema"
)

// MaxNameLength bounds a namespace, a type's own name and its aliases, which are repeated for every use and member.
const MaxNameLength = 1024

// File is one parsed text. Its values name other types by full name, and never
// define a type inside another.
type File struct {
	// Main is the type of the `schema` line, or nil.
	Main *jsontree.Value
	// Types are the records, errors, enums and fixed types, as written.
	Types   []*jsontree.Value
	Imports []Import
}

// Import is one import statement.
type Import struct {
	// Kind is idl, schema or protocol.
	Kind string
	// Path is as written: relative to the importing file.
	Path string
	Span schema.Span
}

// Parse reads an IDL text. The error is a *schema.SyntaxError.
func Parse(content string) (*File, error) {
	p := parser{scanner: scanner{content: content}}
	p.advance()
	p.document()
	if p.fault != nil {
		return nil, p.fault
	}
	return &p.file, nil
}
