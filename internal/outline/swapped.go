package outline

import (
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// Between reports the declarations that changed from one version to another. Where a type
// was swapped, extracted or inlined, its fields are paired by their place in a message.
func (m Meaning) Between(old, current schema.Schema, latest bool) []finding.Finding {
	before := old.Outline()
	if !m.DeclaredIn(before) {
		return nil
	}
	pairs := Pairs(before, current.Outline())
	if slices.ContainsFunc(pairs, Pair.swapsType) {
		pairs = append(pairs, pairsInSwappedTypes(old, current, pairs)...)
	}
	return m.Compare(pairs, latest)
}

// swapsType is false for a union that only gained, lost or reordered branches.
func (p Pair) swapsType() bool {
	if p.Old == nil || p.New == nil || p.Old.Type == p.New.Type {
		return false
	}
	hasMore := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(word string) bool { return !slices.Contains(b, word) })
	}
	betweenNames := func(r rune) bool { return strings.ContainsRune(" ,|<>()[]", r) }
	old, current := strings.FieldsFunc(p.Old.Type, betweenNames), strings.FieldsFunc(p.New.Type, betweenNames)
	return hasMore(old, current) && hasMore(current, old)
}

func pairsInSwappedTypes(old, current schema.Schema, known []Pair) []Pair {
	type holder struct {
		dotted  string
		swapped bool
	}
	paired, seen := map[[2]string]bool{}, map[[2]string]bool{}
	for _, pair := range known {
		if pair.Old != nil && pair.New != nil {
			paired[[2]string{pair.Old.Key, pair.New.Key}] = true
		}
	}
	var pairs []Pair
	groups := siblingNames(current.Outline())
	for queue := []holder{{"", known[0].swapsType()}}; len(queue) > 0; queue = queue[1:] {
		for _, field := range children(current, queue[0].dotted, groups) {
			before, found := Find(old, field.Dotted)
			key, pair := [2]string{before.Key, field.Key}, Pair{Old: &before.Element, New: &field.Element}
			if !found || before.Opaque() || seen[key] || !paired[key] && !queue[0].swapped {
				continue
			}
			seen[key], queue = true, append(queue, holder{field.Dotted, !paired[key] || pair.swapsType()})
			if !paired[key] {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}
