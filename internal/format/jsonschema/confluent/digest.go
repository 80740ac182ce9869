package confluent

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/format/jsontree"
)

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
