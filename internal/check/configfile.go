package check

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/schemagate/schemagate/internal/bounded"
	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/suggest"
)

// loadConfig reads the candidate's config and picks the environment.
func (g *Gate) loadConfig(tree git.Tree) (*config.Config, config.Environment, error) {
	cfg, err := g.readConfig(tree)
	if err != nil {
		return nil, config.Environment{}, err
	}
	environment, declared := cfg.Environments[g.options.Env]
	if g.options.Env != "" && !declared {
		return nil, environment, fmt.Errorf("%s declares no environment %q%s", config.FileName, g.options.Env,
			suggest.DidYouMean(g.options.Env, slices.Sorted(maps.Keys(cfg.Environments))))
	}
	return cfg, environment, nil
}

func (g *Gate) readConfig(tree git.Tree) (*config.Config, error) {
	if g.options.Config == "" {
		cfg, err := g.configs.LoadFirst(tree, config.FileName)
		if _, misnamed := tree.BlobID("schemagate.yml"); err == nil && cfg.File == "" && misnamed == nil {
			return nil, fmt.Errorf("schemagate.yml is not read; rename it to %s", config.FileName)
		}
		return cfg, err
	}
	name, inside := g.RepositoryPath(g.options.Config)
	if _, err := tree.BlobID(name); inside && !errors.Is(err, fs.ErrNotExist) {
		return g.configs.Load(tree, name)
	}
	name = g.fromDir(g.options.Config)
	return config.Load(withOutsideFile{Tree: tree, name: name}, name)
}

// withOutsideFile adds a config that is not part of the repository to a tree.
type withOutsideFile struct {
	git.Tree
	name string
}

func (t withOutsideFile) ReadFile(name string) ([]byte, error) {
	if name == t.name {
		return bounded.ReadFile(name, schema.MaxFileSize)
	}
	return t.Tree.ReadFile(name)
}

// RepositoryPath turns a path as the user typed it into one from the repository's root.
func (g *Gate) RepositoryPath(typed string) (name string, inside bool) {
	absolute := g.fromDir(typed)
	if folder, err := realPath(filepath.Dir(absolute)); err == nil {
		absolute = filepath.Join(folder, filepath.Base(absolute))
	}
	relative, err := filepath.Rel(g.Root, absolute)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

func (g *Gate) fromDir(typed string) string {
	if filepath.IsAbs(typed) {
		return filepath.Clean(typed)
	}
	dir, _ := realPath(g.options.Dir) // it was opened already
	return filepath.Join(dir, typed)
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// configFiles lists the files that make up some configs, with the readers that they name.
func configFiles(configs ...*config.Config) []string {
	files := map[string]bool{}
	for _, cfg := range configs {
		files[cfg.File] = true
		for i := range cfg.Consumers {
			files[cfg.Consumers[i].Place.File], files[cfg.Consumers[i].Reader.File] = true, true
		}
		for _, waiver := range cfg.Waivers {
			files[waiver.Place.File] = true
		}
	}
	return slices.Collect(maps.Keys(files))
}
