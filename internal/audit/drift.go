package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
)

// Drift lists how a registry differs from the commit that a gate was opened on.
func Drift(ctx context.Context, gate *check.Gate) *check.Result {
	result := gate.Validate()
	result.Drift = []check.Drift{}
	head, err := gate.Repository.Head()
	if countPassed(result, err) == 0 || gate.Live() == nil {
		return result
	}
	log := gate.Git(head)
	var surveys []*survey
	for _, item := range gate.Selected() {
		surveys = append(surveys, &survey{ctx: ctx, gate: gate, source: gate.Live().Source, log: log, item: item})
	}
	errs := inquire(surveys, (*survey).run)
	for i, s := range surveys {
		result.Drift = append(result.Drift, s.found...)
		result.Errors = append(result.Errors, s.failures...)
		if s.standing != nil {
			result.Subjects[i].Change = s.standing.Change()
		}
	}
	countPassed(result, errs...)
	return result
}

// survey is the search for one contract's drift.
type survey struct {
	ctx      context.Context
	gate     *check.Gate
	source   registry.Source
	log      *history.Git
	item     *check.Item
	standing *check.Standing
	found    []check.Drift
	failures []check.Failure
}

// report notes a difference. One with a cure fails the run.
func (s *survey) report(drift check.Drift, cure, format string, args ...any) {
	drift.Subject, drift.File, drift.Message, drift.Fails = s.item.Subject, s.item.File, fmt.Sprintf(format, args...), cure != ""
	if s.found = append(s.found, drift); drift.Fails {
		s.failures = append(s.failures, check.Failure{Class: check.StateFailure, Subject: drift.Subject, Message: drift.Message, Hint: cure})
	}
}

func (s *survey) run() error {
	// An invalid contract is in the result already.
	if candidate, _ := s.item.Schema(); candidate == nil {
		return nil
	}
	var err error
	if s.standing, err = s.item.Standing(); err != nil {
		return err
	}
	if s.standing.Latest == nil {
		s.report(check.Drift{Kind: check.NeverReleased}, "release it, or correct its subject in the config", "%s was never released: the registry has no version of it", s.item.File)
		return nil
	}
	if s.standing.Match == nil {
		s.report(check.Drift{Kind: check.UnreleasedChange}, "run `schemagate release`", "%s has a change that is not released", s.item.File)
	} else if !s.standing.Current() {
		s.report(check.Drift{Kind: check.NotLatest, Version: s.standing.Match.Version, ID: s.standing.Match.ID}, "",
			"%s is version %d, while the latest is version %d", s.item.File, s.standing.Match.Version, s.standing.Latest.Version)
	}
	return errors.Join(s.settings(), s.versions(), s.references())
}

func (s *survey) settings() error {
	differing, err := s.gate.DifferingSettings(s.item, s.source)
	for _, setting := range differing {
		s.report(check.Drift{Kind: check.SettingDiffers, Name: setting.Name, Expected: setting.To, Actual: setting.From},
			"run `schemagate release --apply-config`, or change the config", "%s is %s in the registry, but the config declares %s", setting.Name, setting.From, setting.To)
	}
	return err
}

// versions finds those that no commit explains. The ones before the first that a
// commit does explain were there when the repository took the subject over.
func (s *survey) versions() error {
	if s.standing.Current() && s.standing.Latest.Version == 1 {
		return nil
	}
	stored, err := s.source.Versions(s.ctx, s.item.Subject)
	if err != nil {
		return err
	}
	stored = slices.DeleteFunc(slices.Clone(stored), func(v registry.Version) bool { return v.Deleted })
	line := lineageOf(s.ctx, s.gate, s.log, s.item.Contract, s.item.Graph())
	explained := make([]bool, len(stored))
	for i, version := range stored {
		if explained[i] = s.standing.Match != nil && version.ID == s.standing.Match.ID; !explained[i] {
			origin, err := line.origin(&version)
			if err != nil {
				return err
			}
			explained[i] = origin != nil
		}
	}
	first := slices.Index(explained, true)
	for i, version := range stored {
		switch drift := (check.Drift{Kind: check.UnexplainedVersion, Version: version.Version, ID: version.ID}); {
		case i < first:
			drift.Kind = check.EarlierVersion
			s.report(drift, "", "version %d (ID %d) is older than the history of %s", version.Version, version.ID, s.item.File)
		case !explained[i]:
			s.report(drift, "find who registered it, often a producer with auto.register.schemas; commit its schema if it is meant to stay",
				"no commit of %s explains version %d (ID %d)", s.item.File, version.Version, version.ID)
		}
	}
	return nil
}

func (s *survey) references() error {
	latest := s.standing.Latest
	for _, reference := range latest.References {
		subject := registry.Qualify(latest.Subject, reference.Subject)
		newest, err := s.source.Latest(s.ctx, subject)
		if err != nil {
			return err
		}
		if newest == nil || newest.Version <= reference.Version {
			continue
		}
		pinned, err := s.source.Version(s.ctx, subject, reference.Version)
		if err != nil {
			return err
		}
		// A version that only repeats the pinned one gives a release nothing to register.
		if pinned.Text != newest.Text || !sameReferences(pinned.References, newest.References) {
			s.report(check.Drift{Kind: check.ReferenceBehind, Name: reference.Name, Expected: strconv.Itoa(newest.Version), Actual: strconv.Itoa(reference.Version), Version: latest.Version, ID: latest.ID},
				"bring the referenced file or the config's pin up to date, and release",
				"version %d refers to version %d of %s, whose latest is version %d", latest.Version, reference.Version, reference.Subject, newest.Version)
		}
	}
	return nil
}
