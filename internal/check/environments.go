package check

import (
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
)

// A pull request is checked in one environment at most, and the release in another has
// no base to compare with. So an edit of the config answers for all of them.

// environmentEdit holds one environment's contracts before and after the change.
type environmentEdit struct {
	name         string
	old, current *contract.Set
}

// keptEnvironments names those that both configs declare, if the config was edited.
func (g *Gate) keptEnvironments() []string {
	if g.base.configUnknown || !g.differs(g.Set.Config.File) {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Set.Config.Environments)), func(name string) bool {
		_, existed := g.base.set.Config.Environments[name]
		return !existed
	})
}

// editsElsewhere resolves the contracts in each environment that this run does not use.
func (g *Gate) editsElsewhere() []environmentEdit {
	var edits []environmentEdit
	for _, name := range g.keptEnvironments() {
		if name == g.options.Env {
			continue
		}
		old, err := g.catalog.Discover(g.base.tree, g.base.set.Config, g.base.set.Config.Environments[name])
		if err != nil {
			continue // it gated nothing, and may be mended
		}
		current, err := g.catalog.Discover(g.Set.Tree, g.Set.Config, g.Set.Config.Environments[name])
		if err != nil {
			g.fail("", err)
			continue
		}
		edits = append(edits, environmentEdit{name, old, current})
	}
	return edits
}

func (r *review) guardOtherEnvironments() {
	g, item := r.gate, r.item
	for _, edit := range g.base.elsewhere() {
		old, current := counterpart(edit.old, item.old.Contract), counterpart(edit.current, item.Contract)
		if old == nil || current == nil {
			continue
		}
		findings := g.policy.LoosenedContract(edit.old.Config, old.Settings, current.Settings, r.standard.Enforced, current.Place)
		if !old.Guessed && old.Name != current.Name {
			findings = append(findings, movedSubject(old, current))
		}
		for _, f := range findings {
			if !slices.ContainsFunc(r.Findings, func(known finding.Finding) bool { return known.FingerprintFor("") == f.FingerprintFor("") }) {
				f.Message += " in the environment " + edit.name
				r.report(f)
			}
		}
	}
}

// counterpart finds a contract in another environment, which may give it another subject.
func counterpart(set *contract.Set, c *contract.Contract) *contract.Contract {
	served := set.OfFile(c.File)
	if i := slices.IndexFunc(served, func(other *contract.Contract) bool { return other.Name == c.Name }); i >= 0 {
		return served[i]
	}
	if len(served) == 1 && !served[0].Unnamed {
		return served[0]
	}
	return nil
}

// movedEnvironments reports another context or prefix, which moves every subject at once.
func (g *Gate) movedEnvironments() []finding.Finding {
	var findings []finding.Finding
	pattern := func(cfg *config.Config, name string) string {
		return contract.InEnvironment("*", cfg.Environments[name])
	}
	for _, name := range g.keptEnvironments() {
		if old, current := pattern(g.base.set.Config, name), pattern(g.Set.Config, name); old != current {
			f := subjectMoved.At(finding.Place{File: g.Set.Config.File}, "environments."+name, "the subjects of the environment %s moved from %s to %s", name, old, current)
			f.Old, f.New = old, current
			findings = append(findings, f)
		}
	}
	return findings
}
