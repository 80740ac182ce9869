package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/outline"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// Matrix says who can read what. It is the JSON of the matrix command: a Result whose subjects are grids.
type Matrix struct {
	*Result
	Subjects []Grid `json:"subjects"`
	// References are the edges of the reference graph that lead to or from the subjects.
	References []Edge `json:"references"`
}

// Edge says that one schema refers to another. Each is named by its subject, or else by its file or pin.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Grid holds one subject's readers against its writers.
type Grid struct {
	Subject string       `json:"subject"`
	File    string       `json:"file"`
	Type    schema.Type  `json:"type"`
	Level   schema.Level `json:"level,omitempty"`
	Owner   string       `json:"owner,omitempty"`
	// Omitted counts the older versions that are not shown.
	Omitted int `json:"omitted"`
	// Versions are oldest first. Every row has one cell for each of them, as the writer.
	Versions  []VersionRow  `json:"versions"`
	Consumers []ConsumerRow `json:"consumers"`
}

// VersionRow is one version as a reader.
type VersionRow struct {
	// Label heads the version's column.
	Label string `json:"label"`
	// Origin is nil for the work tree's version, where that is neither committed nor registered.
	Origin *finding.Version `json:"origin,omitempty"`
	Time   time.Time        `json:"time,omitzero"`
	Reads  []Cell           `json:"reads"`
}

// ConsumerRow is one declared consumer.
type ConsumerRow struct {
	finding.Consumer
	Reader string   `json:"reader,omitempty"`
	Replay string   `json:"replay,omitempty"`
	Uses   []string `json:"uses,omitempty"`
	Reads  []Cell   `json:"reads"`
}

// Readability is how well a reader takes a writer's messages.
type Readability string

// The degrees of readability.
const (
	Readable   Readability = "yes"
	Risky      Readability = "risk"
	Unreadable Readability = "no"
	NotKnown   Readability = "unknown"
)

// Cell is one reader against one writer.
type Cell struct {
	Writer string      `json:"writer"`
	Result Readability `json:"result"`
	// OutsideReplay says that the consumer no longer meets the writer's messages.
	OutsideReplay bool     `json:"outside_replay,omitempty"`
	Reasons       []Reason `json:"reasons,omitempty"`
}

// Reason is why a cell is not a plain yes.
type Reason struct {
	Rule    string `json:"rule"`
	Path    string `json:"path,omitempty"`
	Message string `json:"message"`
}

// Matrix compares the newest versions of one subject, or of all for "". Last is how many; zero means all.
func (g *Gate) Matrix(subject string, last int) (*Matrix, error) {
	m, items := &Matrix{Result: g.newResult(), Subjects: []Grid{}}, g.Items
	if subject != "" {
		var err error
		if items, err = g.itemsNamed(subject); err != nil {
			return nil, err
		}
	}
	reviews, grids := make([]*review, len(items)), map[*review]*Grid{}
	for i, item := range items {
		reviews[i] = g.newReview(item)
		grids[reviews[i]] = &Grid{Versions: []VersionRow{}, Consumers: []ConsumerRow{}}
	}
	parallel.EachOf(g.workers(), reviews, func(r *review) { r.fillGrid(grids[r], last) })
	m.Findings = []finding.Finding{}
	for _, r := range reviews {
		m.Subjects, m.Findings = append(m.Subjects, *grids[r]), append(m.Findings, r.Findings...)
	}
	if subject == "" {
		g.strandedConsumers() // without a base, each is a fault of the config
	}
	finish(m.Findings)
	m.References, m.Errors = g.edgesAround(items), append([]Failure{}, g.Failures()...)
	return m, nil
}

func (r *review) fillGrid(grid *Grid, last int) {
	g, item := r.gate, r.item
	grid.Subject, grid.File, grid.Type, grid.Level, grid.Owner = item.Subject, item.File, item.Type, item.Settings.Compatibility, item.Settings.Owner
	candidate, faults := item.Schema()
	if r.Findings = faults; candidate == nil || g.ctx.Err() != nil {
		g.fail(item.Subject, cmp.Or(item.unread, g.ctx.Err()))
		return
	}
	past, err := g.timeline(item)
	g.fail(item.Subject, cmp.Or(item.unread, err, past.cut))
	versions := past.versions
	if !slices.ContainsFunc(versions, func(old trial.Earlier) bool { return old.Latest && schema.Same(old.Schema, candidate) }) {
		versions = append(versions, trial.Earlier{Version: history.Version{Schema: candidate}, Latest: true})
	}
	if last > 0 && len(versions) > last {
		grid.Omitted, versions = len(versions)-last, versions[len(versions)-last:]
	}
	meetings := r.newMeetings()
	for i, version := range versions {
		grid.Versions = append(grid.Versions, versionRow(version, grid.Omitted+i+1))
	}
	for i, reader := range versions {
		for j, writer := range versions {
			cell := cellOf(grid.Versions[j].Label, meetings.harms(meeting{reader.Schema, writer.Schema, directionOf(i, j)}))
			grid.Versions[i].Reads = append(grid.Versions[i].Reads, cell)
		}
	}
	for _, consumer := range g.consumersIn(g.Set.Config, item.Name) {
		grid.Consumers = append(grid.Consumers, r.consumerRow(consumer, meetings, versions, grid.Versions))
	}
}

func directionOf(reader, writer int) finding.Direction {
	if reader < writer {
		return finding.Forward
	}
	return finding.Backward
}

// versionRow keeps the label v3 for the registry's own numbers.
func versionRow(version trial.Earlier, ordinal int) VersionRow {
	switch version.ID.Source {
	case finding.FromRegistry:
		return VersionRow{Label: fmt.Sprintf("v%d", version.ID.Version), Origin: &version.ID, Time: version.Time}
	case finding.FromGit, finding.FromFile:
		return VersionRow{Label: fmt.Sprintf("#%d", ordinal), Origin: &version.ID, Time: version.Time}
	}
	return VersionRow{Label: "new"}
}

func cellOf(writer string, harms []finding.Finding) Cell {
	cell := Cell{Writer: writer, Result: Readable}
	for _, f := range harms {
		if f.Severity == finding.Error {
			cell.Result = Unreadable
		} else if cell.Result == Readable {
			cell.Result = Risky
		}
		cell.Reasons = append(cell.Reasons, Reason{Rule: f.Rule, Path: f.Path, Message: outline.Redact(f.Message)})
	}
	return cell
}

func (r *review) consumerRow(consumer *config.Consumer, m *meetings, versions []trial.Earlier, columns []VersionRow) ConsumerRow {
	g := r.gate
	row := ConsumerRow{Consumer: finding.Consumer{Name: consumer.Name, Owner: consumer.Owner}, Reader: describeSource(consumer.Reader)}
	if consumer.Replay != nil {
		row.Replay = config.FormatDuration(*consumer.Replay)
	}
	for _, use := range consumer.Uses {
		row.Uses = append(row.Uses, use.Field)
	}
	own, err := g.reader(g.Set, r.item, consumer.Reader)
	g.fail(r.item.Subject, placed(err, consumer.Place, fmt.Sprintf("the reader of consumer %q", consumer.Name)))
	c := reading{Consumer: consumer, reader: own}
	if own != nil {
		r.Findings = append(r.Findings, own.faults...)
	}
	// A reader that is none of the versions counts as newer than all.
	position := slices.IndexFunc(versions, func(version trial.Earlier) bool { return schema.Same(version.Schema, c.schema()) })
	if position < 0 {
		position = len(versions)
	}
	for j, writer := range versions {
		cell := m.consumerCell(c, meeting{c.schema(), writer.Schema, directionOf(position, j)})
		cell.Writer, cell.OutsideReplay = columns[j].Label, !inWindow(writer, consumer.Replay, g.options.Now)
		row.Reads = append(row.Reads, cell)
	}
	return row
}

func (m *meetings) consumerCell(c reading, at meeting) Cell {
	var harms []finding.Finding
	if at.reader != nil {
		harms = m.rated(m.harmsTo(c.Consumer, at, false))
	}
	for _, use := range c.Uses {
		if has(at.writer, use.Field) {
			continue
		}
		f := usedFieldRemoved.At(use.Place, use.Field, "%q is in use, and this version does not write it", use.Field)
		// A reader that is newer than the messages was built to do without the field.
		if at.reader != nil && at.direction == finding.Backward {
			f.Rule, f.Severity = mayMisread.ID, finding.Warning
		}
		harms = append(harms, f)
	}
	cell := cellOf("", harms)
	if at.reader == nil && cell.Result == Readable && (c.reader != nil || len(c.Uses) == 0) {
		why := "the entry names neither a reader nor fields in use"
		if c.reader != nil {
			why = "the reader, " + describeSource(c.Reader) + ", could not be read in this run"
		}
		cell.Result, cell.Reasons = NotKnown, []Reason{{Rule: readerUnchecked.ID, Message: why}}
	}
	return cell
}

// edgesAround lists the references that the items make, however deep, and those that are made to them.
func (g *Gate) edgesAround(items []*Item) []Edge {
	shown := map[string]bool{}
	for _, item := range items {
		shown[item.File] = true
	}
	edges := []Edge{}
	for _, item := range g.Items {
		if item.Graph == nil || item.Graph.Root == nil {
			continue
		}
		for _, file := range item.Graph.Root.Closure() {
			from := g.nodeName(file)
			if file == item.Graph.Root {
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
