package registrytest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

type checkReply struct {
	Compatible bool     `json:"is_compatible"`
	Messages   []string `json:"messages,omitzero"`
}

func (s *store) check(c call) (any, *refusal) {
	sub, refused := s.receive(c)
	if refused != nil {
		return nil, refused
	}
	against, refused := s.addressedByCheck(c, sub)
	if refused != nil {
		return nil, refused
	}
	if refused = s.parse(sub); refused == nil {
		refused = s.validate(sub)
	}
	verbose := c.flag("verbose") && s.flavour != Apicurio && s.flavour != Karapace
	switch {
	case refused != nil && verbose:
		return checkReply{Messages: []string{refused.Message}}, nil
	case refused != nil && s.flavour == Apicurio && refused.status != http.StatusNotFound:
		return nil, refused.withCode(0)
	case refused != nil:
		return nil, refused
	}
	messages, refused := s.judge(sub, against)
	reply := checkReply{Compatible: len(messages) == 0}
	if verbose || s.flavour == Karapace && !reply.Compatible {
		reply.Messages = append([]string{}, messages...)
	}
	return reply, refused
}

// addressedByCheck returns the versions that a check compares with, which differs by product.
func (s *store) addressedByCheck(c call, sub *submission) ([]*entry, *refusal) {
	if c.key == "" {
		return s.reached(sub), nil
	}
	number, refused := c.versionNumber()
	if refused != nil {
		return nil, refused
	}
	found, live := s.find(c.subject, number, false), s.live(c.subject)
	switch {
	case found == nil && number == -1 && s.flavour.isConfluent():
		return nil, nil
	case len(live) == 0 && (s.flavour == Apicurio || s.flavour == Redpanda):
		return nil, noSubject(c.subject)
	case found == nil:
		return nil, noVersion(number)
	case sub.settings.Level.Transitive() && (s.flavour == Karapace || s.flavour == Redpanda):
		return live, nil
	case s.flavour == Redpanda:
		return live[slices.Index(live, found):], nil
	}
	return filter([]*entry{found}, sub.sharesGroup), nil
}

func property(metadata *registry.Metadata, name string) string {
	if metadata == nil {
		return ""
	}
	return metadata.Properties[name]
}

func (sub *submission) sharesGroup(e *entry) bool {
	group := sub.settings.CompatibilityGroup
	return group == "" || property(e.Metadata, group) == property(sub.Metadata, group)
}

// reached returns the versions that the subject's level compares with.
func (s *store) reached(sub *submission) []*entry {
	entries := filter(s.live(sub.subject), sub.sharesGroup)
	if sub.settings.Level.Transitive() {
		return entries
	}
	return entries[max(len(entries)-1, 0):]
}

// judge returns why the submission is incompatible with the newest version that it fails against.
func (s *store) judge(sub *submission, against []*entry) (messages []string, refused *refusal) {
	settings := sub.settings
	if settings.ValidateFields {
		messages = reservedFaults(sub, last(against))
	}
	for _, old := range slices.Backward(against) {
		if len(messages) > 0 {
			break
		}
		if messages, refused = s.compare(sub, old); refused != nil {
			return nil, refused
		}
	}
	if len(messages) > 0 && s.flavour != Karapace {
		messages = append(messages, fmt.Sprintf("{validateFields: '%t', compatibility: '%s'}", settings.ValidateFields, settings.Level))
	}
	return messages, nil
}

func (s *store) compare(sub *submission, old *entry) (messages []string, refused *refusal) {
	level := sub.settings.Level
	switch {
	case old.Type != sub.Type && (level != schema.None || s.flavour == Redpanda):
		return []string{"Incompatible because of different schema type"}, nil
	case level == schema.None:
		return nil, nil
	case s.flavour == Apicurio && sub.Type == schema.Avro && len(sub.References)+len(old.References) > 0:
		return nil, invalid("Could not execute compatibility rule on invalid Avro schema").withCode(0)
	case s.linked(old) == nil:
		return nil, invalid("Invalid schema: stored version %d cannot be read", old.number)
	}
	// Under the FULL levels, a failure only forwards does not name the old version.
	namesOld := false
	for _, direction := range []finding.Direction{finding.Backward, finding.Forward} {
		if !level.Checks(direction) {
			continue
		}
		for _, f := range sub.linked.Compare(old.linked, schema.CompareOptions{Direction: direction, JSONPolicy: sub.settings.JSONPolicy}) {
			if f.Rule == "json/registry-crash" {
				return nil, refuse(http.StatusInternalServerError, "Internal Server Error")
			}
			if f.Kind == finding.Compatibility {
				messages = append(messages, fmt.Sprintf("{errorType:'%s', description:'%s'}", f.RegistryCode, f.Message))
				namesOld = namesOld || direction == finding.Backward || !level.Checks(finding.Backward)
			}
		}
	}
	if namesOld {
		messages = append(messages, fmt.Sprintf("{oldSchemaVersion: %d}", old.number), fmt.Sprintf("{oldSchema: '%s'}", old.Text))
	}
	return messages, nil
}

// reservedFaults applies validateFields: a reserved name is no field, and stays reserved.
func reservedFaults(sub *submission, previous *entry) (messages []string) {
	reserved := func(metadata *registry.Metadata) []string {
		return strings.FieldsFunc(property(metadata, "confluent:reserved"), func(r rune) bool { return r == ',' || r == ' ' })
	}
	names := reserved(sub.Metadata)
	for _, name := range names {
		if _, isField := sub.linked.Top().Field(name); isField {
			messages = append(messages, "The new schema has a field that conflicts with the reserved field "+name)
		}
	}
	if previous == nil {
		return messages
	}
	for _, name := range reserved(previous.Metadata) {
		if !slices.Contains(names, name) {
			messages = append(messages, "The new schema has reserved field "+name+" removed from its metadata")
		}
	}
	return messages
}
