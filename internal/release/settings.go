package release

import (
	"errors"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/registry"
)

// planSettings finds what --apply-config will change, and lets the check see it changed.
func (r *run) planSettings() error {
	if !r.ApplyConfig {
		return nil
	}
	items := r.gate.Selected()
	differing, err := r.differingSettings(items)
	if err != nil {
		return err
	}
	r.source.changes, r.source.unlocked = map[string]registry.SettingsChange{}, map[string]bool{}
	var errs []error
	for i, item := range items {
		for _, setting := range differing[i] {
			r.source.expect(setting)
			r.settings = append(r.settings, check.SettingStep{Setting: setting})
		}
		if _, item.Reconfigured = r.source.changes[item.Subject]; item.Reconfigured {
			errs = append(errs, r.guardMode(item.Subject, registry.ReadWrite, registry.Import))
		}
	}
	return errors.Join(errs...)
}

// differingSettings gives a list for each item.
func (r *run) differingSettings(items []*check.Item) ([][]evidence.Setting, error) {
	return parallel.MapOf(registry.Askers, items, func(item *check.Item) ([]evidence.Setting, error) {
		return r.gate.DifferingSettings(item, r.Client)
	})
}

// phase is when a setting is applied: a subject is opened first and closed last.
type phase int

const (
	opening phase = iota
	beforeVersions
	afterVersions
)

func phaseOf(setting evidence.Setting) phase {
	switch {
	case setting.Name != check.ModeSetting:
		return beforeVersions
	case setting.To == registry.ReadWrite:
		return opening
	}
	return afterVersions
}

// applySettings applies, in order, the settings of the phases up to the last.
func (r *run) applySettings(last phase) {
	for now := opening; now <= last; now++ {
		for i := range r.settings {
			setting := &r.settings[i]
			if setting.Applied || phaseOf(setting.Setting) != now {
				continue
			}
			if err := r.apply(setting.Setting); err != nil {
				r.fail(setting.Subject, err)
				return
			}
			setting.Applied = true
			if r.fail("", r.saveProgress()); len(r.result.Errors) > 0 {
				return
			}
		}
	}
}

func (r *run) apply(setting evidence.Setting) (err error) {
	if setting.Name == check.ModeSetting {
		err = r.Client.SetMode(r.ctx, setting.Subject, setting.To)
	} else {
		err = r.Client.SetSettings(r.ctx, setting.Subject, r.source.changes[setting.Subject])
	}
	if errors.Is(err, registry.ErrUnsupported) {
		return refusal("remove the setting from the config", "%v", err)
	}
	return err
}

// confirmSettings reads the settings back, since a registry may ignore what it does not know.
func (r *run) confirmSettings() {
	changed := map[string]bool{}
	for _, setting := range r.settings {
		changed[setting.Subject] = true
	}
	items := slices.DeleteFunc(r.gate.Selected(), func(item *check.Item) bool { return !changed[item.Subject] })
	differing, err := r.differingSettings(items)
	r.fail("", err)
	for at, settings := range differing {
		item := items[at]
		for _, ignored := range settings {
			r.fail(item.Subject, refusal("this registry may lack the setting; remove it from the config",
				"%s of %s was set to %s, but the registry still says %s", ignored.Name, item.Subject, ignored.To, ignored.From))
			for i, setting := range r.settings {
				r.settings[i].Applied = setting.Applied && (setting.Subject != item.Subject || setting.Name != ignored.Name)
			}
		}
	}
}
