package check

import (
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// Request is what registering a contract sends.
type Request struct {
	// Schema's references have version 0 where the supplier is not registered yet.
	Schema registry.Schema
	// Suppliers holds the contract behind each reference, or nil for one kept outside the contracts.
	Suppliers []*Item
}

// Complete reports whether every reference exists in the registry.
func (r Request) Complete() bool {
	return !slices.ContainsFunc(r.Schema.References, func(reference registry.Reference) bool { return reference.Version == 0 })
}

// UnpublishableError says why a valid contract cannot be sent to a registry.
type UnpublishableError struct {
	Reason string
	// advised says that the reason is an engine's, and holds its own advice.
	advised bool
}

func (e *UnpublishableError) Error() string { return e.Reason }

// Request builds the registration of a valid item. Types that have no subject are inlined where the format allows.
func (g *Gate) Request(item *Item) (Request, error) {
	request, orphan, err := g.buildRequest(item, item.Inline())
	if orphan != nil && item.Type != schema.Protobuf {
		request, orphan, err = g.buildRequest(item, true)
	}
	if orphan != nil {
		err = &UnpublishableError{Reason: fmt.Sprintf("%s imports %s, which is no contract and which the registry does not hold under the subject %q", item.File, orphan.File.Path, orphan.Name)}
	}
	return request, err
}

// buildRequest stops at an orphan: a reference that no subject supplies.
func (g *Gate) buildRequest(item *Item, inline bool) (request Request, orphan *schema.Reference, err error) {
	candidate, _ := item.link()
	publication, err := candidate.Publish(inline)
	if err != nil {
		return request, nil, &UnpublishableError{Reason: err.Error(), advised: true}
	}
	request.Schema = registry.Schema{Type: item.Type, Text: publication.Text, Metadata: metadataOf(item.Contract)}
	latest, err := g.live.Source.Latest(g.ctx, item.Subject)
	if err != nil {
		return request, nil, err
	}
	for _, reference := range publication.References {
		pin, supplier, err := g.locate(item, reference, latest)
		if err != nil {
			return request, nil, err
		}
		if pin == nil {
			return request, &reference, nil
		}
		request.Suppliers = append(request.Suppliers, supplier)
		request.Schema.References = append(request.Schema.References,
			registry.Reference{Name: reference.Name, Subject: registry.SeenFrom(item.Subject, pin.Subject), Version: pin.Version})
	}
	return request, nil, nil
}

// locate finds the subject and version that hold a referenced file.
func (g *Gate) locate(item *Item, reference schema.Reference, latest *registry.Version) (*schema.Pin, *Item, error) {
	if reference.File.Pin != nil {
		return reference.File.Pin, nil, nil
	}
	// The subject that the latest version uses comes first, so that a file with several keeps its place.
	var used []string
	if latest != nil {
		for _, old := range latest.References {
			if old.Name == reference.Name {
				used = append(used, registry.Qualify(latest.Subject, old.Subject))
			}
		}
	}
	suppliers := slices.DeleteFunc(slices.Clone(g.Set.OfFile(reference.File.Path)), func(c *contract.Contract) bool {
		return c.Settings.Record != "" && c.Type == schema.Avro // it registers one type, not the file
	})
	if len(suppliers) == 0 {
		pin, err := g.findRegistered(item, reference, append(used, registry.Qualify(item.Subject, reference.Name)))
		return pin, nil, err
	}
	supplier := g.ItemOf(suppliers[max(0, slices.IndexFunc(suppliers, func(c *contract.Contract) bool { return slices.Contains(used, c.Subject) }))])
	standing, err := supplier.Standing()
	if err != nil {
		return nil, nil, err
	}
	pin := &schema.Pin{Subject: supplier.Subject}
	if standing.Match != nil {
		pin.Version = standing.Match.Version
	}
	return pin, supplier, nil
}

// findRegistered looks for a file that is no contract where someone else would have registered it.
func (g *Gate) findRegistered(item *Item, reference schema.Reference, subjects []string) (*schema.Pin, error) {
	options := schema.LinkOptions{Lenient: true, Normalize: true}
	local, _ := g.catalog.Library.Link(&resolve.Graph{Root: reference.File}, item.Type, options)
	for _, subject := range slices.Compact(subjects) {
		stored, err := g.live.Source.Versions(g.ctx, subject)
		if err != nil {
			return nil, err
		}
		for _, version := range slices.Backward(stored) {
			if version.Deleted {
				continue
			}
			linked, err := g.live.Link(g.ctx, &version, options)
			if err != nil {
				return nil, err
			}
			if schema.Same(local, linked.Schema) {
				return &schema.Pin{Subject: subject, Version: version.Version}, nil
			}
		}
	}
	return nil, nil
}
