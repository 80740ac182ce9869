package check

import (
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/git"
)

// pair finds each item's contract in the base: by its subject, else by its file,
// else by a rename. It returns the base's contracts that are gone.
func (g *Gate) pair(base *baseline, olds []*baseItem) ([]*baseItem, error) {
	byName, byFile, kept := map[string][]*baseItem{}, map[string][]*baseItem{}, map[*baseItem]bool{}
	for _, old := range olds {
		byName[old.Name], byFile[old.File] = append(byName[old.Name], old), append(byFile[old.File], old)
	}
	claims := map[string]int{}
	for _, item := range g.Items {
		claims[item.Name]++
	}
	var added []string
	for _, item := range g.Items {
		namesakes := byName[item.Name]
		if i := slices.IndexFunc(namesakes, func(old *baseItem) bool { return old.File == item.File }); i >= 0 {
			item.old = namesakes[i]
		} else if len(namesakes) == 1 && claims[item.Name] == 1 && (!namesakes[0].Guessed || len(g.Set.OfFile(namesakes[0].File)) == 0) {
			item.old = namesakes[0]
		} else if len(byFile[item.File]) == 0 {
			added = append(added, item.File)
		}
		kept[item.old] = true
		for _, file := range item.OlderFiles {
			for _, old := range byFile[file] {
				kept[old] = true
			}
		}
	}
	origins, err := git.Renames(base.tree, g.Set.Tree, slices.Compact(added))
	if err != nil {
		return nil, err
	}
	for _, item := range g.Items {
		if item.old == nil {
			item.continueFile(slices.Concat(byFile[item.File], byFile[origins[item.File]]), kept, g.Set.Environment)
		}
	}
	return slices.DeleteFunc(olds, func(old *baseItem) bool { return kept[old] }), nil
}

// continueFile pairs an item that has no namesake with a contract that its file served.
func (i *Item) continueFile(olds []*baseItem, kept map[*baseItem]bool, environment config.Environment) {
	for _, old := range olds {
		switch {
		case i.Unnamed:
			// A broken file cannot say its record's name, and is no reason to report its subjects as gone.
			if i.old == nil && !kept[old] {
				i.old, i.Name, i.Subject = old, old.Name, contract.InEnvironment(old.Name, environment)
				kept[old] = true
			}
		case old.Guessed || old.Unnamed:
			i.old, kept[old] = old, true
			return
		case !kept[old]:
			i.moved, kept[old] = old, true
			return
		}
	}
}
