package contract

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/schema"
)

// DefaultFolder limits discovery, in a repository that has it.
const DefaultFolder = "contracts"

// Discover lists a tree's contracts: the files that the config's entries match,
// and the schema files that need no entry.
func (c *Catalog) Discover(tree git.Tree, cfg *config.Config, environment config.Environment) (*Set, error) {
	set := c.Open(tree, cfg, nil)
	set.Environment = environment
	entries, err := set.schemaFiles()
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Concat(cfg.Contracts, environment.Contracts) {
		if err := set.match(entry, entries); err != nil {
			return nil, err
		}
	}
	set.byFile = map[string][]*Contract{}
	var unnamed []*Contract
	for _, file := range slices.Sorted(maps.Keys(entries)) {
		set.byFile[file] = set.settle(file, entries[file])
		unnamed = append(unnamed, set.byFile[file]...)
	}
	named, err := parallel.Map(unnamed, set.name)
	if err != nil {
		return nil, err
	}
	set.Contracts = gatherVersions(slices.Concat(named...))
	slices.SortStableFunc(set.Contracts, func(a, b *Contract) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Subject, b.Subject))
	})
	clear(set.byFile)
	for _, contract := range set.Contracts {
		set.byFile[contract.File] = append(set.byFile[contract.File], contract)
	}
	return set, nil
}

// schemaFiles finds the files that are contracts without any config entry.
func (s *Set) schemaFiles() (map[string][]config.Entry, error) {
	files, err := s.Tree.Files(DefaultFolder)
	if err == nil && len(files) == 0 {
		files, err = s.Tree.Files(".")
	}
	if err != nil {
		return nil, err
	}
	found := map[string][]config.Entry{}
	for _, file := range files {
		if schema.SyntaxOf(file) == "" || s.excluded(file) || s.isAuxiliary(file) || s.importRoot(file) != "" {
			continue
		}
		isSchema, err := s.catalog.looksLikeSchema(s.Tree, file)
		if err != nil {
			return nil, err
		}
		if isSchema {
			found[file] = nil
		}
	}
	return found, nil
}

// match adds the entry to each file that it covers.
func (s *Set) match(entry config.Entry, entries map[string][]config.Entry) error {
	for _, glob := range entry.Files {
		candidates, err := s.filesNear(glob)
		if err != nil {
			return err
		}
		matched := false
		for _, file := range candidates {
			covered, err := s.covers(entry, glob, file)
			if err != nil {
				return err
			}
			if covered {
				entries[file], matched = append(entries[file], entry), true
			}
		}
		if !matched {
			s.Faults = append(s.Faults, &config.Error{Place: entry.Place, Message: fmt.Sprintf("%q matches no schema file", glob)})
		}
	}
	return nil
}

// filesNear lists what a glob might match. A config may name thousands of single files.
func (s *Set) filesNear(glob string) ([]string, error) {
	if _, err := s.Tree.BlobID(glob); err == nil {
		return []string{glob}, nil
	}
	folder, _ := doublestar.SplitPattern(glob)
	return s.Tree.Files(folder)
}

func (s *Set) covers(entry config.Entry, glob, file string) (bool, error) {
	if !Matches(glob, file) || s.excluded(file) || file == s.Config.File || glob != file && s.isAuxiliary(file) {
		return false, nil
	}
	// Only a glob that starts inside an import root makes contracts of its files.
	if root := s.importRoot(file); root != "" && !git.Within(glob, root) {
		return false, nil
	}
	namesExtension := strings.EqualFold(path.Ext(glob), path.Ext(file))
	if namesExtension && (schema.SyntaxOf(file) != "" || cmp.Or(entry.Type, s.Config.Defaults.Type) != "") {
		return true, nil
	}
	return s.catalog.looksLikeSchema(s.Tree, file)
}

// settle merges a file's settings. Entries that pick different records make a contract each.
func (s *Set) settle(file string, entries []config.Entry) []*Contract {
	var records []string
	for _, entry := range entries {
		if entry.Record != "" && !slices.Contains(records, entry.Record) {
			records = append(records, entry.Record)
		}
	}
	if len(records) == 0 {
		records = []string{""}
	}
	var contracts []*Contract
	for _, record := range records {
		contract := &Contract{File: file, Settings: s.Config.Defaults, Place: finding.Place{File: file}}
		for _, entry := range entries {
			if entry.Record == "" || entry.Record == record {
				contract.Settings, contract.Place = contract.Settings.Merge(entry.Settings), entry.Place
			}
		}
		contract.Settings = contract.Settings.Merge(s.Environment.Settings)
		contract.Type = cmp.Or(contract.Settings.Type, schema.SyntaxOf(file).Type())
		contracts = append(contracts, contract)
	}
	return contracts
}

func (s *Set) excluded(file string) bool { return Excludes(s.Config.Exclude, file) }

// importRoot returns the import root that holds the file, or "".
func (s *Set) importRoot(file string) string {
	for _, root := range s.Config.ImportRoots {
		if root != "." && git.Within(file, root) {
			return root
		}
	}
	return ""
}
