package git

import (
	"path"
	"slices"
	"strings"
)

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Within reports whether name is dir or lies below it.
func Within(name, dir string) bool {
	return dir == "." || strings.HasPrefix(name, dir) && (len(name) == len(dir) || name[len(dir)] == '/')
}

func withinAny(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(name, dir) })
}

// below returns the path from dir to a name that lies below it.
func below(dir, name string) string {
	if dir == "." {
		return name
	}
	return name[len(dir)+1:]
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// rangeBelow returns the bounds of what lies below dir in a list that is sorted by path.
func rangeBelow[E any](sorted []E, dir string, pathOf func(E) string) (from, to int) {
	if dir == "." {
		return 0, len(sorted)
	}
	compare := func(e E, name string) int { return strings.Compare(pathOf(e), name) }
	from, _ = slices.BinarySearchFunc(sorted, dir+"/", compare)
	to, _ = slices.BinarySearchFunc(sorted, dir+string('/'+1), compare)
	return from, to
}

func itself(name string) string { return name }
