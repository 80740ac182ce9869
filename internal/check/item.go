package check

import (
	"cmp"
	"slices"
	"sync"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// Item is one contract as proposed.
type Item struct {
	*contract.Contract
	// Graph is nil if the files could not be read.
	Graph *resolve.Graph
	// Selected says that the run's paths cover the contract, Named that one names its own file.
	Selected, Named bool
	Change          Change
	// Reconfigured says that a release is about to change the subject's settings, so the server cannot judge it yet.
	Reconfigured bool

	// unread is why there is no graph, or why its pinned references were not fetched.
	unread   error
	link     func() (schema.Schema, []finding.Finding)
	standing func() (*Standing, error)
	// old is the contract at the base, or nil. Moved is the one whose declared subject it replaces.
	old, moved *baseItem
}

// Schema returns the candidate, or else the findings that make it invalid.
func (i *Item) Schema() (schema.Schema, []finding.Finding) {
	linked, faults := i.link()
	return linked, slices.Clone(faults)
}

// oldContract is the contract at the base, or nil.
func (i *Item) oldContract() *contract.Contract {
	if i.old == nil {
		return nil
	}
	return i.old.Contract
}

// ItemOf returns the item of one of the Set's contracts.
func (g *Gate) ItemOf(c *contract.Contract) *Item { return g.items[c] }

func (g *Gate) loadItems() {
	g.items = map[*contract.Contract]*Item{}
	for _, c := range g.Set.Contracts {
		g.items[c] = &Item{Contract: c, Change: Changed}
		g.Items = append(g.Items, g.items[c])
	}
	parallel.EachOf(g.workers(), g.Items, g.load)
}

func (g *Gate) load(item *Item) {
	item.standing = sync.OnceValues(func() (*Standing, error) { return g.findStanding(item) })
	item.link = sync.OnceValues(func() (schema.Schema, []finding.Finding) {
		if item.Graph == nil {
			return nil, nil
		}
		return g.catalog.Library.Link(item.Graph, item.Type, item.LinkOptions())
	})
	var missing []finding.Finding
	graph, err := g.Set.Graph(item.Contract, item.File, func(referrer string, pin schema.Pin) (*schema.File, error) {
		file, err := g.fetch(referrer, pin)
		switch {
		case err == nil:
			return file, nil
		case registry.ClassOf(err) == registry.NotFound:
			missing = append(missing, pinMissing.At(cmp.Or(g.entryOf(item.Contract, nil, &pin).Place, item.Place), pin.Subject, "the registry has no %s, which %s pins", pin, config.FileName))
		default:
			item.unread = err
		}
		return contract.Offline(referrer, pin)
	})
	if err != nil {
		item.unread = err
		return
	}
	graph.Faults = append(graph.Faults, missing...)
	item.Graph = graph
}

func (g *Gate) fetch(referrer string, pin schema.Pin) (*schema.File, error) {
	if g.live == nil {
		return contract.Offline(referrer, pin)
	}
	return g.live.Fetch(g.ctx)(referrer, pin)
}

// fetchIfPossible serves old versions, whose pins may be gone from the registry. They are then reported as unchecked.
func (g *Gate) fetchIfPossible(referrer string, pin schema.Pin) (*schema.File, error) {
	if file, err := g.fetch(referrer, pin); err == nil {
		return file, nil
	}
	return contract.Offline(referrer, pin)
}
