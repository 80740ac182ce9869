package resolve

import (
	"cmp"
	"path"
	"strings"

	"github.com/schemagate/schemagate/internal/git"
)

// ancestors lists the folders that hold a file, innermost first and "." last.
func ancestors(file string) []string {
	var dirs []string
	for dir := file; dir != "." && dir != "/"; {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// CommonFolder returns the innermost folder that holds both files.
func CommonFolder(a, b string) string {
	dir := path.Dir(a)
	for !git.Within(b, dir) {
		dir = path.Dir(dir)
	}
	return dir
}

// CompareNearness is negative if a is nearer to the referrer than b: reached by
// fewer steps up, or else by fewer steps down.
func CompareNearness(referrer, a, b string) int {
	sharedDepth := func(file string) int {
		if folder := CommonFolder(referrer, file); folder != "." {
			return 1 + strings.Count(folder, "/")
		}
		return 0
	}
	return cmp.Or(sharedDepth(b)-sharedDepth(a), strings.Count(a, "/")-strings.Count(b, "/"))
}

// nearest returns the files that no other is nearer than.
func nearest(referrer string, files []string) []string {
	var best []string
	for _, file := range files {
		order := -1
		if len(best) > 0 {
			order = CompareNearness(referrer, file, best[0])
		}
		switch {
		case order < 0:
			best = []string{file}
		case order == 0:
			best = append(best, file)
		}
	}
	return best
}
