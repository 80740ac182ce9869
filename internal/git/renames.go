package git

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Renames maps each added path to the file of the same extension, gone from before, that it most
// likely continues: one with the same content, else the same base name, else at least half
// the same content. No file is continued twice, and a path that continues none is left out.
func Renames(before, after Tree, added []string) (map[string]string, error) {
	m := matcher{before: before, after: after, added: slices.Compact(slices.Sorted(slices.Values(added))), found: map[string]string{}}
	if len(added) == 0 {
		return m.found, nil
	}
	var err error
	if m.gone, err = vanished(before, after, added); err != nil {
		return nil, err
	}
	for _, stage := range []func() error{m.byIDAndName, m.byID, m.byName, m.byContent} {
		if len(m.gone) == 0 || len(m.added) == 0 {
			break
		}
		if err := stage(); err != nil {
			return nil, err
		}
	}
	return m.found, nil
}

// SameContentIn finds a file of one tree in an earlier one, unedited but perhaps moved. It returns "" if it is not there.
func SameContentIn(before, after Tree, file string) (string, error) {
	id, err := after.BlobID(file)
	if err != nil {
		return "", err
	}
	then, absent := before.BlobID(file)
	if absent != nil {
		origins, err := Renames(before, after, []string{file})
		if file = origins[file]; err != nil || file == "" {
			return "", err
		}
		then, _ = before.BlobID(file) // it was listed a moment ago
	}
	if then != id {
		return "", nil
	}
	return file, nil
}

// vanished lists the files that are only in before, and have the extension of an added one.
func vanished(before, after Tree, added []string) ([]string, error) {
	candidates, err := possiblyGone(before, after)
	if err != nil {
		return nil, err
	}
	extensions := map[string]bool{}
	for _, name := range added {
		extensions[extension(name)] = true
	}
	var gone []string
	for _, name := range candidates {
		if !extensions[extension(name)] {
			continue
		}
		if absent, err := lacks(after, name); err != nil {
			return nil, err
		} else if absent {
			gone = append(gone, name)
		}
	}
	slices.Sort(gone)
	return slices.Compact(gone), nil
}

// lacks reports whether a tree has no such file. One that is there but unreadable has not moved.
func lacks(files Tree, name string) (bool, error) {
	var err error
	if own, ok := files.(*tree); ok {
		_, err = own.file(name) // without hashing it
	} else {
		_, err = files.BlobID(name)
	}
	var unreadable *Error
	if errors.As(err, &unreadable) && !errors.Is(err, errSubmodule) {
		return false, err
	}
	return errors.Is(err, fs.ErrNotExist), nil
}

// possiblyGone lists the files of before. Between two commits, it passes over folders that are the same in both.
func possiblyGone(before, after Tree) ([]string, error) {
	a, b := commitOf(before), commitOf(after)
	if a == nil || b == nil || a.repo != b.repo {
		return before.Files(".")
	}
	from, err := a.root()
	if err != nil {
		return nil, err
	}
	to, err := b.root()
	if err != nil {
		return nil, err
	}
	var names, links []string
	var differing []entry
	err = a.repo.diff(".", from, to, []string{"."}, func(was, is entry) {
		differing = append(differing, was, is)
		if was.kind == link {
			links = append(links, was.path)
		}
		if was.kind == link || was.kind == regular && is.kind != regular {
			names = append(names, was.path)
		}
	})
	a.expect(differing)
	for _, name := range links {
		behind, err := before.Files(name)
		if isFatal(err) {
			return nil, err
		}
		names = append(names, behind...)
	}
	return names, err
}

func commitOf(files Tree) *commitSource {
	if own, ok := files.(*tree); ok {
		switch files := own.source.(type) {
		case *commitSource:
			return files
		case *pastSource:
			return files.commitSource
		}
	}
	return nil
}

// matcher pairs files in stages. gone and added are sorted, and hold what is still unpaired.
type matcher struct {
	before, after Tree
	gone, added   []string
	found         map[string]string
}

func (m *matcher) byIDAndName() error {
	return m.byKey(func(files Tree, name string) (string, error) {
		id, err := files.BlobID(name)
		return id + baseName(name), err
	})
}

func (m *matcher) byID() error {
	return m.byKey(func(files Tree, name string) (string, error) {
		id, err := files.BlobID(name)
		return id + extension(name), err
	})
}

func baseName(name string) string { return strings.ToLower(path.Base(name)) }

type group struct{ gone, added []string }

// groups returns the unpaired files that share a key with one on the other side.
func (m *matcher) groups(keyOf func(Tree, string) (string, error)) ([]group, error) {
	var sides [2]map[string][]string
	for i, files := range []Tree{m.before, m.after} {
		sides[i] = map[string][]string{}
		for _, name := range [][]string{m.gone, m.added}[i] {
			key, err := keyOf(files, name)
			if isFatal(err) {
				return nil, err
			}
			if err == nil {
				sides[i][key] = append(sides[i][key], name)
			}
		}
	}
	var groups []group
	for _, key := range slices.Sorted(maps.Keys(sides[0])) {
		if added := sides[1][key]; len(added) > 0 {
			groups = append(groups, group{sides[0][key], added})
		}
	}
	return groups, nil
}

// isFatal lets a link that cannot be followed go unpaired.
func isFatal(err error) bool {
	return err != nil && !errors.Is(err, ErrBadLink) && !errors.Is(err, errSubmodule)
}

func (m *matcher) byKey(keyOf func(Tree, string) (string, error)) error {
	groups, err := m.groups(keyOf)
	for _, g := range groups {
		m.pairByPath(g)
	}
	m.dropPaired()
	return err
}

// byName lets content decide among files of one name, such as each folder's schema.avsc.
func (m *matcher) byName() error {
	byName := func(_ Tree, name string) (string, error) { return baseName(name), nil }
	if err := m.bySimilarity(byName, 2); err != nil {
		return err
	}
	return m.byKey(byName)
}

func (m *matcher) byContent() error {
	return m.bySimilarity(func(_ Tree, name string) (string, error) { return extension(name), nil }, 1)
}

// bySimilarity pairs by content within each group that has more than the given number of files.
func (m *matcher) bySimilarity(keyOf func(Tree, string) (string, error), moreThan int) error {
	groups, err := m.groups(keyOf)
	for _, g := range groups {
		if len(g.gone)+len(g.added) > moreThan && err == nil {
			var pairs []pair
			pairs, err = similarPairs(m.before, m.after, g)
			m.take(pairs)
		}
	}
	m.dropPaired()
	return err
}

// pairByPath pairs the files whose paths end alike, longest ending first, and then the rest in order.
func (m *matcher) pairByPath(g group) {
	depth := 0
	for _, name := range g.gone {
		depth = max(depth, strings.Count(name, "/")+1)
	}
	taken := map[string]bool{}
	for ; depth >= 0; depth-- {
		waiting := map[string][]string{}
		for _, name := range g.gone {
			if !taken[name] {
				waiting[ending(name, depth)] = append(waiting[ending(name, depth)], name)
			}
		}
		for _, name := range g.added {
			if key := ending(name, depth); m.found[name] == "" && len(waiting[key]) > 0 {
				m.found[name], waiting[key] = waiting[key][0], waiting[key][1:]
				taken[m.found[name]] = true
			}
		}
	}
}

// ending returns the last parts of a path.
func ending(name string, count int) string {
	parts := strings.Split(name, "/")
	return strings.Join(parts[max(0, len(parts)-count):], "/")
}

type pair struct {
	gone, added string
	score       float64
}

func (m *matcher) take(pairs []pair) {
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(b.score, a.score), strings.Compare(a.added, b.added), strings.Compare(a.gone, b.gone))
	})
	taken := map[string]bool{}
	for _, p := range pairs {
		if m.found[p.added] == "" && !taken[p.gone] {
			m.found[p.added], taken[p.gone] = p.gone, true
		}
	}
}

func (m *matcher) dropPaired() {
	taken := map[string]bool{}
	for _, name := range m.found {
		taken[name] = true
	}
	m.gone = slices.DeleteFunc(m.gone, func(name string) bool { return taken[name] })
	m.added = slices.DeleteFunc(m.added, func(name string) bool { return m.found[name] != "" })
}
