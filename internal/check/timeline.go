package check

import (
	"cmp"
	"slices"

	"github.com/schemagate/schemagate/internal/audience"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// anchor is the commit whose history dates things: the base, or else HEAD. It is "" where there is none.
func (g *Gate) anchor() (string, error) {
	switch {
	case g.base != nil:
		return g.base.Commit, nil
	case g.Repository == nil:
		return "", nil
	}
	return g.Repository.Head()
}

// timeline reads the registry's versions where it has the subject, and otherwise git's.
func (r *review) timeline() (audience.Timeline, error) {
	g, item := r.gate, r.item
	var live Standing
	if g.live != nil {
		if err := g.readVersions(item, &live); err != nil {
			return audience.Timeline{}, err
		}
	}
	if live.Latest == nil {
		chain, err := r.committedVersions(item.Settings.HistorySince)
		return audience.Timeline{Versions: trial.InSequence(chain.Versions), Cut: chain.Cut}, err
	}
	base := g.baseVersion(item)
	if base != nil && !slices.ContainsFunc(live.versions, func(version history.Version) bool { return schema.Same(version.Schema, base.Schema) }) {
		live.versions = append(live.versions, *base) // it awaits release
	}
	return audience.Timeline{Versions: trial.InSequence(live.versions)}, nil
}

// historyQuery asks for the contract's versions in git. It is false where those are another subject's.
func (r *review) historyQuery(since string) (history.Query, bool) {
	g, item := r.gate, r.item
	candidate, _ := item.link()
	query := history.Query{Contract: item.Contract, Graph: item.Graph(), Record: candidate.Name(), Since: since}
	if item.old != nil {
		query.Contract, query.Graph = item.old.Contract, item.old.graph()
	}
	// Nothing was written yet under one more subject for a file that has others.
	added := item.old == nil && g.base != nil && len(g.base.set.OfFile(item.File)) > 0
	return query, item.moved == nil && !added
}

// walk follows a contract back from the anchor, once for the level and the consumers alike.
func (r *review) walk(query history.Query) (history.Chain, error) {
	return r.chains.Get(query, func() (history.Chain, error) {
		commit, err := r.gate.anchor()
		if err != nil || commit == "" {
			return history.Chain{}, err
		}
		return r.gate.Git(commit).Versions(query)
	})
}

// committedVersions returns the contract's dated versions up to the anchor.
func (r *review) committedVersions(since string) (chain history.Chain, err error) {
	query, own := r.historyQuery(since)
	if !own {
		return chain, nil
	}
	if len(query.Contract.OlderFiles) == 0 {
		return r.walk(query)
	}
	for _, file := range append(slices.Clone(query.Contract.OlderFiles), query.Contract.File) {
		single := *query.Contract
		single.File = file
		part, err := r.walk(history.Query{Contract: &single})
		if err != nil {
			return chain, err
		}
		if chain.Cut = cmp.Or(chain.Cut, part.Cut); len(part.Versions) > 0 {
			version := part.Versions[len(part.Versions)-1]
			version.ID, version.Time = finding.Version{Source: finding.FromFile, File: file}, part.Versions[0].Time
			chain.Versions = append(chain.Versions, version)
		}
	}
	return chain, nil
}
