package protobuf

import (
	"cmp"
	"strings"

	"github.com/schemagate/schemagate/internal/finding"
)

func (c *comparison) examineOneofs(p *pair) {
	read := make(map[string]*oneof, len(p.reader.oneofs))
	for _, choice := range p.reader.oneofs {
		read[choice.name] = choice
		c.examineNewcomers(p, choice)
	}
	for _, choice := range p.writer.oneofs {
		for _, w := range choice.members {
			switch r := p.reader.members.number(w.number); {
			case read[choice.name] == nil || w.isGroup() || p.writer.members.number(w.number) != w:
			case r != nil && r.oneof != nil && r.oneof.name == choice.name && !r.isGroup():
				c.examineField(p, p, w, r)
			default:
				c.refuseLeaver(p, w, r)
			}
		}
	}
}

// refuseLeaver is for a member of the writer's oneof that the reader's lacks.
func (c *comparison) refuseLeaver(p *pair, w, r *member) {
	var change string
	rule, novelty := oneofMembershipChanged, finding.Novelty(0)
	older, newer := byAge(c.pairing, w, r)
	switch {
	case older == nil:
		rule, novelty, change = oneofMemberAdded, finding.UnknownField, "was added to "+home(w)
	case newer == nil:
		rule, novelty, change = oneofMemberRemoved, finding.UnknownField, "was removed from "+home(w)
	case older.oneof == nil:
		change = "moved into " + home(newer)
	case newer.oneof == nil:
		change = "moved out of " + home(older)
	default:
		change = "moved from " + home(older) + " to " + home(newer)
	}
	f := c.at(rule, p, w, r, nameSpan, "%s %s; when it is sent, %s readers find %q unset", called(cmp.Or(newer, older)), change, c.readersAge(), w.oneof.name)
	f.Novelty = novelty
	was, is := byAge(c.pairing, home(w), home(r))
	c.refuse(f, "ONEOF_FIELD_REMOVED", was, is, p.claim(oneofAspect, w))
}

// examineNewcomers looks at the writer's plain fields that are in the reader's oneof.
func (c *comparison) examineNewcomers(p *pair, choice *oneof) {
	var moved []*member
	var names []string
	settled := false
	for _, r := range choice.members {
		switch w := p.writer.members.number(r.number); {
		case w == nil || w.isGroup() || r.isGroup() || p.reader.members.number(r.number) != r:
		case w.oneof == nil:
			moved, names = append(moved, w), append(names, quote(r.name))
		default:
			settled = true
		}
	}
	code, what := "MULTIPLE_FIELDS_MOVED_TO_ONEOF", "fields "+listed(names)
	if len(moved) == 1 && settled {
		code, what = "FIELD_MOVED_TO_EXISTING_ONEOF", "field "+names[0]
	} else if len(moved) < 2 {
		return
	}
	way := "into"
	if c.forward {
		way = "out of"
	}
	f := c.at(oneofMembershipChanged, p, moved[0], p.reader.members.number(moved[0].number), nameSpan,
		"%s moved %s oneof %q; of fields that are sent together, %s readers keep only one", what, way, choice.name, c.readersAge())
	was, is := byAge(c.pairing, strings.Join(names, " "), "oneof "+quote(choice.name))
	c.refuse(f, code, was, is, p.claim(oneofAspect, append(moved, choice.members...)...))
}

// home says which oneof a field is in. Its words are part of fingerprints.
func home(m *member) string {
	switch {
	case m == nil:
		return ""
	case m.oneof == nil:
		return "the message itself"
	}
	return "oneof " + quote(m.oneof.name)
}
