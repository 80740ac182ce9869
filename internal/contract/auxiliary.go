package contract

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/schemagate/schemagate/internal/config"
)

// auxiliary holds the files to which a config gives another part than that of a contract.
type auxiliary struct {
	readers map[string]bool
	// samples holds globs by the folder that they start in.
	samples map[string][]string
}

func auxiliaryOf(cfg *config.Config) *auxiliary {
	files := &auxiliary{readers: map[string]bool{}, samples: map[string][]string{}}
	for i := range cfg.Consumers {
		files.readers[cfg.Consumers[i].Reader.File] = true
	}
	files.addSamples(cfg.Defaults, cfg.Contracts)
	for _, environment := range cfg.Environments {
		files.addSamples(environment.Settings, environment.Contracts)
	}
	return files
}

func (a *auxiliary) addSamples(shared config.Settings, entries []config.Entry) {
	all := slices.Clone(shared.Samples)
	for _, entry := range entries {
		all = append(all, entry.Samples...)
	}
	for _, samples := range all {
		for _, glob := range samples.Files {
			for _, variable := range config.SampleVariables() {
				glob = strings.ReplaceAll(glob, variable, "*")
			}
			folder, _ := doublestar.SplitPattern(glob)
			a.samples[folder] = append(a.samples[folder], glob)
		}
	}
}

func (s *Set) isAuxiliary(file string) bool {
	files, _ := s.catalog.auxiliaries.Get(s.Config, func() (*auxiliary, error) { return auxiliaryOf(s.Config), nil })
	for folder := file; len(files.samples) > 0 && folder != "."; {
		folder = path.Dir(folder)
		if slices.ContainsFunc(files.samples[folder], func(glob string) bool { return namesSample(glob, file) }) {
			return true
		}
	}
	return files.readers[file]
}
