package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/suggest"
	"github.com/schemagate/schemagate/internal/trial"
)

// judgeByRegistry holds the candidate to the subject's versions. An error means no verdict.
func (r *review) judgeByRegistry() error {
	g, item := r.gate, r.item
	standing, err := item.Standing()
	if err != nil {
		return err
	}
	if g.base == nil {
		r.Change = standing.Change()
	}
	if standing.Current() {
		return r.judgeCurrent(standing)
	}
	// A contract that is pointed at another subject is new to that subject.
	r.touched = r.touched || item.old != nil && item.old.Subject != item.Subject
	if standing.Latest == nil {
		if err := r.warnOfAbsence(); err != nil || !r.touched {
			r.RegistryAccepts = new(true)
			return err
		}
	}
	settings, err := r.adoptSettings()
	if err != nil {
		return err
	}
	var v trial.Verdict
	switch {
	case standing.Latest == nil:
		err = r.judgeAbsent(standing)
	case standing.Match != nil && !g.options.MakeLatest:
		r.judgeRevert(standing)
		return nil
	default:
		v = r.judgeLive(standing, settings)
	}
	if err != nil {
		return err
	}
	if err := r.guardMode(); err != nil {
		return err
	}
	return r.crossCheck(v.Refused)
}

// Change says how the candidate differs from the latest version.
func (s *Standing) Change() Change {
	switch {
	case s.Latest == nil:
		return New
	case s.Current():
		return Unchanged
	}
	return Changed
}

// adoptSettings adds the registry's level and policy to the standard. Where the config has its own, both hold.
func (r *review) adoptSettings() (registry.Settings, error) {
	settings, err := r.gate.live.Source.Settings(r.gate.ctx, r.item.Subject)
	if err != nil {
		return settings, err
	}
	r.standard.Declared, r.standard.Enforced = r.item.Settings.Compatibility, settings.Level
	if r.standard.JSONPolicy != schema.Strict {
		r.standard.JSONPolicy = settings.JSONPolicy
	}
	r.Level = r.standard.Level()
	if r.Level != r.standard.Declared {
		r.LevelFrom = settings.LevelFrom
	}
	r.RegistrySettings = &RegistrySettings{
		Level: settings.Level, From: settings.LevelFrom, JSONPolicy: cmp.Or(settings.JSONPolicy, schema.Strict),
		Normalize: settings.Normalize, CompatibilityGroup: settings.CompatibilityGroup, Alias: settings.Alias,
	}
	return settings, nil
}

func (r *review) warnOfAbsence() error {
	g, item := r.gate, r.item
	if item.old == nil && !item.Guessed {
		return nil
	}
	subjects, err := g.live.Source.Subjects(g.ctx)
	if registry.ClassOf(err) == registry.Auth {
		err = nil // the listing only adds suggestions
	}
	near := suggest.DidYouMean(item.Subject, subjects)
	if longer := item.Subject + "-value"; slices.Contains(subjects, longer) {
		near = fmt.Sprintf("; did you mean %q?", longer)
	}
	if item.old != nil {
		r.report(subjectAbsent.At(r.place(), "", "%s is on the base branch, but the registry has no subject %s%s", item.File, item.Subject, near))
	} else {
		r.report(subjectUndeclared.At(r.place(), "", "the subject %s is a guess from the file's name, and the registry does not have it%s", item.Subject, near))
	}
	return err
}

// judgeAbsent lets git history gate a subject without live versions. The registry would take anything.
func (r *review) judgeAbsent(standing *Standing) error {
	deleted := Standing{candidate: standing.candidate}
	if err := r.gate.readVersions(r.item, &deleted); err != nil {
		return err
	}
	if len(deleted.versions) > 0 {
		t := r.newTrial(deleted.candidate, trial.InSequence(deleted.versions), nil)
		r.Findings = append(r.Findings, slices.DeleteFunc(t.Run().Findings, func(f finding.Finding) bool { return len(f.Against) == 0 })...)
	}
	// Git's versions were never registered, so no refusal stands on them, and the default level is git's.
	enforced := r.standard.Enforced
	r.standard.Declared, r.standard.Enforced = cmp.Or(r.standard.Declared, enforced), ""
	if !r.standard.Declared.Implies(enforced) && enforced.Implies(r.standard.Declared) {
		r.standard.Declared = enforced
	}
	// A mistaken subject name must not lower the gate of a contract that has a history.
	if item := r.item; item.Settings.Compatibility == "" && item.old != nil && enforced != schema.DefaultLevel && schema.DefaultLevel.Implies(enforced) {
		r.standard.Declared, r.Level, r.LevelFrom = schema.DefaultLevel, schema.DefaultLevel, "the default"
	}
	r.judgeByGit(standing.candidate)
	r.standard.Enforced, r.RegistryAccepts = enforced, new(true)
	return nil
}

// judgeRevert handles content that an older live version has: the registry returns that version, and checks nothing.
func (r *review) judgeRevert(standing *Standing) {
	base := r.gate.base
	if r.change != Unchanged {
		i := slices.IndexFunc(standing.versions, func(version history.Version) bool { return version.ID.Version == standing.Latest.Version })
		r.try(standing.candidate, trial.InSequence(standing.versions[i:i+1]), nil)
	}
	if base == nil { // the revert may have been accepted long ago
		for i := range r.Findings {
			r.Findings[i].Severity = r.Findings[i].Severity.AtMost(finding.Warning)
		}
	}
	r.RegistryAccepts = new(true)
	if r.change == Unchanged && base.Tip != base.Commit {
		return // a stale branch is behind the registry, and reverts nothing
	}
	f := reverted.At(r.place(), "", "this schema equals version %d of %s, so registering it returns that version and version %d stays the latest",
		standing.Match.Version, r.item.Subject, standing.Latest.Version)
	f.Against = []finding.Version{history.IDOf(standing.Match)}
	if !r.touched {
		f.Severity = finding.Note // the change that reverted it was warned
	}
	r.report(f)
}

func (r *review) judgeLive(standing *Standing, settings registry.Settings) trial.Verdict {
	candidate, inline := r.asSent(standing.candidate)
	versions := trial.InSequence(r.inGroup(standing, settings))
	heir := trial.Latest(versions)
	if base := r.awaitingRelease(standing, versions, inline); base != nil {
		versions, heir = append(versions, trial.Earlier{Version: *base, Latest: true}), base.Schema
	}
	return r.try(candidate, versions, heir)
}

// asSent reads a JSON Schema as a bundle if it is sent as one because a file that it refers to has no subject.
func (r *review) asSent(candidate schema.Schema) (sent schema.Schema, inline bool) {
	item := r.item
	if item.Type != schema.JSON || item.Inline() || len(item.Graph().Root.References) == 0 {
		return candidate, false
	}
	if request, err := r.gate.Request(item); err != nil || len(request.Schema.References) > 0 {
		return candidate, false // the cross-check reports the error
	}
	options := item.LinkOptions()
	options.Normalize, options.Inline = options.Normalize || r.RegistrySettings.Normalize, true
	bundled, _ := r.gate.catalog.Library.Link(item.Graph(), item.Type, options)
	return cmp.Or(bundled, candidate), bundled != nil
}

// inGroup leaves out the versions of other compatibility groups.
func (r *review) inGroup(standing *Standing, settings registry.Settings) []history.Version {
	if settings.CompatibilityGroup == "" {
		return standing.versions
	}
	groupOf := func(metadata *registry.Metadata) string {
		if metadata == nil {
			return ""
		}
		return metadata.Properties[settings.CompatibilityGroup]
	}
	group := groupOf(settings.EffectiveMetadata(metadataOf(r.item.Contract), standing.Latest))
	var versions []history.Version
	for i, stored := range standing.stored {
		if groupOf(stored.Metadata) == group {
			versions = append(versions, standing.versions[i])
		}
	}
	return versions
}

// awaitingRelease returns the base's version if a release is still to register it.
func (r *review) awaitingRelease(standing *Standing, live []trial.Earlier, inline bool) *history.Version {
	base := r.gate.baseVersion(r.item)
	if base == nil || r.change == Unchanged {
		return nil
	}
	// Other metadata may mean another group.
	if r.RegistrySettings.CompatibilityGroup != "" && !sameMetadata(r.item, metadataOf(r.item.old.Contract)) {
		return nil
	}
	if options := r.item.old.LinkOptions(); inline || r.RegistrySettings.Normalize && !options.Normalize {
		options.Lenient, options.Normalize, options.Inline = true, options.Normalize || r.RegistrySettings.Normalize, options.Inline || inline
		base.Schema, _ = r.gate.catalog.Library.Link(r.item.old.graph(), r.item.old.Type, options)
	}
	if base.Schema == nil || slices.ContainsFunc(standing.versions, func(version history.Version) bool { return schema.Same(version.Schema, base.Schema) }) {
		return nil
	}
	own := trial.Trial{Standard: trial.Standard{Enforced: r.standard.Enforced, JSONPolicy: r.RegistrySettings.JSONPolicy}, Candidate: base.Schema, History: live, Rate: r.rate}
	if own.Run().Refused {
		return nil
	}
	return base
}

func (r *review) guardMode() error {
	mode, err := r.gate.live.Source.Mode(r.gate.ctx, r.item.Subject)
	if err == nil && mode != registry.ReadWrite {
		f := ReadOnly.At(r.place(), "", "%s is in %s mode, so this change cannot be registered", r.item.Subject, mode)
		f.New = mode
		r.report(f)
	}
	return err
}
