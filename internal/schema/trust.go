package schema

import (
	"errors"
	"fmt"
)

// ErrOpaque is why a schema that reaches an opaque file can neither be published nor code a sample.
var ErrOpaque = errors.New("the schema has a pinned reference, which only the registry holds; run with the registry or with --snapshot")

// ErrUndecided is why a sample that is past a limit is neither written nor refused.
var ErrUndecided = errors.New("it cannot be validated")

// MaxValues bounds one message. Defaults and unset fields can multiply through a
// small schema, so the sizes of the schema and the sample do not.
const MaxValues = 1 << 20

// ErrTooLarge is the ErrUndecided of a message past MaxValues.
var ErrTooLarge = fmt.Errorf("%w: the message holds more than the limit of %d values", ErrUndecided, MaxValues)

// Trusting is a Schema that can take the content of opaque files on trust. What it seeks
// there matches any type of the same name, so the caller must see that nothing else changed.
type Trusting interface {
	// Trusted lists the types that were sought in opaque files, by name.
	Trusted() []string
	// Source says where the schema has a type that it, or another version, trusts by that name.
	Source(name string) Source
}

// Trusts reports whether a schema takes any type on trust.
func Trusts(s Schema) bool { return len(s.(Trusting).Trusted()) > 0 }

// Source is where a type comes from. The zero value is that of a type which is not used.
type Source struct {
	// Readable says that the definition is at hand.
	Readable bool
	// Pins lists the opaque versions that may hold it.
	Pins []Pin
}
