package adopt

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/suggest"
)

// Pull writes the latest version of subjects as files, with the subjects that they refer to,
// and writes or extends the config. Without patterns it takes all of the environment's.
func Pull(ctx context.Context, options Options, patterns []string, out string) (*Result, error) {
	w, err := openWorkspace(ctx, options)
	if err != nil {
		return nil, err
	}
	defer w.close()
	folder, undo, err := w.enter(out)
	if err != nil {
		return nil, err
	}
	result, err := w.pull(patterns, folder)
	if err != nil {
		undo()
	}
	return result, err
}

// enter gives the output folder from the root. A folder outside the repository becomes a root of its own.
func (w *workspace) enter(out string) (folder string, undo func(), err error) {
	if out == "" {
		return contract.DefaultFolder, func() {}, nil
	}
	absolute := w.absolute(out)
	if folder, inside := w.relative(absolute); inside {
		return folder, func() {}, nil
	}
	undo = func() {}
	if err = os.Mkdir(absolute, 0o777); err == nil {
		undo = func() { _ = os.Remove(absolute) } // it is empty again
	} else if !errors.Is(err, os.ErrExist) {
		return "", nil, err
	}
	w.close()
	w.Dir, w.repository = absolute, nil
	if w.Config != "" {
		w.Config = w.configPath
	}
	if err = w.open(); err != nil {
		undo()
		return "", nil, err
	}
	return w.label(absolute), undo, nil
}

func (w *workspace) pull(patterns []string, folder string) (*Result, error) {
	configText, cfg, err := w.readConfig()
	if err == nil {
		err = w.chooseEnvironment(cfg)
	}
	if err != nil {
		return nil, err
	}
	versions, err := w.readWanted(patterns)
	if err != nil {
		return nil, err
	}
	existing, err := w.catalog.Discover(w.tree, cfg, w.environment)
	if err != nil {
		return nil, err
	}
	puller := &puller{workspace: w, existing: existing, layout: newLayout(folder, versions), served: map[*stored]*contract.Contract{}}
	p := &plan{origin: "These subjects were pulled from the registry.", exclude: cfg.Exclude, importRoots: cfg.ImportRoots}
	if err := puller.plan(p, versions); err != nil {
		return nil, err
	}
	if configText == nil {
		p.defaults.Compatibility = commonestLevel(p.bindings)
	}
	entries, err := w.compose(p, configText != nil)
	if err != nil {
		return nil, err
	}
	if configText == nil {
		configText = renderConfig(p, entries, nil)
	} else if configText, err = extendConfig(w.label(w.configPath), configText, append(entries, puller.repins...)); err != nil {
		return nil, err
	}
	p.bindings = append(p.bindings, puller.kept...)
	return w.finish(p, configText)
}

// selectSubjects resolves names and globs, in which * stands for any text, slashes too.
func (w *workspace) selectSubjects(patterns []string) ([]string, error) {
	if len(patterns) == 0 {
		return w.subjectsOfEnvironment()
	}
	var selected []string
	for _, pattern := range patterns {
		subject := w.subjectOf(pattern)
		if !strings.ContainsAny(pattern, "*?") {
			if latest, err := w.Registry.Latest(w.ctx, subject); err != nil {
				return nil, err
			} else if latest != nil {
				selected = append(selected, subject)
				continue
			}
		}
		all, err := w.Registry.Subjects(w.ctx)
		if err != nil {
			return nil, err
		}
		glob := regexp.MustCompile("(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(subject, ""))) + "$")
		matching := slices.DeleteFunc(slices.Clone(all), func(other string) bool {
			return !glob.MatchString(other) || strings.HasPrefix(other, ":.") && !strings.HasPrefix(subject, ":.")
		})
		if len(matching) == 0 {
			return nil, refusal("", "the registry has no subject that matches %q%s", subject, suggest.DidYouMean(subject, all))
		}
		selected = append(selected, matching...)
	}
	slices.Sort(selected)
	return slices.Compact(selected), nil
}

// readWanted reads the selected subjects, and each that they refer to in its latest version.
// Pulling all or none, it fails for any selected subject that cannot be read.
func (w *workspace) readWanted(patterns []string) ([]*stored, error) {
	subjects, err := w.selectSubjects(patterns)
	if err != nil {
		return nil, err
	}
	versions, err := w.readLatest(w.expressible(subjects))
	switch {
	case err != nil:
		return nil, err
	case len(w.unread) > 0:
		return nil, w.unreadError()
	case len(versions) == 0:
		return nil, refusal("", "the registry has no subject to pull")
	}
	seen := setOf(subjects)
	for next := versions; len(next) > 0; versions = append(versions, next...) {
		if next, err = w.readReferenced(next, seen); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(versions, func(a, b *stored) int { return cmp.Compare(a.subject, b.subject) })
	return versions, nil
}

func (w *workspace) unreadError() error {
	var errs []error
	for _, unread := range w.unread {
		for _, failure := range check.Failures(unread.subject, unread.cause) {
			failure.Hint = "nothing was written; name the subjects to pull, without this one"
			errs = append(errs, &failure)
		}
	}
	return errors.Join(errs...)
}

// readReferenced follows the references that pin a latest version. The others stay pins.
func (w *workspace) readReferenced(referrers []*stored, seen map[string]bool) ([]*stored, error) {
	pinned := map[schema.Pin]bool{}
	var subjects []string
	for _, referrer := range referrers {
		for _, reference := range referrer.file.References {
			pin := *reference.File.Pin
			if _, named := w.nameOf(pin.Subject); named && !seen[pin.Subject] && isExpressible(pin.Subject) {
				pinned[pin], subjects = true, append(subjects, pin.Subject)
			}
		}
	}
	slices.Sort(subjects)
	latest, err := w.readLatest(slices.Compact(subjects))
	latest = slices.DeleteFunc(latest, func(version *stored) bool {
		return !pinned[schema.Pin{Subject: version.subject, Version: version.Version.Version}]
	})
	for _, version := range latest {
		seen[version.subject] = true
	}
	return latest, err
}

// puller turns versions into files and bindings.
type puller struct {
	*workspace
	existing *contract.Set
	layout   *layout
	// served holds the contracts that the repository already has for some versions.
	served map[*stored]*contract.Contract
	// kept are the bindings that the config declares already, and repins the entries that change their pins.
	kept   []*binding
	repins []config.Entry
}

func (p *puller) plan(plan *plan, versions []*stored) error {
	for _, c := range p.existing.Contracts {
		p.layout.names.reserve(c.File)
		if i, found := slices.BinarySearchFunc(versions, c.Subject, func(v *stored, subject string) int { return cmp.Compare(v.subject, subject) }); found {
			p.served[versions[i]], p.layout.files[versions[i]] = c, c.File
		}
	}
	if err := p.reserveOtherCases(); err != nil {
		return err
	}
	p.layout.place(versions, p.name)
	for _, version := range versions {
		if p.served[version] == nil {
			p.tree.added[p.layout.files[version]] = readable(version.Text, version.Type)
		}
	}
	f := p.newFitter(*p.existing.Config)
	for _, version := range referencedFirst(versions) {
		b, err := p.bind(f, version)
		if err != nil {
			return err
		}
		f.settle(b)
		if c := p.served[version]; c == nil || c.Guessed {
			plan.bindings = append(plan.bindings, b)
		} else {
			p.kept = append(p.kept, b)
		}
	}
	return p.adoptSettings(plan.bindings)
}

// reserveOtherCases keeps new files from differing only in case from those that are there.
func (p *puller) reserveOtherCases() error {
	files, err := p.tree.Files(p.layout.folder)
	for _, file := range files {
		p.layout.names.mention(file)
	}
	return err
}

func (p *puller) name(version *stored) string {
	name, _ := p.nameOf(version.subject)
	return name
}

func (p *puller) bind(f *fitter, version *stored) (*binding, error) {
	b := binding{name: p.name(version), file: p.layout.files[version], format: version.Type}
	if c := p.served[version]; c != nil {
		return p.refresh(f, c, version)
	}
	return f.fitOrApproach(b, version)
}

func (f *fitter) fitOrApproach(b binding, version *stored) (*binding, error) {
	if fitted, err := f.fit(b, version); fitted != nil || err != nil {
		return fitted, err
	}
	return &b, f.approach(&b, version)
}

// refresh brings a contract that the repository has up to the latest version, touching as little as it can.
func (p *puller) refresh(f *fitter, c *contract.Contract, version *stored) (*binding, error) {
	b := &binding{name: c.Name, file: c.File, format: c.Type, settings: config.Settings{Record: c.Settings.Record, References: c.Settings.References}}
	if equal, _, err := f.compare(b, version); equal && !c.Guessed || err != nil {
		return b, err
	}
	f.settle(&binding{file: c.File, settings: config.Settings{References: []config.Reference{}}}) // its old pins are void
	fitted, err := f.fit(*b, version)
	if err == nil && fitted == nil {
		if reason := irreplaceable(c, version, p.existing); reason != "" {
			p.add(NotCarried, c.Subject, c.File, "%s was left as it is, since %s", c.File, reason)
			return b, nil
		}
		p.tree.added[c.File] = readable(version.Text, version.Type)
		*f = *p.newFitter(*f.set.Config) // what it knows of the files is stale
		b.settings.References = nil
		fitted, err = f.fitOrApproach(*b, version)
	}
	if err != nil || c.Guessed {
		return fitted, err
	}
	samePin := func(a, b config.Reference) bool {
		return a.Name == b.Name && a.Subject == b.Subject && a.Version == b.Version
	}
	if pins := fitted.settings.References; !slices.EqualFunc(pins, c.Settings.References, samePin) {
		if !p.Force {
			return nil, refusal("pass --force to change them", "nothing was written, since %s has other references than version %d of %s", c.File, version.Version.Version, c.Subject)
		}
		settings := config.Settings{Record: c.Settings.Record, References: append([]config.Reference{}, pins...)}
		p.repins = append(p.repins, config.Entry{Files: []string{literalGlob(c.File)}, Settings: settings})
	}
	return fitted, nil
}

// irreplaceable says why the registry's text cannot stand in for a file, or returns "".
func irreplaceable(c *contract.Contract, version *stored, set *contract.Set) string {
	switch {
	case c.Type != version.Type:
		return "the subject now holds " + string(version.Type)
	case resolve.SyntaxFor(c.File, c.Type) != c.Type.Syntax() || path.Ext(c.File) == ".avpr" || c.Settings.Record != "":
		return "the registry holds what was compiled from it, not its text"
	case c.Inline():
		return "the registry's text has the types of other files inlined"
	case c.OlderFiles != nil:
		return "each version has a file of its own"
	case len(set.OfFile(c.File)) > 1:
		return "it serves other subjects too"
	}
	return ""
}
