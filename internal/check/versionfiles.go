package check

import (
	"slices"

	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// A versioned contract keeps each version in a file of its own, so its files are its history.

// judgeVersionFiles judges each file that the change adds or edits against those before it.
func (r *review) judgeVersionFiles(candidate schema.Schema) {
	var versions []history.Version
	var heir schema.Schema
	accepted := true
	for _, file := range r.item.OlderFiles {
		known := r.gate.inBase(file)
		linked, faults, err := r.gate.linkVersionFile(r.gate.Set, r.item.Contract, file, known)
		id := finding.Version{Source: finding.FromFile, File: file}
		switch {
		case err != nil:
			r.trouble(err)
			return
		case linked == nil && known:
			r.reportSkipped([]history.Skipped{{ID: id, Fault: faults[0]}})
			continue
		case linked == nil:
			r.Findings = append(r.Findings, faults...)
			return
		case known:
			heir = linked
		default:
			accepted = r.try(linked, trial.InSequence(versions), heir).Accepts && accepted
		}
		versions = append(versions, history.Version{ID: id, Schema: linked})
	}
	// The base's own version differs from its file where the file, or a type that it uses, was edited.
	if base := r.gate.baseVersion(r.item); base != nil && (r.item.old.File == r.item.File || !schema.Same(base.Schema, heir)) {
		versions, heir = append(versions, *base), base.Schema
	}
	v := r.try(candidate, trial.InSequence(versions), heir)
	r.RegistryAccepts = new(r.change == Unchanged || accepted && v.Accepts)
}

func (g *Gate) inBase(file string) bool {
	if g.base == nil {
		return true // without a base, only the newest file is under review
	}
	_, err := g.base.tree.BlobID(file)
	return err == nil
}

func (g *Gate) linkVersionFile(set *contract.Set, c *contract.Contract, file string, lenient bool) (schema.Schema, []finding.Finding, error) {
	graph, err := set.Graph(c, file, g.fetchIfPossible)
	if err != nil {
		return nil, nil, err
	}
	options := c.LinkOptions()
	options.Lenient = lenient
	linked, faults := g.catalog.Library.Link(graph, c.Type, options)
	return linked, faults, nil
}

// guardVersionFiles reports earlier versions that the change rewrites, deletes or slips in.
func (r *review) guardVersionFiles() {
	g, old := r.gate, r.item.old
	if old == nil || len(old.OlderFiles) == 0 && !slices.Contains(r.item.OlderFiles, old.File) {
		return
	}
	for _, file := range append(slices.Clone(old.OlderFiles), old.File) {
		then, _ := g.base.tree.BlobID(file) // it was listed a moment ago
		now, _ := g.Set.Tree.BlobID(file)   // an absent file has no ID
		if file == r.item.File || now == then {
			continue
		}
		f := versionRewritten.At(finding.Place{File: file}, file, "an earlier version of %s was deleted", r.item.Subject)
		if now != "" {
			before, _, _ := g.linkVersionFile(g.base.set, old.Contract, file, true) // what cannot be read counts as edited
			after, _, _ := g.linkVersionFile(g.Set, r.item.Contract, file, true)
			if schema.Same(before, after) {
				continue
			}
			f.Message = "an earlier version of " + r.item.Subject + " was edited"
		}
		f.Old, f.New, r.touched = then, now, true
		r.report(f)
	}
	if slices.ContainsFunc(r.item.OlderFiles, func(file string) bool { return !g.inBase(file) }) {
		r.touched = true
	}
}
