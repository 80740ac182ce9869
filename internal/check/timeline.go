package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// timeline is the versions that a subject's messages were written with, oldest first.
type timeline struct {
	versions []trial.Earlier
	// cut is the error of a shallow clone that may hide older ones.
	cut error
}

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
func (g *Gate) timeline(item *Item) (timeline, error) {
	var live Standing
	if g.live != nil {
		if err := g.readVersions(item, &live); err != nil {
			return timeline{}, err
		}
	}
	if live.Latest == nil {
		chain, err := g.committedVersions(item, item.Settings.HistorySince)
		return timeline{versions: trial.InSequence(chain.Versions), cut: chain.Cut}, err
	}
	base := g.baseVersion(item)
	if base != nil && !slices.ContainsFunc(live.versions, func(version history.Version) bool { return schema.Same(version.Schema, base.Schema) }) {
		live.versions = append(live.versions, *base) // it awaits release
	}
	return timeline{versions: trial.InSequence(live.versions)}, nil
}

// committedVersions returns the contract's dated versions up to the anchor.
func (g *Gate) committedVersions(item *Item, since string) (history.Chain, error) {
	commit, err := g.anchor()
	if err != nil || commit == "" || item.moved != nil {
		return history.Chain{}, err
	}
	query := history.Query{Contract: item.Contract, Graph: item.Graph, Since: since}
	if item.old != nil {
		query.Contract, query.Graph = item.old.Contract, item.old.graph
	}
	if len(query.Contract.OlderFiles) == 0 {
		return g.gitAt(commit).Versions(query)
	}
	var chain history.Chain
	for _, file := range append(slices.Clone(query.Contract.OlderFiles), query.Contract.File) {
		own := *query.Contract
		own.File = file
		part, err := g.gitAt(commit).Versions(history.Query{Contract: &own})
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

// inWindow reports whether a consumer that replays so far back meets messages of the version.
// Without a replay it meets the latest alone. An unknown date is inside.
func inWindow(old trial.Earlier, replay *time.Duration, now time.Time) bool {
	return old.Latest || old.WrittenWithin(replay, now)
}

// hides reports whether a shallow clone ends inside a replay window.
func (t timeline) hides(replay *time.Duration, now time.Time) bool {
	return t.cut != nil && replay != nil && (len(t.versions) == 0 || now.Sub(t.versions[0].Time) <= *replay)
}
