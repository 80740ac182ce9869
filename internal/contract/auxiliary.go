package contract

import "github.com/schemagate/schemagate/internal/config"

// auxiliary holds the files to which a config gives another part than that of a contract.
type auxiliary struct {
	readers map[string]bool
}

func auxiliaryOf(cfg *config.Config) *auxiliary {
	files := &auxiliary{readers: map[string]bool{}}
	for i := range cfg.Consumers {
		files.readers[cfg.Consumers[i].Reader.File] = true
	}
	return files
}

func (s *Set) isAuxiliary(file string) bool {
	files, _ := s.catalog.auxiliaries.Get(s.Config, func() (*auxiliary, error) { return auxiliaryOf(s.Config), nil })
	return files.readers[file]
}
