package release

import (
	"cmp"
	"context"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// reconfigured is the registry as it will be when the versions are registered.
type reconfigured struct {
	registry.Source
	changes  map[string]registry.SettingsChange
	unlocked map[string]bool
}

func (s *reconfigured) Settings(ctx context.Context, subject string) (registry.Settings, error) {
	settings, err := s.Source.Settings(ctx, subject)
	change := s.changes[subject]
	if change.Level != "" {
		settings.Level, settings.LevelFrom = change.Level, "--apply-config"
	}
	settings.JSONPolicy, settings.Normalize = cmp.Or(change.JSONPolicy, settings.JSONPolicy), *cmp.Or(change.Normalize, &settings.Normalize)
	return settings, err
}

func (s *reconfigured) Mode(ctx context.Context, subject string) (string, error) {
	if s.unlocked[subject] {
		return registry.ReadWrite, nil
	}
	return s.Source.Mode(ctx, subject)
}

func (s *reconfigured) expect(setting evidence.Setting) {
	change := s.changes[setting.Subject]
	switch setting.Name {
	case check.ModeSetting:
		s.unlocked[setting.Subject] = setting.To == registry.ReadWrite
		return
	case check.LevelSetting:
		change.Level = schema.Level(setting.To)
	case check.PolicySetting:
		change.JSONPolicy = schema.JSONPolicy(setting.To)
	case check.NormalizeSetting:
		change.Normalize = new(setting.To == "true")
	}
	s.changes[setting.Subject] = change
}
