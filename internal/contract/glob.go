package contract

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/schemagate/schemagate/internal/git"
)

// Matches reports whether a glob names the file, or is the plain name of a folder above it.
// The case of the file's extension does not count.
func Matches(glob, file string) bool {
	if git.Within(file, glob) {
		return true
	}
	extension := path.Ext(file)
	return doublestar.MatchUnvalidated(glob, strings.TrimSuffix(file, extension)+strings.ToLower(extension)) ||
		doublestar.MatchUnvalidated(glob, file)
}

func matchesAny(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Matches(glob, file) })
}

// Excludes reports whether one of the globs names the file or a folder above it, as in .gitignore.
func Excludes(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return Matches(onlyInside(glob), file) || Matches(onlyInside(glob+"/**"), file)
	})
}

// onlyInside makes a final /** match what is in a folder. To doublestar, a/*/** is the file a/b too.
func onlyInside(glob string) string {
	glob = strings.ReplaceAll(strings.ReplaceAll(glob, "/**,", "/**/*,"), "/**}", "/**/*}")
	if strings.HasSuffix(glob, "/**") {
		return glob + "/*"
	}
	return glob
}
