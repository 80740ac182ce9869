package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/registry"
)

func (t Tracer) inEvidence(ctx context.Context, query Query) ([]Match, error) {
	releases, err := evidence.ReadDir(t.EvidenceDir)
	if err != nil {
		return nil, err
	}
	var claims []claim
	for _, release := range releases {
		for i := range release.Contracts {
			if c := (claim{&release.Contracts[i], release}); query.names(c.Contract) && (t.Gate.Env == "" || release.Environment == t.Gate.Env) {
				claims = append(claims, c)
			}
		}
	}
	if claims, err = t.inRegistry(ctx, claims); err != nil {
		return nil, err
	}
	wanted := t.contextOf(query)
	placed := slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return wanted != "" && c.Context != wanted })
	switch {
	case len(placed) == 0 && t.Client == nil:
		failure := mismatch("", "the evidence in %s (%d files) does not record %s", t.EvidenceDir, len(releases), query)
		if failure.Hint = "set the registry's URL, and its content is matched against git history instead"; len(claims) > 0 {
			failure.Message += " in context " + wanted
			failure.Hint = "it does with --context " + claims[0].Context
		}
		return nil, failure
	case query.GUID == "" && slices.ContainsFunc(placed, func(c claim) bool {
		return !c.release.Registry.Same(placed[0].release.Registry) || c.Context != placed[0].Context
	}):
		return nil, ambiguity(query, placed)
	}
	return matchesOf(placed), nil
}

func (q Query) names(c *evidence.Contract) bool {
	_, wanted := registry.SplitContext(q.Subject)
	_, name := registry.SplitContext(c.Subject)
	switch {
	case q.GUID != "":
		return strings.EqualFold(q.GUID, c.GUID)
	case q.Subject != "":
		return name == wanted && c.Version == q.Version
	}
	return c.ID == q.ID
}

// contextOf is "" where any context will do: a GUID is the same in all, and an environment has picked its own.
func (t Tracer) contextOf(query Query) string {
	switch {
	case query.Context != "" || query.GUID != "" || t.Gate.Env != "":
		return query.Context
	case t.Client != nil:
		return t.Client.Context("")
	}
	return registry.DefaultContext
}

// inRegistry keeps the claims about the client's registry. It is asked who it is only if its URL does not settle that.
func (t Tracer) inRegistry(ctx context.Context, claims []claim) ([]claim, error) {
	if t.Client == nil || len(claims) == 0 {
		return claims, nil
	}
	ours := evidence.Registry{URL: t.Client.URL()}
	about := func(c claim) bool { return c.release.Registry.Same(ours) }
	var err error
	if !slices.ContainsFunc(claims, about) {
		ours.Identity, err = t.Client.Identity(ctx)
	}
	return slices.DeleteFunc(claims, func(c claim) bool { return !about(c) }), err
}

func ambiguity(query Query, claims []claim) error {
	places := map[string]bool{}
	for _, c := range claims {
		places[c.release.Registry.URL+" in context "+c.Context] = true
	}
	return &check.Failure{
		Class: check.ConfigFailure, Hint: "say which with --registry, --env or --context",
		Message: fmt.Sprintf("the evidence has %s for %s", query, strings.Join(slices.Sorted(maps.Keys(places)), ", and for ")),
	}
}

// matchesOf picks for each version the release that created it, or else the first that found it. Claims come oldest first.
func matchesOf(claims []claim) []Match {
	var chosen []claim
	for _, c := range claims {
		i := slices.IndexFunc(chosen, func(known claim) bool {
			sameContent := known.StoredSHA256 == c.StoredSHA256 || known.StoredSHA256 == "" || c.Status == evidence.Existing || known.SHA256 == c.SHA256
			return known.Qualified() == c.Qualified() && known.Version == c.Version && known.ID == c.ID && known.release.Registry.Same(c.release.Registry) && sameContent
		})
		if i < 0 {
			chosen = append(chosen, c)
		} else if chosen[i].Status != evidence.Created && c.Status == evidence.Created {
			chosen[i] = c
		}
	}
	var matches []Match
	for _, c := range chosen {
		matches = append(matches, c.match())
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(cmp.Compare(a.Subject, b.Subject), a.Version-b.Version) })
	return matches
}

func (c claim) match() Match {
	r := c.release
	m := Match{
		Registry: r.Registry.URL, Context: c.Context, Subject: c.Subject, Version: c.Version, ID: c.ID, GUID: c.GUID, File: c.Path, Commit: c.LastChanged,
		Release: &Receipt{
			Evidence: r.Path, Status: c.Status, Time: r.Time, Repository: r.Repository, Commit: r.Commit, Branch: r.Branch,
			Environment: r.Environment, ArtifactVersion: r.ArtifactVersion, RunURL: r.RunURL,
		},
	}
	// The content dates from the last change to any of its files.
	for _, file := range c.Includes {
		if file.LastChanged != nil && (m.Commit == nil || file.LastChanged.Time.After(m.Time)) {
			m.Commit, m.ChangedFile = file.LastChanged, file.Path
		}
	}
	return m
}
