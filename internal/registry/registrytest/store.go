package registrytest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// store is a registry's state. Subjects are spelled as replies spell them; the key of a
// context's record is its qualifier, which for the default context is "".
type store struct {
	flavour   Flavour
	cluster   string
	pageLimit int

	subjects map[string][]*entry
	// sorted caches the keys of subjects.
	sorted  []string
	ids     map[string]*idSpace
	configs map[string]config
	modes   map[string]string
}

// idSpace numbers the contents of one context.
type idSpace struct {
	byGUID  map[string]int
	highest int
}

// entry is a version of a subject.
type entry struct {
	registry.Schema
	subject    string
	number, id int
	guid       string
	time       time.Time
	deleted    bool
	// linked is set on first use.
	linked schema.Schema
}

func newStore(flavour Flavour) *store {
	return &store{
		flavour: flavour, cluster: "test-kafka-cluster", subjects: map[string][]*entry{},
		ids: map[string]*idSpace{}, configs: map[string]config{}, modes: map[string]string{},
	}
}

func absolute(subject string) string { return registry.InContext(registry.SplitContext(subject)) }

func contextOf(subject string) string {
	context, _ := registry.SplitContext(subject)
	return context
}

// guidOf names content, alike in every context.
func guidOf(content registry.Schema) string {
	content.References = slices.Clone(content.References)
	for i := range content.References {
		_, content.References[i].Subject = registry.SplitContext(content.References[i].Subject)
	}
	text, _ := json.Marshal(content) // plain data always encodes
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// add stores a version. A zero number or ID is chosen; a number in use is overwritten.
func (s *store) add(subject string, content registry.Schema, number, id int) *entry {
	space := s.ids[contextOf(subject)]
	if space == nil {
		space = &idSpace{byGUID: map[string]int{}}
		s.ids[contextOf(subject)] = space
	}
	e := &entry{Schema: content, subject: subject, guid: guidOf(content), time: time.Now()}
	e.number, e.id = cmp.Or(number, s.nextNumber(subject)), cmp.Or(id, space.byGUID[e.guid], space.highest+1)
	space.byGUID[e.guid], space.highest = e.id, max(space.highest, e.id)

	entries := s.subjects[subject]
	if entries == nil {
		s.sorted = nil
	}
	at, taken := slices.BinarySearchFunc(entries, e.number, func(e *entry, number int) int { return e.number - number })
	if taken {
		entries = slices.Delete(entries, at, at+1)
	}
	s.subjects[subject] = slices.Insert(entries, at, e)
	return e
}

// remove deletes versions for good. The last one takes the subject's settings with it.
func (s *store) remove(subject string, doomed ...*entry) {
	s.subjects[subject] = slices.DeleteFunc(slices.Clone(s.subjects[subject]), func(e *entry) bool { return slices.Contains(doomed, e) })
	if len(s.subjects[subject]) == 0 {
		s.sorted = nil
		delete(s.subjects, subject)
		delete(s.configs, subject)
		delete(s.modes, subject)
	}
	for _, e := range doomed {
		if len(s.withID(contextOf(subject), e.id)) == 0 {
			delete(s.ids[contextOf(subject)].byGUID, e.guid)
		}
	}
}

func (s *store) nextNumber(subject string) int {
	if highest := last(s.subjects[subject]); highest != nil {
		return highest.number + 1
	}
	return 1
}

func last(entries []*entry) *entry {
	if len(entries) == 0 {
		return nil
	}
	return entries[len(entries)-1]
}

func (s *store) names() []string {
	if s.sorted == nil {
		s.sorted = slices.Sorted(maps.Keys(s.subjects))
	}
	return s.sorted
}

func filter(entries []*entry, keep func(*entry) bool) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !keep(e) })
}

func visible(entries []*entry, deletedToo bool) []*entry {
	return filter(entries, func(e *entry) bool { return deletedToo || !e.deleted })
}

func (s *store) live(subject string) []*entry { return visible(s.subjects[subject], false) }

// find returns a version by its number, or the latest live one for -1.
func (s *store) find(subject string, number int, deletedToo bool) *entry {
	if number == -1 {
		return last(s.live(subject))
	}
	return last(filter(s.subjects[subject], func(e *entry) bool { return e.number == number && (deletedToo || !e.deleted) }))
}

// search returns the entries of every subject that pass a test.
func (s *store) search(keep func(*entry) bool) (found []*entry) {
	for _, name := range s.names() {
		for _, e := range s.subjects[name] {
			if keep(e) {
				found = append(found, e)
			}
		}
	}
	return found
}

func (s *store) withID(context string, id int) []*entry {
	return s.search(func(e *entry) bool { return e.id == id && contextOf(e.subject) == context })
}

func (s *store) referrers(target *entry, deletedToo bool) []*entry {
	return visible(s.search(func(e *entry) bool {
		return slices.ContainsFunc(e.References, func(r registry.Reference) bool {
			return r.Version == target.number && absolute(registry.Qualify(e.subject, r.Subject)) == target.subject
		})
	}), deletedToo)
}

func (s *store) contexts() []string {
	contexts := slices.AppendSeq([]string{registry.DefaultContext}, maps.Keys(s.ids))
	slices.Sort(contexts)
	return slices.Compact(contexts)
}

// strays lists where Confluent looks for a subject: a plain one in every context.
func (s *store) strays(subject string) []string {
	if !s.flavour.isConfluent() || contextOf(subject) != registry.DefaultContext {
		return []string{subject}
	}
	var names []string
	for _, context := range s.contexts() {
		names = append(names, registry.InContext(context, subject))
	}
	return names
}

// hasPrefix matches a subjectPrefix, which stays in its context unless that is "*".
func hasPrefix(subject, prefix string) bool {
	context, name := registry.SplitContext(subject)
	if rest, anyContext := strings.CutPrefix(prefix, ":*:"); anyContext {
		return strings.HasPrefix(name, rest)
	}
	wanted, rest := registry.SplitContext(prefix)
	return context == wanted && strings.HasPrefix(name, rest)
}
