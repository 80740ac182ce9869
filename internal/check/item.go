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

// Item is one contract as proposed. Its files are read when they are first needed.
type Item struct {
	*contract.Contract
	// Selected says that the run's paths cover the contract, Named that one names its own file.
	Selected, Named bool
	// Reconfigured says that a release is about to change the subject's settings, so the server cannot judge it yet.
	Reconfigured bool

	// files gives an error if there is no graph, or if its pinned references were not fetched.
	files    func() (*resolve.Graph, error)
	link     func() (schema.Schema, []finding.Finding)
	standing func() (*Standing, error)
	// old is the contract at the base, or nil. Moved is the one whose declared subject it replaces.
	old, moved *baseItem
}

// Graph is nil if the files could not be read.
func (i *Item) Graph() *resolve.Graph {
	graph, _ := i.files()
	return graph
}

// paths lists the files that the item was read from.
func (i *Item) paths() []string {
	if graph := i.Graph(); graph != nil {
		return graph.Paths
	}
	return nil
}

func (i *Item) unread() error {
	_, err := i.files()
	return err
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

func (g *Gate) listItems() {
	g.items = map[*contract.Contract]*Item{}
	for _, c := range g.Set.Contracts {
		item := &Item{Contract: c}
		g.items[c], g.Items = item, append(g.Items, item)
		g.forget(item)
	}
}

// forget drops what was read of an item, so that a run need not hold every contract at once.
// No other goroutine may be using it.
func (g *Gate) forget(item *Item) {
	item.files = sync.OnceValues(func() (*resolve.Graph, error) { return g.readFiles(item) })
	item.standing = sync.OnceValues(func() (*Standing, error) { return g.findStanding(item) })
	item.link = sync.OnceValues(func() (schema.Schema, []finding.Finding) {
		if item.Graph() == nil {
			return nil, nil
		}
		return g.catalog.Library.Link(item.Graph(), item.Type, item.LinkOptions())
	})
}

// readAll is for whoever is about to look at the files of every item in turn.
func (g *Gate) readAll() {
	parallel.Each(g.workers(), g.Items, func(item *Item) { item.sameFiles() })
}

func (g *Gate) readFiles(item *Item) (graph *resolve.Graph, unfetched error) {
	var missing []finding.Finding
	graph, err := g.Set.Graph(item.Contract, item.File, func(referrer string, pin schema.Pin) (*schema.File, error) {
		file, err := g.fetch(referrer, pin)
		switch {
		case err == nil:
			return file, nil
		case registry.ClassOf(err) == registry.NotFound:
			missing = append(missing, pinMissing.At(cmp.Or(g.entryOf(item.Contract, nil, &pin).Place, item.Place), pin.Subject, "the registry has no %s, which %s pins", pin, config.FileName))
		default:
			unfetched = err
		}
		return contract.Offline(referrer, pin)
	})
	if err != nil {
		return nil, err
	}
	graph.Faults = append(graph.Faults, missing...)
	return graph, unfetched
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
