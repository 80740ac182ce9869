package history

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// Registry turns a registry's versions into schemas. It is safe for concurrent use.
type Registry struct {
	Source  registry.Source
	Library *resolve.Library

	referenced memo.Map[string, *resolve.Parsed]
}

// Link resolves a stored version with the references that it was registered with.
// A version that cannot be read is an error, never an empty history.
func (r *Registry) Link(ctx context.Context, stored *registry.Version, options schema.LinkOptions) (Version, error) {
	root, err := r.file(ctx, stored, r.Library.Parse([]byte(stored.Text), stored.Type.Syntax()), map[schema.Pin]*schema.File{})
	if err != nil {
		return Version{}, err
	}
	// The registry holds the picked record itself, whatever it was called then.
	options.Lenient, options.Record = true, ""
	linked, faults := r.Library.Link(&resolve.Graph{Root: root}, stored.Type, options)
	if linked == nil {
		return Version{}, unreadable(faults[0])
	}
	return Version{ID: IDOf(stored), Schema: linked, Time: stored.Time}, nil
}

// Numbered reads the version of a contract's subject that has the number.
func (r *Registry) Numbered(ctx context.Context, c *contract.Contract, number int) (Version, error) {
	stored, err := r.Source.Versions(ctx, c.Subject)
	if err != nil {
		return Version{}, err
	}
	var numbers []string
	for i, version := range stored {
		if version.Version == number {
			return r.Link(ctx, &stored[i], c.LinkOptions())
		}
		numbers = append(numbers, strconv.Itoa(version.Version))
	}
	return Version{}, AbsentError(fmt.Sprintf("the registry has no version %d of %s; it has %s", number, c.Subject, cmp.Or(finding.List(numbers), "none")))
}

// IDOf identifies a stored version in reports.
func IDOf(stored *registry.Version) finding.Version {
	return finding.Version{Source: finding.FromRegistry, Version: stored.Version, ID: stored.ID, Deleted: stored.Deleted}
}

// Fetch returns the function that supplies a config's pinned references.
func (r *Registry) Fetch(ctx context.Context) contract.Fetch {
	return func(referrer string, pin schema.Pin) (*schema.File, error) {
		file, err := r.reference(ctx, schema.Pin{Subject: registry.Qualify(referrer, pin.Subject), Version: pin.Version}, map[schema.Pin]*schema.File{})
		if err == nil {
			file.Pin = &pin
		}
		return file, err
	}
}

func (r *Registry) reference(ctx context.Context, pin schema.Pin, files map[schema.Pin]*schema.File) (*schema.File, error) {
	if file := files[pin]; file != nil {
		return file, nil
	}
	if len(files) >= resolve.MaxFiles {
		return nil, unreadable(finding.Finding{Place: finding.Place{File: pin.String()}, Message: fmt.Sprintf("it is past the limit of %d references", resolve.MaxFiles)})
	}
	stored, err := r.Source.Version(ctx, pin.Subject, pin.Version)
	if err != nil {
		return nil, err
	}
	parsed, _ := r.referenced.Get(string(stored.Type)+stored.Text, func() (*resolve.Parsed, error) {
		return r.Library.Parse([]byte(stored.Text), stored.Type.Syntax()), nil
	})
	named := *stored
	named.Subject = pin.Subject
	return r.file(ctx, &named, parsed, files)
}

func (r *Registry) file(ctx context.Context, stored *registry.Version, parsed *resolve.Parsed, files map[schema.Pin]*schema.File) (*schema.File, error) {
	pin := schema.Pin{Subject: stored.Subject, Version: stored.Version}
	if fault, ok := parsed.Fault(pin.String()); ok {
		return nil, unreadable(fault)
	}
	file := &schema.File{Path: pin.String(), Text: parsed.Text, Document: parsed.Document, Pin: &pin}
	files[pin] = file
	for _, reference := range stored.References {
		target := schema.Pin{Subject: registry.Qualify(stored.Subject, reference.Subject), Version: reference.Version}
		supplier, err := r.reference(ctx, target, files)
		if err != nil {
			return nil, err
		}
		file.References = append(file.References, schema.Reference{Name: reference.Name, File: supplier})
	}
	return file, nil
}

func unreadable(fault finding.Finding) error {
	return &registry.Error{
		Class:   registry.Network,
		Message: fmt.Sprintf("cannot read the registry's %s: %s", fault.File, fault.Message),
		Hint:    "no verdict is possible without it; if the stored text is beyond repair, soft-delete that version",
	}
}
