package check

import (
	"slices"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// judgeByGit holds the candidate to the base's first-parent history.
func (r *review) judgeByGit(candidate schema.Schema) {
	g := r.gate
	if !r.touched {
		r.RegistryAccepts = new(true)
		return
	}
	if len(r.item.OlderFiles) > 0 {
		r.judgeVersionFiles(candidate)
		return
	}
	versions, err := r.gitVersions()
	var heir schema.Schema
	if r.item.old != nil && len(versions) > 0 {
		heir = versions[len(versions)-1].Schema
	}
	v := r.try(candidate, trial.InSequence(versions), heir)
	switch {
	case r.change == Unchanged:
		r.RegistryAccepts = new(true) // registering the latest version again always succeeds
	case v.Accepts && (err != nil || g.base == nil && g.options.History != NoHistory):
		r.RegistryAccepts = nil
	}
	if err != nil {
		r.trouble(err)
	}
}

// gitVersions returns what it could read, even with an error.
func (r *review) gitVersions() ([]history.Version, error) {
	g, item := r.gate, r.item
	query, own := r.historyQuery(item.Settings.HistorySince)
	if g.base == nil || !own {
		return nil, nil
	}
	if g.options.History == BaseHistory || r.standard.Level() == schema.None {
		if base := g.baseVersion(item); base != nil {
			return []history.Version{*base}, nil
		}
		if item.old == nil {
			return nil, nil
		}
		query.Limit = 1
	}
	chain, err := r.walk(query)
	if err != nil {
		if base := g.baseVersion(item); base != nil {
			return []history.Version{*base}, err
		}
	}
	r.reportSkipped(chain.Skipped)
	if chain.Cut == nil || item.old == nil && len(chain.Versions) == 0 {
		return chain.Versions, err
	}
	if r.standard.Transitive() || r.standard.Retention != nil || len(chain.Versions) == 0 {
		return chain.Versions, chain.Cut
	}
	r.report(historyCut.At(r.place(), "", "versions older than this shallow clone were not compared; %s does not need them", r.Level))
	return chain.Versions, nil
}

func (r *review) reportSkipped(skipped []history.Skipped) {
	if len(skipped) == 0 {
		return
	}
	var versions []finding.Version
	for _, version := range slices.Backward(skipped) {
		versions = append(versions, version.ID)
	}
	newest := skipped[0].Fault
	f := versionSkipped.At(r.place(), "", "skipped %s, where the schema does not parse (%s: %s)", finding.ListVersions(versions), newest.Place, newest.Message)
	f.Against = versions
	r.report(f)
}

// guardStaleBranch reports a contract that the base changed too, since nobody has checked the merged result.
func (r *review) guardStaleBranch(candidate schema.Schema) {
	base := r.gate.base
	if base == nil || base.Tip == base.Commit {
		return
	}
	then := r.item.Contract
	if r.item.old != nil {
		then = r.item.old.Contract
	}
	graph, atTip, err := r.gate.Git(base.Commit).At(base.Tip, then)
	if err == nil && graph == nil && r.item.old != nil {
		var moved history.Version // git merges an edit into a file that was only moved
		moved, err = r.gate.archive.AtCommit(base.Tip, then)
		atTip = moved.Schema
	}
	if err != nil {
		r.trouble(err)
		return
	}
	if graph == nil && r.item.old == nil || r.item.old.hasFiles(graph) || schema.Same(atTip, candidate) {
		return
	}
	if old := r.gate.baseVersion(r.item); old != nil && schema.Same(atTip, old.Schema) {
		return
	}
	f := staleBranch.At(r.place(), "", "%s changed %s too since this branch left it, so the merged schema is unknown", base.Ref, r.item.Subject)
	f.Fix = "rebase onto " + base.Ref + ", or merge it in, and check again"
	f.Old, f.New = base.Tip, schema.ShortIdentity(candidate)
	r.report(r.mildInHook(f))
}
