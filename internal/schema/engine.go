package schema

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/schemagate/schemagate/internal/finding"
)

// Engine is all that schemagate knows about one format. Engines do no I/O and
// know no levels. They, and what they return, are safe for concurrent use.
type Engine interface {
	// Parse reads a text by its syntax alone. The error is a *SyntaxError.
	Parse(text *Text, syntax Syntax) (Document, error)
	// Link resolves a file with its references. It returns a schema, or else at
	// least one finding of kind invalid.
	Link(root *File, options LinkOptions) (Schema, []finding.Finding)
	// Rules lists every rule that the engine reports.
	Rules() []finding.Rule
}

// LinkOptions say how a file becomes a schema.
type LinkOptions struct {
	// Lenient reads as the registry reads a stored version, not a new one.
	Lenient bool
	// Record picks a type by its full or short name, in a file that has several.
	Record string
	// Normalize mirrors the registry's setting, which can change identity and verdict.
	Normalize bool
	// Inline says that the schema is published with no references, which can change a JSON Schema's verdict.
	Inline bool
}

// CompareOptions say how two versions meet.
type CompareOptions struct {
	Direction  finding.Direction
	JSONPolicy JSONPolicy
}

// Digest identifies content.
type Digest [sha256.Size]byte

// Schema is one version of a contract, with its references resolved. The receiver
// is always the newer version; other schemas passed in are of the same Type.
// Findings are placed in the receiver's files and worded as the change from old to new.
type Schema interface {
	Type() Type
	// Name is the full name of the record, as the record naming strategies use it, or "".
	Name() string
	// Identity is equal for two schemas if the registry takes them, with all that they
	// reach, for the same content. A schema and its registered Publication are equal.
	Identity() Digest
	// Compare judges one direction. The registry refuses the pair exactly if a
	// finding has kind compatibility; the other findings are hazards.
	Compare(old Schema, options CompareOptions) []finding.Finding
	// Review reports what concerns no direction: faults of this version alone, and
	// risks in the step from the previous one, which is nil for a new contract.
	Review(previous Schema) []finding.Finding
	// Outline lists the schema's elements, those of its references too, parents first.
	Outline() []Element
	// Top gives the fields at the top of a message.
	Top() Scope
	// Publish gives what a registry must be sent. Inline asks for no references.
	Publish(inline bool) (Publication, error)
	// Write encodes a sample, given as JSON, as a producer with this schema would.
	Write(sample []byte) ([]byte, error)
	// Read decodes what writer.Write returned, as a consumer with this schema would.
	// The value is built of nil, bool, int64, uint64, float64, string, []byte, []any and map[string]any.
	Read(writer Schema, message []byte) (any, error)
}

// Same reports whether two schemas, either of which may be nil, have the same content.
func Same(a, b Schema) bool {
	return a != nil && b != nil && a.Type() == b.Type() && a.Identity() == b.Identity()
}

// ShortIdentity ties a finding's fingerprint to one exact schema, so that its waiver covers no later change.
func ShortIdentity(s Schema) string {
	identity := s.Identity()
	return hex.EncodeToString(identity[:6])
}

// Publication is a schema as it is registered.
type Publication struct {
	Text       string
	References []Reference
}

// Sequenced is a Schema whose format has hazards that no single pair of versions shows.
type Sequenced interface {
	// Across takes every earlier version, oldest first. Each finding holds the
	// index of the version concerned in Against[0].Version.
	Across(history []Schema) []finding.Finding
}
