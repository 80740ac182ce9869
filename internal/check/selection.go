package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/suggest"
)

// Selected lists the items that the run's paths cover.
func (g *Gate) Selected() []*Item {
	return slices.DeleteFunc(slices.Clone(g.Items), func(item *Item) bool { return !item.Selected })
}

// selectItems applies the run's paths. Each must match something, since a typo would otherwise pass.
func (g *Gate) selectItems() error {
	var removed []*baseItem
	if g.base != nil {
		removed = g.base.removed
	}
	if len(g.Items)+len(removed) == 0 && g.options.Candidate != Staged && len(g.failures) == 0 {
		return &Failure{Class: ConfigFailure, Message: "found no .avsc, .avdl, .proto or JSON Schema file to check",
			Hint: fmt.Sprintf("only %s/ is searched where it exists; name other files in %s", contract.DefaultFolder, config.FileName)}
	}
	if len(g.options.Paths) == 0 {
		g.selectAll(removed)
		return nil
	}
	g.readAll()
	var errs []error
	for _, typed := range g.options.Paths {
		if pattern, inside := g.RepositoryPath(typed); !inside || !g.selectPath(pattern, removed) {
			errs = append(errs, fmt.Errorf("%s matches no schema%s", typed, suggest.DidYouMean(pattern, g.files())))
		}
	}
	return errors.Join(errs...)
}

func (g *Gate) selectAll(removed []*baseItem) {
	for _, item := range g.Items {
		item.Selected = true
	}
	for _, old := range removed {
		old.selected = true
	}
}

func (g *Gate) selectPath(pattern string, removed []*baseItem) (matched bool) {
	if pattern == g.Set.Config.File {
		g.selectAll(removed)
		return true
	}
	matches := func(file string) bool { return contract.Matches(pattern, file) }
	for _, item := range g.Items {
		named := matches(item.File) || slices.ContainsFunc(item.OlderFiles, matches)
		if named || slices.ContainsFunc(g.inventory.Files(item.Contract, item.oldContract()), matches) || slices.ContainsFunc(item.paths(), matches) || item.old != nil && matches(item.old.File) {
			item.Selected, item.Named, matched = true, item.Named || named, true
		}
	}
	for _, old := range removed {
		if matches(old.File) {
			old.selected, matched = true, true
		}
	}
	return matched
}

func (g *Gate) files() []string {
	var files []string
	for _, item := range g.Items {
		files = append(files, item.File)
	}
	return slices.Compact(files)
}

// SelectSuppliers turns the selection around, as a release needs it: the contracts
// that the paths name and those that they refer to, not those that refer to them.
func (g *Gate) SelectSuppliers() {
	if len(g.options.Paths) == 0 {
		return
	}
	for _, item := range g.Items {
		item.Selected = item.Named || item.Selected && g.namedIndirectly(item)
	}
	for _, item := range g.Selected() {
		if item.Graph() == nil || item.Inline() {
			continue
		}
		for _, file := range item.Graph().Paths[1:] {
			for _, supplier := range g.Set.OfFile(file) {
				g.ItemOf(supplier).Selected = true
			}
		}
	}
}

// namedIndirectly reports whether a path names the config, or a file that is released only as part of the item.
func (g *Gate) namedIndirectly(item *Item) bool {
	return slices.ContainsFunc(g.options.Paths, func(typed string) bool {
		pattern, _ := g.RepositoryPath(typed)
		return pattern == g.Set.Config.File || slices.ContainsFunc(item.paths(), func(file string) bool {
			return contract.Matches(pattern, file) && len(g.Set.OfFile(file)) == 0
		})
	})
}

// itemsNamed finds the contracts of a subject, with or without the environment's prefix.
func (g *Gate) itemsNamed(subject string) ([]*Item, error) {
	var items []*Item
	var names []string
	for _, item := range g.Items {
		if names = append(names, item.Name); item.Name == subject || item.Subject == subject {
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("no contract has the subject %q%s", subject, suggest.DidYouMean(subject, names))
	}
	return items, nil
}
