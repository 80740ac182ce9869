package check

import (
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
)

// requireSettings reports what the config's `require` misses in the contract. That fails
// a change which touches the contract, brings in the requirement or drops the setting.
func (r *review) requireSettings() {
	g, item := r.gate, r.item
	for _, name := range g.Set.Config.Require {
		if declares(item.Settings, name) {
			continue
		}
		f := settingMissing.At(item.Place, name, "%s declares no %s, which every contract must", item.Subject, name)
		if !r.touched && item.old != nil && !declares(item.old.Settings, name) && slices.Contains(g.base.set.Config.Require, name) {
			f.Severity = finding.Warning
		}
		r.report(f)
	}
}

func declares(settings config.Settings, name string) bool {
	return map[string]bool{
		"owner": settings.Owner != "", "compatibility": settings.Compatibility != "",
		"retention": settings.Retention != nil, "sensitivity": settings.Sensitivity != "",
	}[name]
}
