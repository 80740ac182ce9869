package resolve

import (
	"slices"

	"github.com/schemagate/schemagate/internal/schema"
)

// scope holds the names that a file and all that it imports define.
type scope map[string]bool

// imported reports whether an import supplies a need, which is then not searched
// for: a nearer file with the same name must not stand in for the imported one.
func (g *graphLoader) imported(path string, document schema.Document, need schema.Need) (bool, error) {
	if need.Import != "" && g.scopes[path] == nil {
		if g.scopes == nil {
			g.scopes = map[string]scope{}
		}
		return false, g.share(scope{}, path, document, map[string]bool{path: true})
	}
	return slices.ContainsFunc(need.Symbols, func(symbol string) bool { return g.scopes[path][symbol] }), nil
}

// share puts a file and its imports in one scope, so that each sees the names of all.
func (g *graphLoader) share(names scope, path string, document schema.Document, seen map[string]bool) error {
	if g.scopes[path] == nil {
		g.scopes[path] = names
	}
	for _, symbol := range document.Defines() {
		names[symbol] = true
	}
	for _, need := range document.Needs() {
		if need.Import == "" || len(seen) > MaxFiles {
			continue
		}
		found, err := g.atPath(path, need)
		if err != nil {
			return err
		}
		if len(found) == 0 || seen[found[0]] {
			continue
		}
		seen[found[0]] = true
		parsed, _, err := g.Library.read(g.Tree, found[0], need.Import, true)
		if err == nil && parsed.Document != nil {
			err = g.share(names, found[0], parsed.Document, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
