package check

import (
	"slices"

	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/trial"
)

// judgeCurrent handles a candidate that is the latest version already. That settles the registry's verdict.
// But a producer may have registered it before the review, so the change still answers for what it does to the data.
func (r *review) judgeCurrent(standing *Standing) error {
	item := r.item
	edited := item.old != nil && r.change == Changed
	if edited || item.old != nil && item.old.Settings.Compatibility != item.Settings.Compatibility {
		settings, err := r.adoptSettings()
		if err == nil && edited {
			err = r.judgeRegisteredEarly(standing, settings)
		}
		if err != nil {
			return err
		}
	} else if item.Settings.Compatibility == "" {
		r.LevelFrom += "; the registry's was not needed"
	}
	r.RegistryAccepts, r.Compared = new(true), append(r.Compared, history.IDOf(standing.Match))
	return nil
}

// judgeRegisteredEarly holds the latest version to those before it, or else to the base's.
func (r *review) judgeRegisteredEarly(standing *Standing, settings registry.Settings) error {
	before := Standing{candidate: standing.candidate}
	if err := r.gate.readVersions(r.item, &before); err != nil {
		return err
	}
	versions := trial.InSequence(slices.DeleteFunc(r.inGroup(&before, settings), func(version history.Version) bool {
		return version.ID.Version >= standing.Match.Version
	}))
	if base := r.gate.baseVersion(r.item); base != nil && len(versions) == 0 {
		versions = trial.InSequence([]history.Version{*base})
	}
	for i := range versions {
		versions[i].Decides = false
	}
	r.try(before.candidate, versions, trial.Latest(versions))
	return nil
}
