package check

import (
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// Standing says where a valid candidate stands among its subject's versions.
type Standing struct {
	// Latest is nil if the subject has no live version.
	Latest *registry.Version
	// Match is the live version that registering the candidate would return, or nil.
	Match *registry.Version

	// The rest is read only for a subject whose latest version differs.
	candidate schema.Schema
	stored    []registry.Version
	versions  []history.Version
}

// Current reports whether the candidate is the subject's latest version.
func (s *Standing) Current() bool { return s.Match != nil && s.Match.Version == s.Latest.Version }

// Standing looks a valid item up in the registry, once. It costs no request if the item is up to date.
func (i *Item) Standing() (*Standing, error) { return i.standing() }

func (g *Gate) findStanding(item *Item) (*Standing, error) {
	latest, err := g.live.Source.Latest(g.ctx, item.Subject)
	if err != nil {
		return nil, err
	}
	s := &Standing{Latest: latest}
	if s.candidate, _ = item.link(); latest == nil || s.candidate == nil {
		return s, nil
	}
	newest, err := g.live.Link(g.ctx, latest, item.LinkOptions())
	if err != nil {
		return nil, err
	}
	if schema.Same(s.candidate, newest.Schema) && sameMetadata(item, latest.Metadata) {
		s.Match = latest
		return s, nil
	}
	if err := g.readVersions(item, s); err != nil {
		return nil, err
	}
	for i, version := range s.versions {
		if !version.ID.Deleted && schema.Same(s.candidate, version.Schema) && sameMetadata(item, s.stored[i].Metadata) {
			s.Match = &s.stored[i]
		}
	}
	if s.Match == nil {
		err = g.confirmDifferent(item, s)
	}
	return s, err
}

// readVersions links every version as the subject's normalize setting reads it.
func (g *Gate) readVersions(item *Item, s *Standing) error {
	options := item.LinkOptions()
	normalize, err := g.Normalize(item)
	if err != nil {
		return err
	}
	if normalize != options.Normalize {
		options.Normalize = normalize
		if normalized, _ := g.catalog.Library.Link(item.Graph(), item.Type, options); normalized != nil {
			s.candidate = normalized
		}
	}
	stored, err := g.live.Source.Versions(g.ctx, item.Subject)
	if err != nil {
		return err
	}
	s.stored, s.versions = nil, nil
	for _, version := range stored {
		linked, err := g.live.Link(g.ctx, &version, options)
		if err != nil && version.Deleted {
			continue // it decides nothing, and its references may be gone
		}
		if err != nil {
			return err
		}
		s.stored, s.versions = append(s.stored, version), append(s.versions, linked)
		if !version.Deleted {
			s.Latest = &version
		}
	}
	return nil
}

// Normalize reports whether the item is registered normalized: the config or the subject may ask for it.
func (g *Gate) Normalize(item *Item) (bool, error) {
	settings, err := g.live.Source.Settings(g.ctx, item.Subject)
	return settings.Normalize || item.LinkOptions().Normalize, err
}

// confirmDifferent asks the server, whose printing of a schema loses details that ours keeps.
func (g *Gate) confirmDifferent(item *Item, s *Standing) error {
	if g.options.Server == nil {
		return nil
	}
	request, err := g.Request(item)
	if err != nil || !request.Complete() {
		return nil //nolint:nilerr // what keeps the request from being built is reported when the server is asked for its verdict
	}
	normalize, err := g.Normalize(item)
	if err != nil {
		return err
	}
	found, err := g.options.Server.Lookup(g.ctx, item.Subject, request.Schema, normalize)
	if registry.ClassOf(err) == registry.InvalidSchema || err == nil && (found == nil || found.PinsOtherwise(request.Schema)) {
		return nil
	}
	if err != nil {
		return err
	}
	for i, version := range s.stored {
		if !version.Deleted && (version.Version == found.Version || version.Version == s.Latest.Version && version.Text == found.Text &&
			slices.Equal(version.References, found.References) && sameMetadata(item, version.Metadata)) {
			s.Match = &s.stored[i]
		}
	}
	return nil
}

// sameMetadata compares metadata only where the contract declares some, since it is inherited otherwise.
func sameMetadata(item *Item, stored *registry.Metadata) bool {
	declared := item.Settings.Metadata
	if declared == nil {
		return true
	}
	var actual registry.Metadata
	if stored != nil {
		actual = *stored
	}
	properties := maps.Clone(actual.Properties)
	delete(properties, registry.VersionProperty)
	sameSet := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return maps.Equal(declared.Properties, properties) && maps.EqualFunc(declared.Tags, actual.Tags, sameSet) && sameSet(declared.Sensitive, actual.Sensitive)
}

func metadataOf(c *contract.Contract) *registry.Metadata {
	declared := c.Settings.Metadata
	if declared == nil {
		return nil
	}
	return &registry.Metadata{Properties: declared.Properties, Tags: declared.Tags, Sensitive: declared.Sensitive}
}
