package audit

import (
	"context"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// lineage matches a registry's versions against one contract's git history, which it reads once.
type lineage struct {
	ctx      context.Context
	live     *history.Registry
	log      *history.Git
	contract *contract.Contract
	graph    *resolve.Graph
	// chains holds the history as read with and without normalizing.
	chains memo.Map[bool, history.Chain]
}

func lineageOf(ctx context.Context, gate *check.Gate, log *history.Git, c *contract.Contract, graph *resolve.Graph) *lineage {
	return &lineage{ctx: ctx, live: gate.Live(), log: log, contract: c, graph: graph}
}

// origin returns the first version in git with the stored content, or nil.
// Where a shallow clone may be why there is none, that is an error.
func (l *lineage) origin(stored *registry.Version) (*history.Version, error) {
	var cut error
	for _, normalize := range []bool{false, true} {
		options := l.contract.LinkOptions()
		options.Normalize = normalize
		linked, err := l.live.Link(l.ctx, stored, options)
		if err != nil {
			return nil, err
		}
		chain, err := l.chains.Get(normalize, func() (history.Chain, error) { return l.read(normalize) })
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(chain.Versions, func(v history.Version) bool { return schema.Same(v.Schema, linked.Schema) }); i >= 0 {
			return &chain.Versions[i], nil
		}
		cut = chain.Cut
	}
	return nil, cut
}

// read puts the files of a versioned contract one after the other.
func (l *lineage) read(normalize bool) (history.Chain, error) {
	var whole history.Chain
	for _, file := range append(slices.Clone(l.contract.OlderFiles), l.contract.File) {
		c := *l.contract
		c.File, c.Settings.Normalize = file, &normalize
		query := history.Query{Contract: &c}
		if file == l.contract.File {
			query.Graph = l.graph
		}
		chain, err := l.log.Versions(query)
		if err != nil {
			return whole, err
		}
		if whole.Versions = append(whole.Versions, chain.Versions...); chain.Cut != nil {
			whole.Cut = chain.Cut
		}
	}
	return whole, nil
}
