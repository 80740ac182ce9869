package adopt

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/config"
)

// Init writes a first config. From names the files of other tools to carry over; without
// any, files are matched to the registry's subjects, or else named after themselves.
func Init(ctx context.Context, options Options, from []string) (*Result, error) {
	w, err := openWorkspace(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	environments, err := w.replaceableConfig()
	if err != nil {
		return nil, err
	}
	var p *plan
	if len(from) > 0 {
		p, err = w.planImport(from)
	} else {
		p, err = w.planMatch()
	}
	if err != nil {
		return nil, err
	}
	entries, err := w.compose(p, false)
	if err != nil {
		return nil, err
	}
	return w.finish(p, renderConfig(p, entries, environments))
}

// replaceableConfig refuses to lose a config, and returns the environments that the new one keeps.
func (w *workspace) replaceableConfig() (map[string]config.Environment, error) {
	if _, err := os.Lstat(w.configPath); err == nil && !w.Force {
		return nil, refusal("pass --force to replace it, or --config FILE to write another beside it", "%s exists already", w.label(w.configPath))
	}
	_, old, err := w.readConfig()
	if err != nil && w.Env != "" {
		return nil, err
	}
	if err != nil {
		old = &config.Config{} // a broken config is one reason to start over
	}
	if err := w.chooseEnvironment(old); err != nil {
		return nil, err
	}
	return old.Environments, nil
}

func (w *workspace) planMatch() (*plan, error) {
	s, err := w.survey(nil, nil)
	if err != nil {
		return nil, err
	}
	if len(s.schemas) == 0 {
		return nil, refusal("`schemagate pull` writes a registry's subjects as files", "found no .avsc, .avdl, .proto or JSON Schema file of this repository's own")
	}
	subjects, err := w.subjectsOfEnvironment()
	if err != nil {
		return nil, err
	}
	f, p := w.newFitter(s.config()), &plan{}
	if len(subjects) == 0 {
		p.origin = "These subjects are guessed from the files' names. Correct them before the first release, which creates them."
		p.bindings, err = f.guess(s)
		w.add(Decided, "", "", "the subjects are guessed from the files' names; with a registry that holds them, init finds the real ones")
	} else {
		p.origin = "These subjects were found in the registry."
		p.bindings, err = f.match(s, subjects)
	}
	if err != nil {
		return nil, err
	}
	p.defaults.Compatibility = commonestLevel(p.bindings)
	return p, f.placeRest(s, p)
}

// subjectsOfEnvironment lists the live subjects in the environment's context, or none without a registry.
func (w *workspace) subjectsOfEnvironment() ([]string, error) {
	if w.Registry == nil {
		return nil, nil
	}
	all, err := w.Registry.Subjects(w.ctx)
	subjects := slices.DeleteFunc(slices.Clone(all), func(subject string) bool { return !w.inEnvironment(subject) })
	if outside := len(all) - len(subjects); outside > 0 {
		w.add(Decided, "", "", "%d of the registry's subjects were passed over, being in another context or without the environment's prefix", outside)
	}
	return subjects, err
}

func (f *fitter) match(s *survey, subjects []string) ([]*binding, error) {
	latest, err := f.readLatest(f.expressible(subjects))
	if err != nil {
		return nil, err
	}
	if len(latest) == 0 && len(f.unread) > 0 {
		return nil, f.unread[0].cause
	}
	m, err := f.newMatcher(s.schemas)
	if err == nil {
		err = m.matchAll(latest)
	}
	if err != nil {
		return nil, err
	}
	for _, version := range latest {
		if b := m.bound[version.subject]; b == nil {
			f.add(UnmatchedSubject, version.subject, "", "%s", version.subject)
		} else if err := m.pinOutsiders(b, latest); err != nil {
			return nil, err
		}
	}
	bindings := f.nameWholeFiles(m.bindings())
	for _, group := range byContract(bindings) {
		if len(group) > 1 {
			f.add(Ambiguous, "", group[0].file, "%s equals each of %s, and now serves them all; remove any that is not yours", group[0].file, strings.Join(namesOf(group), ", "))
		}
	}
	return bindings, f.adoptSettings(bindings)
}

// expressible leaves out, and names, the subjects that no config can hold.
func (w *workspace) expressible(subjects []string) []string {
	return slices.DeleteFunc(slices.Clone(subjects), func(subject string) bool {
		if !isExpressible(subject) {
			w.add(NotCarried, subject, "", "the subject %q cannot be written in a config, where braces mark a template", subject)
		}
		return !isExpressible(subject)
	})
}

func namesOf(bindings []*binding) []string {
	names := make([]string, len(bindings))
	for i, b := range bindings {
		names[i] = b.name
	}
	return names
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}
