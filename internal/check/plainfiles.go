package check

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/bounded"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/resolve"
	"github.com/schemagate/schemagate/internal/schema"
)

func slashed(name string) string { return filepath.ToSlash(filepath.Clean(name)) }

func (c Comparison) absolute(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.Dir, name)
	}
	absolute, _ := filepath.Abs(name) // without a working folder, reading the file fails with a better message
	return absolute
}

// inside returns a file's path from a folder that holds it.
func (c Comparison) inside(folder, file string) (string, bool) {
	relative, err := filepath.Rel(c.absolute(folder), c.absolute(file))
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// load reads a file with its references. They are sought under the roots that hold
// the file, else its own folder, and then under the roots that hold no compared file.
func (c Comparison) load(library *resolve.Library, file string, format schema.Type) (*resolve.Graph, error) {
	data, err := readUpToLimit(c.absolute(file))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", file, bounded.WithoutPath(err))
	}
	var own, common []string
	for _, root := range c.Roots {
		holds := func(file string) bool { _, ok := c.inside(root, file); return ok }
		if holds(file) {
			own = append(own, root)
		} else if !slices.ContainsFunc(c.Files, holds) {
			common = append(common, root)
		}
	}
	if len(own) == 0 {
		own = []string{filepath.Dir(file)}
	}
	innermost := slices.MaxFunc(own, func(a, b string) int { return len(c.absolute(a)) - len(c.absolute(b)) })
	relative, _ := c.inside(innermost, file)
	tree := &mounts{names: append([]string{innermost}, common...), main: "0/" + relative, data: data}
	resolver := resolve.Resolver{Library: library, Tree: tree, Label: tree.label, OverrideBuiltIns: true}
	for i, root := range tree.names {
		folder, err := git.Dir(c.absolute(root))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", root, bounded.WithoutPath(err))
		}
		tree.folders, resolver.ImportRoots = append(tree.folders, folder), append(resolver.ImportRoots, strconv.Itoa(i))
	}
	// Another version in the same folder is no source of references.
	resolver.Hidden = func(name string) bool {
		return slices.ContainsFunc(c.Files, func(other string) bool { return c.absolute(other) == c.absolute(tree.label(name)) })
	}
	return resolver.Load(tree.main, resolve.SyntaxFor(file, format), nil)
}

// readUpToLimit reads pipes too, and one byte more than a schema may have.
func readUpToLimit(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, schema.MaxFileSize+1))
}

// mounts shows several folders as one tree, as 0/, 1/ and so on.
type mounts struct {
	names   []string
	folders []git.Tree
	// main is the compared file, which was read already.
	main string
	data []byte
}

func (m *mounts) split(name string) (index int, rest string, err error) {
	first, rest, _ := strings.Cut(name, "/")
	if index, err = strconv.Atoi(first); err != nil || index < 0 || index >= len(m.names) {
		return 0, "", fs.ErrNotExist
	}
	return index, path.Clean(rest), nil
}

func (m *mounts) label(name string) string {
	index, rest, _ := m.split(name) // only files that were found are labelled
	return slashed(filepath.Join(m.names[index], rest))
}

func (m *mounts) ReadFile(name string) ([]byte, error) {
	index, rest, err := m.split(name)
	if err != nil || name == m.main {
		return m.data, err
	}
	return m.folders[index].ReadFile(rest)
}

func (m *mounts) BlobID(name string) (string, error) {
	index, rest, err := m.split(name)
	if err != nil || name == m.main {
		return fmt.Sprintf("%x", sha256.Sum256(m.data)), err
	}
	return m.folders[index].BlobID(rest)
}

func (m *mounts) Files(dir string) ([]string, error) {
	var all []string
	for i, folder := range m.folders {
		index, rest, _ := m.split(dir)
		if dir == "." {
			index, rest = i, "."
		}
		if index != i {
			continue
		}
		files, err := folder.Files(rest)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			all = append(all, strconv.Itoa(i)+"/"+file)
		}
	}
	return all, nil
}
