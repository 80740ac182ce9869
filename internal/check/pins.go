package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

// guardPins reports the types that the engine matched by name alone, although they
// come from elsewhere now. What the previous version already had is not this change's doing.
func (r *review) guardPins(t *trial.Trial) {
	previous := trial.Latest(t.History)
	if previous == nil || !t.Compares() {
		return
	}
	reported := map[[2]string]bool{}
	for _, old := range slices.Backward(t.History) {
		if !old.Latest && !t.Transitive() && !t.Retains(old) {
			continue
		}
		for _, move := range movedTypes(old.Schema, t.Candidate) {
			if !old.Latest && previous.Type() == t.Candidate.Type() && uses(previous, move.name) {
				continue
			}
			if f := r.describeMove(move, t.Candidate); !reported[[2]string{f.Path, f.Old}] {
				reported[[2]string{f.Path, f.Old}] = true
				r.report(r.mildInHook(f))
			}
		}
	}
	if len(reported) > 0 {
		r.Combinations, r.Rollout = nil, ""
		if *r.RegistryAccepts {
			r.RegistryAccepts = nil
		}
	}
}

// typeMove is a type whose source changed. A nil pin stands for a definition that can be read.
type typeMove struct {
	name     string
	from, to *schema.Pin
}

func uses(version schema.Schema, name string) bool {
	source := version.(schema.Trusting).Source(name)
	return source.Readable || len(source.Pins) > 0
}

func movedTypes(oldSchema, candidate schema.Schema) []typeMove {
	if oldSchema.Type() != candidate.Type() {
		return nil
	}
	old, current := oldSchema.(schema.Trusting), candidate.(schema.Trusting)
	var moves []typeMove
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(old.Trusted(), current.Trusted()...)))) {
		was, is := old.Source(name), current.Source(name)
		gone, come := without(was.Pins, is.Pins), without(is.Pins, was.Pins)
		switch {
		case len(gone) > 0 && len(come) > 0:
			for i, from := range gone {
				successor := slices.IndexFunc(come, func(pin schema.Pin) bool { return pin.Subject == from.Subject })
				moves = append(moves, typeMove{name, &gone[i], &come[max(successor, 0)]})
			}
		case len(gone) > 0 && is.Readable && (!was.Readable || is.Pins == nil):
			moves = append(moves, typeMove{name, &gone[0], nil})
		case len(come) > 0 && was.Readable && (!is.Readable || was.Pins == nil):
			moves = append(moves, typeMove{name, nil, &come[0]})
		}
	}
	return moves
}

func without(pins, others []schema.Pin) []schema.Pin {
	return slices.DeleteFunc(slices.Clone(pins), func(pin schema.Pin) bool { return slices.Contains(others, pin) })
}

func (r *review) describeMove(move typeMove, candidate schema.Schema) finding.Finding {
	entry := r.gate.entryOf(r.item.Contract, r.item.Graph().Paths, move.to)
	name, was, is := move.name, "a local definition", "a local definition"
	if move.from != nil {
		was = move.from.String()
	}
	if move.to != nil {
		is = move.to.String()
	}
	way := was + " to " + is
	if move.from != nil && move.to != nil {
		name = cmp.Or(entry.Name, name)
		if move.from.Subject == move.to.Subject {
			way = fmt.Sprintf("version %d to %d of %s", move.from.Version, move.to.Version, move.to.Subject)
		}
	}
	f := pinUnchecked.At(cmp.Or(entry.Place, r.place()), name, "%s moves from %s, which cannot be compared without the registry", name, way)
	if f.Old, f.New = was, is; move.to == nil {
		f.New = schema.ShortIdentity(candidate)
	}
	return f
}

// entryOf finds where the config pins a version, for a contract or for one of the files that it refers to.
func (g *Gate) entryOf(c *contract.Contract, files []string, pin *schema.Pin) config.Reference {
	entries := c.Settings.References
	for _, file := range files {
		for _, other := range g.Set.OfFile(file) {
			entries = slices.Concat(entries, other.Settings.References)
		}
	}
	for _, entry := range entries {
		if pin != nil && entry.Subject == pin.Subject && entry.Version == pin.Version {
			return entry
		}
	}
	return config.Reference{}
}
