package adopt

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/registry"
)

// finish proves that the config says what the plan means, writes it with the new files, and
// then reports each subject as the gate itself sees it.
func (w *workspace) finish(p *plan, configText []byte) (*Result, error) {
	if err := w.prove(p, configText); err != nil {
		return nil, err
	}
	if err := w.ctx.Err(); err != nil {
		return nil, err
	}
	result := w.newResult()
	result.Config = w.label(w.configPath)
	written, err := w.write(configText)
	if err != nil {
		return nil, err
	}
	result.Written = append(result.Written, written...)
	w.notePins(p.bindings)
	result.Errors = append(result.Errors, check.Failures("", w.review(result, setOf(namesOf(p.bindings))))...)
	result.Notes = w.sorted()
	return result, nil
}

func (w *workspace) prove(p *plan, configText []byte) error {
	cfg, err := config.Parse(w.label(w.configPath), configText)
	if err != nil {
		return fmt.Errorf("nothing was written, since the config would not be valid: %w", err)
	}
	set, err := w.catalog.Discover(w.tree, cfg, w.environment)
	if err != nil {
		return err
	}
	byName := map[string][]*contract.Contract{}
	for _, c := range set.Contracts {
		byName[c.Name] = append(byName[c.Name], c)
	}
	for _, b := range p.bindings {
		serving := byName[b.name]
		if len(serving) != 1 || serving[0].File != b.file && !slices.Contains(serving[0].OlderFiles, b.file) {
			return refusal("see whether the config excludes that file, or gives the subject to another",
				"nothing was written, since %s would not become the one contract of %s", b.file, b.name)
		}
	}
	return nil
}

func (w *workspace) openGate() (*check.Gate, error) {
	options := check.Options{Dir: w.root, Getenv: w.Getenv, Env: w.Env, History: check.NoHistory, Now: time.Now()}
	if w.Config != "" {
		options.Config = w.configPath
	}
	if w.Registry != nil {
		options.Registry, options.Server = w.Registry, w.Registry
	}
	return check.Open(w.ctx, options)
}

// review adds the status of each named contract.
func (w *workspace) review(result *Result, names map[string]bool) error {
	gate, err := w.openGate()
	if err != nil {
		return err
	}
	defer gate.Close()
	items := slices.DeleteFunc(slices.Clone(gate.Items), func(item *check.Item) bool { return !names[item.Name] })
	if gate.Live() != nil {
		parallel.Try(registry.Askers, items, (*check.Item).Standing) // each item keeps its outcome
	}
	var errs []error
	for _, item := range items {
		subject, err := w.statusOf(gate, item)
		if err != nil && concernsOneSubject(err) {
			w.add(Unread, item.Subject, "", "%s: %v", item.Subject, err)
		} else if err != nil && len(errs) == 0 {
			errs = append(errs, err)
		}
		result.Subjects = append(result.Subjects, subject)
	}
	for _, failure := range gate.Failures() {
		errs = append(errs, &failure)
	}
	return errors.Join(errs...)
}

func (w *workspace) statusOf(gate *check.Gate, item *check.Item) (Subject, error) {
	subject := Subject{Subject: item.Subject, File: item.File, Type: item.Type}
	note := func(status Status, format string, args ...any) {
		subject.Status = status
		w.add(NotCurrent, item.Subject, item.File, format, args...)
	}
	if linked, faults := item.Schema(); linked == nil && len(faults) > 0 {
		note(Invalid, "%s is not valid: %s: %s", item.Subject, faults[0].Place, faults[0].Message)
	}
	if subject.Status != "" || gate.Live() == nil {
		return subject, nil
	}
	standing, err := item.Standing()
	switch {
	case err != nil:
	case standing.Latest == nil:
		note(Unregistered, "the registry has no %s; a release creates it from %s", item.Subject, item.File)
	case standing.Match == nil:
		note(Differs, "%s equals no version of %s; a release registers it", item.File, item.Subject)
	case standing.Current():
		subject.Status, subject.Version = Current, standing.Match.Version
	default:
		subject.Version = standing.Match.Version
		note(Older, "%s equals version %d of %s, whose latest is %d", item.File, subject.Version, item.Subject, standing.Latest.Version)
	}
	return subject, err
}
