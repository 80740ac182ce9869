package check

import (
	"cmp"
	"slices"

	"github.com/schemagate/schemagate/internal/audience"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/schema"
)

// Matrix says who can read what. It is the JSON of the matrix command: a Result whose subjects are grids.
type Matrix struct {
	*Result
	Subjects []audience.Grid `json:"subjects"`
	// References are the edges of the reference graph that lead to or from the subjects.
	References []Edge `json:"references"`
}

// Edge says that one schema refers to another. Each is named by its subject, or else by its file or pin.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Matrix compares the newest versions of one subject, or of all for "". Last is how many; zero means all.
func (g *Gate) Matrix(subject string, last int) (*Matrix, error) {
	m, items := &Matrix{Result: g.newResult()}, g.Items
	if subject != "" {
		var err error
		if items, err = g.itemsNamed(subject); err != nil {
			return nil, err
		}
	}
	grids, faults := make([]audience.Grid, len(items)), make([][]finding.Finding, len(items))
	parallel.Times(g.workers(), len(items), func(i int) { grids[i], faults[i] = g.grid(items[i], last) })
	m.Subjects, m.Findings = grids, append([]finding.Finding{}, slices.Concat(faults...)...)
	if subject == "" {
		g.strandedConsumers() // without a base, each is a fault of the config
	}
	finish(m.Findings)
	m.References, m.Errors = g.edgesAround(items), append([]Failure{}, g.Failures()...)
	return m, nil
}

func (g *Gate) grid(item *Item, last int) (audience.Grid, []finding.Finding) {
	grid := audience.Grid{
		Subject: item.Subject, File: item.File, Type: item.Type, Level: item.Settings.Compatibility, Owner: item.Settings.Owner,
		Versions: []audience.VersionRow{}, Consumers: []audience.ConsumerRow{},
	}
	g.fail(item.Subject, cmp.Or(item.unread(), g.ctx.Err()))
	candidate, faults := item.Schema()
	if candidate != nil && g.ctx.Err() == nil {
		faults = g.inventory.Fill(g.ctx, &grid, g.newReview(item).audienceCase(candidate), last)
	}
	return grid, faults
}

// edgesAround lists the references that the items make, however deep, and those that are made to them.
func (g *Gate) edgesAround(items []*Item) []Edge {
	shown := map[string]bool{}
	for _, item := range items {
		shown[item.File] = true
	}
	edges := []Edge{}
	g.readAll()
	for _, item := range g.Items {
		if item.Graph() == nil || item.Graph().Root == nil {
			continue
		}
		for _, file := range item.Graph().Root.Closure() {
			from := g.nodeName(file)
			if file == item.Graph().Root {
				from = item.Subject
			}
			for _, reference := range file.References {
				if shown[item.File] || shown[reference.File.Path] {
					edges = append(edges, Edge{from, g.nodeName(reference.File)})
				}
			}
		}
	}
	slices.SortFunc(edges, func(a, b Edge) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return slices.Compact(edges)
}

func (g *Gate) nodeName(file *schema.File) string {
	if contracts := g.Set.OfFile(file.Path); len(contracts) > 0 {
		return contracts[0].Subject
	}
	return file.Path
}
