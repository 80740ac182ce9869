package adopt

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/contract"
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
