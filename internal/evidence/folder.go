package evidence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/parallel"
)

// ReadDir reads the evidence in and below a folder, oldest first. Other JSON is
// passed over; a file that cannot be read is an error, since it may be evidence.
func ReadDir(dir string) ([]*Release, error) {
	paths, err := filesIn(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the evidence in %s: %w", dir, err)
	}
	releases, err := parallel.Map(paths, func(path string) (*Release, error) {
		statement, err := Read(path)
		if errors.Is(err, ErrNotEvidence) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return statement.Predicate, nil
	})
	releases = slices.DeleteFunc(releases, func(r *Release) bool { return r == nil })
	slices.SortStableFunc(releases, func(a, b *Release) int { return a.Time.Compare(b.Time) })
	return releases, err
}

// filesIn lists the JSON files below a folder. A file stands for itself.
func filesIn(dir string) (paths []string, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return []string{dir}, errors.Unwrap(err)
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.EqualFold(filepath.Ext(name), ".json"):
			paths = append(paths, filepath.Join(dir, name))
		}
		return nil
	})
	return paths, err
}
