package registrytest

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/registry"
)

// maxStoredSize is about what fits into one Kafka record.
const maxStoredSize = 1 << 20

// match finds a submission among entries, newest first. An exact match beats a tolerated one.
func (s *store) match(entries []*entry, sub *submission, metadata *registry.Metadata) (found *entry, exact bool) {
	if s.flavour == Apicurio {
		// It goes by the text alone, so a reference moved to another version is no new content.
		return last(filter(entries, func(e *entry) bool { return e.Text == sub.Text })), true
	}
	content := sub.Schema
	content.Metadata = metadata
	guid := guidOf(content)
	isExact := func(e *entry) bool { return e.guid == guid && slices.Equal(e.References, sub.References) }
	if found := last(filter(entries, isExact)); found != nil {
		return found, true
	}
	return last(filter(entries, func(e *entry) bool {
		return e.Type == sub.Type && (sub.References == nil || slices.Equal(e.References, sub.References)) &&
			reflect.DeepEqual(withVersion(e.Metadata, 1), withVersion(metadata, 1)) &&
			s.linked(e) != nil && e.linked.Identity() == sub.linked.Identity()
	})), false
}

// withVersion copies metadata, with the registry's own property set.
func withVersion(metadata *registry.Metadata, number int) *registry.Metadata {
	copied := *cmp.Or(metadata, &registry.Metadata{})
	properties := map[string]string{}
	maps.Copy(properties, copied.Properties)
	properties[registry.VersionProperty] = strconv.Itoa(number)
	copied.Properties = properties
	return &copied
}

// inherited is the metadata that registering the submission would store.
func (s *store) inherited(sub *submission, subject string) *registry.Metadata {
	var latest *registry.Version
	if e := s.find(subject, -1, false); e != nil {
		latest = new(e.export())
	}
	return sub.settings.EffectiveMetadata(sub.Metadata, latest)
}

// describeMatch leaves out what Confluent knows only when it has walked the subject's versions.
func (s *store) describeMatch(e *entry, exact bool) versionReply {
	reply := s.describe(e)
	if exact {
		reply.Millis, reply.Deleted = 0, nil
	}
	return reply
}

func (s *store) lookup(c call) (any, *refusal) {
	sub, refused := s.receive(c)
	if refused != nil {
		return nil, refused
	}
	if !sub.isEmpty() {
		if refused := s.parse(sub); refused != nil {
			return nil, refused
		}
		for _, subject := range s.strays(c.subject) {
			for _, metadata := range []*registry.Metadata{sub.Metadata, s.inherited(sub, subject)} {
				if found, exact := s.match(visible(s.subjects[subject], c.flag("deleted")), sub, metadata); found != nil {
					reply := s.describeMatch(found, exact)
					if s.flavour == Apicurio {
						reply.Type = ""
					}
					return reply, nil
				}
			}
		}
	}
	if len(visible(s.subjects[c.subject], c.flag("deleted"))) == 0 || s.flavour == Apicurio {
		return nil, noSubject(c.subject)
	}
	return nil, noSchema()
}

func (s *store) register(c call) (any, *refusal) {
	sub, refused := s.receive(c)
	if refused != nil {
		return nil, refused
	}
	if c.subject == "__GLOBAL" || c.subject == "__EMPTY" || strings.HasPrefix(c.subject, aboveAll) {
		return nil, refuse(42208, "The specified subject '%s' is not valid.", c.subject)
	}
	if latest := s.find(c.subject, -1, false); latest != nil && sub.isEmpty() {
		sub.Type, sub.Text, sub.References = latest.Type, latest.Text, slices.Clone(latest.References)
	}
	if refused := s.parse(sub); refused != nil {
		return nil, refused
	}
	stored, exact := s.alreadyThere(sub)
	if stored == nil {
		if stored, refused = s.write(sub); refused != nil {
			return nil, refused
		}
		exact = true
	}
	if s.flavour != Confluent8 {
		return map[string]int{"id": stored.id}, nil
	}
	reply := s.describeMatch(stored, exact)
	reply.Subject = ""
	return reply, nil
}

// alreadyThere is the shortcut that comes before the mode and every check.
func (s *store) alreadyThere(sub *submission) (found *entry, exact bool) {
	if sub.Version > 0 || sub.settings.DefaultMetadata != nil || sub.settings.OverrideMetadata != nil {
		return nil, false
	}
	entries := filter(s.live(sub.subject), func(e *entry) bool { return sub.ID == 0 || e.id == sub.ID })
	if sub.Version == -1 {
		found, _ = s.match(entries[max(len(entries)-1, 0):], sub, sub.Metadata)
		return found, false
	}
	return s.match(entries, sub, sub.Metadata)
}

func (s *store) write(sub *submission) (*entry, *refusal) {
	importing := s.mode(sub.subject) == registry.Import
	if refused := s.requireWritable(sub.subject); refused != nil {
		return nil, refused
	}
	if importing != (sub.ID != 0) {
		return nil, refuse(42205, "Subject %s is not in the mode that this request needs", sub.subject)
	}
	if importing {
		if holder := last(s.withID(contextOf(sub.subject), sub.ID)); holder != nil && holder.guid != guidOf(sub.Schema) {
			return nil, refuse(42205, "Overwrite new schema with id %d is not permitted.", sub.ID)
		}
		return s.add(sub.subject, sub.Schema, max(sub.Version, 0), sub.ID), nil
	}
	sub.Metadata = s.inherited(sub, sub.subject)
	if found, _ := s.match(s.live(sub.subject), sub, sub.Metadata); found != nil && sub.Version == 0 {
		return found, nil
	}
	if refused := s.admit(sub); refused != nil {
		return nil, refused
	}
	isNumbered := sub.Version != 0 || sub.Metadata != nil && sub.Metadata.Properties[registry.VersionProperty] != ""
	if isNumbered && s.flavour == Confluent8 {
		sub.Metadata = withVersion(sub.Metadata, s.nextNumber(sub.subject))
	}
	stored := s.add(sub.subject, sub.Schema, 0, 0)
	s.remove(sub.subject, filter(s.subjects[sub.subject], func(e *entry) bool {
		return e.deleted && e.id == stored.id && len(s.referrers(e, true)) == 0
	})...)
	return stored, nil
}

// admit makes the checks that a new version must pass, in the registry's order.
func (s *store) admit(sub *submission) *refusal {
	if refused := s.validate(sub); refused != nil {
		return refused
	}
	messages, refused := s.judge(sub, s.reached(sub))
	switch {
	case refused != nil:
		return refused
	case len(messages) > 0:
		code := cmp.Or(map[Flavour]int{Confluent8: 40901}[s.flavour], http.StatusConflict)
		refused := refuse(code, "Schema being registered is incompatible with an earlier schema for subject %q, details: %s", sub.subject, messages)
		if s.flavour == Apicurio {
			refused.Code = 0
		}
		return refused
	case sub.Version > 0 && sub.Version != s.nextNumber(sub.subject):
		return invalid("Version is not one more than previous version")
	case len(sub.Text) > maxStoredSize:
		return refuse(42209, "Register operation failed because schema is too large")
	}
	return nil
}
