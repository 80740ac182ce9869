package confluent

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// prepare completes the shapes for comparison, after which they are only read.
func prepare(root *shape) {
	shapes, holders := []*shape{root}, map[*shape][]*shape{root: nil}
	for i := 0; i < len(shapes); i++ {
		s := shapes[i]
		s.index()
		for _, next := range append(s.children(), s.target) {
			if _, seen := holders[next]; next != nil && !seen {
				shapes = append(shapes, next)
			}
			holders[next] = append(holders[next], s)
		}
	}
	listsItself := cycleFinder(func(s *shape) []*shape { return s.branches })
	fragile := slices.DeleteFunc(shapes, func(s *shape) bool { return !s.mayCrash() && !listsItself(s) })
	for ; len(fragile) > 0; fragile = fragile[1:] {
		if s := fragile[0]; !s.fragile {
			s.fragile = true
			fragile = append(fragile, holders[s]...)
		}
	}
}

// cycleFinder returns a test of whether a shape reaches a cycle, through references and some of what is inside shapes.
func cycleFinder(inside func(*shape) []*shape) func(*shape) bool {
	cyclic := map[*shape]bool{}
	var recurs func(*shape) bool
	recurs = func(s *shape) bool {
		next := inside(s)
		if _, seen := cyclic[s]; !seen && (len(next) > 0 || s.target != nil) {
			cyclic[s] = true // for a shape that leads back here
			cyclic[s] = s.target != nil && recurs(s.target) || slices.ContainsFunc(next, recurs)
		}
		return cyclic[s]
	}
	return recurs
}

// index completes a shape and those inside it, short of any $ref.
func (s *shape) index() {
	if s.indexed {
		return
	}
	s.indexed, s.unprintable = true, s.unprintableKeyword()
	for _, child := range s.children() {
		child.index()
		s.unprintable = cmp.Or(s.unprintable, child.unprintable)
	}
	if len(s.slots) > fewSlots {
		s.slotIndex = make(map[slotKey]*shape, len(s.slots))
		for _, slot := range s.slots {
			s.slotIndex[slot.slotKey] = slot.shape
		}
	}
	if names := source.Texts(s.setting("required")); len(names) > 0 {
		s.required = make(map[string]bool, len(names))
		for _, name := range names {
			s.required[name] = true
		}
	}
	if i := slices.IndexFunc(s.slots, func(slot slot) bool { return slot.keyword == "properties" && slot.shape.kind == constKind }); i >= 0 {
		constant := s.slots[i].shape
		s.tag.name, s.tag.value = s.slots[i].name, constant.valueKey(constant.setting("const"))
	}
	if s.kind == enumKind {
		s.values = s.valueSet(s.setting("enum"))
	}
	seen := map[digest]bool{}
	for _, branch := range s.branches {
		if sum := branch.sum(); !seen[sum] {
			seen[sum] = true
			s.distinct = append(s.distinct, branch)
		}
	}
}

// digest is equal for two shapes that the registry takes for duplicates.
type digest [sha256.Size]byte

func (s *shape) sum() digest {
	if s.digest != (digest{}) {
		return s.digest
	}
	facts := []string{fmt.Sprint("shape ", s.kind, s.integer, s.combinator)}
	for _, setting := range s.settings {
		facts = append(facts, setting.Key+" "+s.settingKey(setting))
	}
	for _, slot := range s.slots {
		facts = append(facts, fmt.Sprintf("%q %x", slot.slotKey, slot.shape.sum()))
	}
	for i, item := range s.tuple {
		facts = append(facts, fmt.Sprintf("item %d %x", i, item.sum()))
	}
	for _, branch := range s.branches {
		facts = append(facts, fmt.Sprintf("branch %x", branch.sum()))
	}
	if s.kind == refKind {
		facts = append(facts, "$ref "+s.at.Get("$ref").Text)
	}
	for _, annotation := range s.annotations() {
		facts = append(facts, annotation.Key+" "+s.valueKey(annotation.Value))
	}
	slices.Sort(facts)
	s.digest = sha256.Sum256([]byte(strings.Join(facts, "\n")))
	return s.digest
}

func (s *shape) settingKey(setting jsontree.Member) string {
	if setting.Key != "enum" && setting.Key != "required" {
		return s.valueKey(setting.Value)
	}
	var keys []string
	for _, item := range setting.Value.Items {
		keys = append(keys, s.valueKey(item))
	}
	slices.Sort(keys)
	return strings.Join(slices.Compact(keys), ",")
}

// annotations lists the keywords of a whole subschema that belong to no part, unknown ones included.
func (s *shape) annotations() []jsontree.Member {
	if !s.whole {
		return nil
	}
	draft := source.Draft7
	if s.modern {
		draft = source.Draft2020
	}
	var annotations []jsontree.Member
	for _, member := range s.at.Value.Members {
		switch member.Key {
		case "type", "format", "then", "else":
		default:
			if kindOfKeyword(member.Key, draft) == emptyKind {
				annotations = append(annotations, member)
			}
		}
	}
	return annotations
}
