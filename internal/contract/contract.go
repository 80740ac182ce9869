// Package contract turns a tree of files and a config into contracts: which file
// serves which subject, with which settings. It compares nothing.
package contract

import (
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

// Contract is one subject with its schema file and settings.
type Contract struct {
	// Name is the subject as the config gives it, the same in every environment.
	Name string
	// Subject is Name with the environment's prefix and context.
	Subject string
	// Guessed says that no config declares the subject, so it is the file's name.
	Guessed bool
	// Unnamed says that the subject needs the record's name, and the file is too broken to give it.
	Unnamed bool
	File    string
	Type    schema.Type
	// OlderFiles hold the earlier versions of a versioned contract, oldest first.
	OlderFiles []string
	Settings   config.Settings
	// Place is the last config entry that matches the file, or else the file.
	Place finding.Place
}

// IsKey reports whether the schema describes message keys.
func (c *Contract) IsKey() bool {
	return isSet(c.Settings.Key) || strings.HasSuffix(c.Name, "-key")
}

// Inline reports whether referenced types are registered inside the schema.
func (c *Contract) Inline() bool { return isSet(c.Settings.Inline) }

// LinkOptions says how the contract's candidate is read.
func (c *Contract) LinkOptions() schema.LinkOptions {
	return schema.LinkOptions{Record: c.Settings.Record, Normalize: isSet(c.Settings.Normalize), Inline: c.Inline()}
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// Catalog holds what the trees of one run have in common, so that a file which
// did not change is examined once.
type Catalog struct {
	Library *resolve.Library

	declaresDraft memo.Map[string, bool]
	auxiliaries   memo.Map[*config.Config, *auxiliary]
	recordNames   memo.Map[namedGraph, *string]
}

// Set is the contracts of one tree.
type Set struct {
	Config      *config.Config
	Environment config.Environment
	Tree        git.Tree
	// Contracts are sorted by file, then subject.
	Contracts []*Contract
	// Faults are mistakes in the config that show only against the files.
	Faults []*config.Error

	catalog  *Catalog
	resolver *resolve.Resolver
	byFile   map[string][]*Contract
}

// OfFile lists the contracts that a file serves.
func (s *Set) OfFile(path string) []*Contract { return s.byFile[path] }

// Differs reports whether a file is not as another set's tree has it. An absent or unreadable file has no ID.
func (s *Set) Differs(other *Set, file string) bool {
	own, _ := s.Tree.BlobID(file)
	others, _ := other.Tree.BlobID(file)
	return own != others
}

// Fetch supplies a version that a config pins.
type Fetch func(referrer string, pin schema.Pin) (*schema.File, error)

// Offline is the Fetch of a run without a registry. It supplies files without
// content, which engines take on trust.
func Offline(_ string, pin schema.Pin) (*schema.File, error) {
	return &schema.File{Path: pin.String(), Text: &schema.Text{}, Pin: &pin}, nil
}

// Graph reads a file of the contract with everything that it refers to.
func (s *Set) Graph(c *Contract, file string, fetch Fetch) (*resolve.Graph, error) {
	return s.resolver.Load(file, resolve.SyntaxFor(file, c.Type), func(referrer string, need schema.Need) (*schema.File, error) {
		for _, pin := range slices.Concat(c.Settings.References, s.pinsOf(referrer)) {
			if pin.Name == need.Name || pin.Name == need.Path || slices.Contains(need.Symbols, pin.Name) {
				return fetch(c.Subject, schema.Pin{Subject: pin.Subject, Version: pin.Version})
			}
		}
		return nil, nil
	})
}

func (s *Set) pinsOf(file string) []config.Reference {
	if s.byFile == nil {
		return DeclaredPins(s.Config, file)
	}
	if contracts := s.byFile[file]; len(contracts) > 0 {
		return contracts[0].Settings.References
	}
	return s.Config.Defaults.References
}

// Open returns a Set that resolves files but lists no contracts, which is all that
// an old commit is needed for. Likely may be nil; see resolve.Resolver.
func (c *Catalog) Open(tree git.Tree, cfg *config.Config, likely func(string, schema.Need) ([]string, error)) *Set {
	set := &Set{Config: cfg, Tree: tree, catalog: c}
	set.resolver = &resolve.Resolver{
		Library: c.Library, Tree: tree, ImportRoots: cfg.ImportRoots, Likely: likely, TypeOf: declaredTypes(cfg),
		Hidden: func(path string) bool {
			return set.excluded(path) && set.importRoot(path) == "" || set.isAuxiliary(path)
		},
	}
	return set
}
