package registrytest

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// versionReply is the API's version object. Each endpoint leaves out other members.
type versionReply struct {
	Subject string `json:"subject,omitempty"`
	Version int    `json:"version,omitempty"`
	ID      int    `json:"id,omitempty"`
	GUID    string `json:"guid,omitempty"`
	registry.Schema
	Millis  int64    `json:"ts,omitempty"`
	Deleted *bool    `json:"deleted,omitempty"`
	Aliases []string `json:"aliases,omitempty"`
}

func (s *store) describe(e *entry) versionReply {
	v := versionReply{Subject: e.subject, Version: e.number, ID: e.id, Schema: e.Schema}
	if s.flavour == Confluent8 {
		v.GUID, v.Millis, v.Deleted = e.guid, e.time.UnixMilli(), new(e.deleted)
	} else if v.Type == schema.Avro {
		v.Type = ""
	}
	return v
}

func (s *store) getRelease(call) (any, *refusal) {
	release := map[Flavour]string{Confluent8: "8.3.0", Confluent7: "7.6.0"}[s.flavour]
	return map[string]string{"version": release, "commitId": "unknown"}, nil
}

func (s *store) getCluster(call) (any, *refusal) {
	clusters := map[string]string{"kafka-cluster": s.cluster, "schema-registry-cluster": "schema-registry"}
	return map[string]map[string]map[string]string{"scope": {"clusters": clusters}}, nil
}

func (s *store) listContexts(c call) (any, *refusal) {
	other := func(context string) bool { return !strings.HasPrefix(context, c.query.Get("contextPrefix")) }
	return page(s, c, slices.DeleteFunc(s.contexts(), other), unlimited), nil
}

// prefix is the call's subjectPrefix, which only Confluent heeds.
func (s *store) prefix(c call, fallback string) string {
	switch {
	case !s.flavour.isConfluent():
		return ":*:"
	case c.query.Has("subjectPrefix") || c.context != "":
		if prefix := c.query.Get("subjectPrefix"); !strings.HasPrefix(prefix, ":*:") {
			return registry.InContext(c.context, prefix)
		}
		return c.query.Get("subjectPrefix")
	}
	return fallback
}

func (s *store) listSubjects(c call) (any, *refusal) {
	prefix := s.prefix(c, ":*:")
	names := slices.DeleteFunc(slices.Clone(s.names()), func(name string) bool {
		isLive := len(s.live(name)) > 0
		if c.flag("deletedOnly") {
			return isLive || !hasPrefix(name, prefix)
		}
		return !isLive && !c.flag("deleted") || !hasPrefix(name, prefix)
	})
	if s.flavour == Apicurio {
		slices.Reverse(names) // it promises no order
	}
	return page(s, c, names, unlimited), nil
}

func (s *store) listVersions(c call) (any, *refusal) {
	only, negative := c.flag("deletedOnly"), c.flag("deletedAsNegative") && s.flavour == Confluent8
	entries := visible(s.subjects[c.subject], c.flag("deleted") || only || negative)
	if len(entries) == 0 {
		return nil, noSubject(c.subject)
	}
	var numbers []int
	for _, e := range entries {
		if e.deleted && negative {
			numbers = append(numbers, -e.number)
		} else if e.deleted || !only {
			numbers = append(numbers, e.number)
		}
	}
	return page(s, c, numbers, unlimited), nil
}

func (s *store) listSchemas(c call) (any, *refusal) {
	prefix := s.prefix(c, "")
	aliases := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(s.configs)) {
		if alias := s.configs[name].Alias; alias != "" && c.flag("aliases") && hasPrefix(name, prefix) {
			target := absolute(registry.Qualify(name, alias))
			aliases[target] = append(aliases[target], name)
		}
	}
	var entries []*entry
	for _, name := range s.names() {
		if !hasPrefix(name, prefix) && aliases[name] == nil {
			continue
		}
		shown := visible(s.subjects[name], c.flag("deleted"))
		if c.flag("latestOnly") {
			shown = shown[max(len(shown)-1, 0):]
		}
		entries = append(entries, shown...)
	}
	rows := []versionReply{}
	for _, e := range page(s, c, entries, 1000) {
		row := s.describe(e)
		row.Aliases = aliases[e.subject]
		rows = append(rows, row)
	}
	return rows, nil
}

// addressed finds the version that a path names.
func (s *store) addressed(c call) (*entry, *refusal) {
	number, refused := c.versionNumber()
	if refused != nil {
		return nil, refused
	}
	for _, subject := range s.strays(c.subject) {
		if found := s.find(subject, number, c.flag("deleted")); found != nil {
			return found, nil
		}
	}
	if len(visible(s.subjects[c.subject], c.flag("deleted"))) == 0 && (s.flavour != Apicurio || number == -1) {
		return nil, noSubject(c.subject)
	}
	return nil, noVersion(number)
}

func (s *store) getVersion(c call) (any, *refusal) {
	found, refused := s.addressed(c)
	if refused != nil {
		return nil, refused
	}
	reply := s.describe(found)
	reply.Text, refused = s.formatted(found, c.query.Get("format"))
	if c.query.Get("referenceFormat") == "qualified" {
		reply.References = slices.Clone(reply.References)
		for i, reference := range reply.References {
			reply.References[i].Subject = registry.Qualify(found.subject, reference.Subject)
		}
	}
	return reply, refused
}

func (s *store) getText(c call) (any, *refusal) {
	found, refused := s.addressed(c)
	if refused != nil {
		return nil, refused
	}
	if json.Valid([]byte(found.Text)) {
		return json.RawMessage(found.Text), nil
	}
	return found.Text, nil
}

func (s *store) listReferrers(c call) (any, *refusal) {
	deletedToo := c.flag("deleted")
	c.query.Set("deleted", "true")
	found, refused := s.addressed(c)
	if refused != nil {
		return nil, refused
	}
	var ids []int
	for _, referrer := range s.referrers(found, deletedToo) {
		ids = append(ids, referrer.id)
	}
	slices.Sort(ids)
	return page(s, c, slices.Compact(ids), 1000), nil
}

// holders finds the versions with the path's ID. Without a context, Confluent tries them all.
func (s *store) holders(c call) []*entry {
	id, _ := strconv.Atoi(c.key) // no version has ID 0
	for _, subject := range s.strays(absolute(registry.InContext(c.context, c.query.Get("subject")))) {
		if found := s.withID(contextOf(subject), id); found != nil {
			return found
		}
	}
	return nil
}

func (s *store) getByID(c call) (any, *refusal) {
	holders := s.holders(c)
	if holders == nil {
		return nil, noSchema()
	}
	reply := s.describe(slices.MinFunc(holders, func(a, b *entry) int { return a.time.Compare(b.time) }))
	if reply.ID = 0; s.flavour != Confluent8 {
		reply.Subject, reply.Version = "", 0
	}
	return reply, nil
}

func (s *store) listUsers(c call) (any, *refusal) {
	holders := s.holders(c)
	if holders == nil {
		return nil, noSchema()
	}
	var users []registry.SubjectVersion
	for _, e := range visible(holders, c.flag("deleted")) {
		users = append(users, registry.SubjectVersion{Subject: e.subject, Version: e.number})
	}
	return page(s, c, users, unlimited), nil
}

func (s *store) getByGUID(c call) (any, *refusal) {
	found := last(s.search(func(e *entry) bool { return e.guid == c.key }))
	if found == nil {
		return nil, noSchema()
	}
	reply := s.describe(found)
	reply.Subject, reply.Version, reply.ID = "", 0, 0
	return reply, nil
}

func (s *store) listIDs(c call) (any, *refusal) {
	var ids []registry.ContextID
	for _, context := range s.contexts() {
		if space := s.ids[context]; space != nil && space.byGUID[c.key] != 0 {
			ids = append(ids, registry.ContextID{Context: context, ID: space.byGUID[c.key]})
		}
	}
	if ids == nil {
		return nil, noSchema()
	}
	return ids, nil
}
