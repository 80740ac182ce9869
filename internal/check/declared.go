package check

import (
	"cmp"

	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// The settings that both a config and a registry have, by their names in the config.
const (
	LevelSetting     = "compatibility"
	PolicySetting    = "json_policy"
	NormalizeSetting = "normalize"
	ModeSetting      = "mode"
)

// DifferingSettings lists the item's declared settings that the registry has otherwise.
// It asks only about what is declared.
func (g *Gate) DifferingSettings(item *Item, source registry.Source) ([]evidence.Setting, error) {
	var differing []evidence.Setting
	compare := func(name, actual, declared string) {
		if declared != "" && declared != actual {
			differing = append(differing, evidence.Setting{Subject: item.Subject, Name: name, From: actual, To: declared})
		}
	}
	declared := item.Settings
	if item.Type != schema.JSON {
		declared.JSONPolicy = ""
	}
	// A request can ask for normalizing, but cannot turn the subject's off.
	verbatim := declared.Normalize != nil && !*declared.Normalize
	if declared.Compatibility != "" || declared.JSONPolicy != "" || verbatim {
		actual, err := source.Settings(g.ctx, item.Subject)
		if err != nil {
			return nil, err
		}
		compare(LevelSetting, string(actual.Level), string(declared.Compatibility))
		compare(PolicySetting, string(cmp.Or(actual.JSONPolicy, schema.Strict)), string(declared.JSONPolicy))
		if verbatim && actual.Normalize {
			compare(NormalizeSetting, "true", "false")
		}
	}
	if declared.Mode != "" {
		actual, err := source.Mode(g.ctx, item.Subject)
		if err != nil {
			return nil, err
		}
		compare(ModeSetting, actual, declared.Mode)
	}
	return differing, nil
}
