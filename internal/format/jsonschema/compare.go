package jsonschema

import (
	"slices"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/jsonschema/confluent"
	"github.com/schemagate/schemagate/internal/format/jsonschema/meaning"
	"github.com/schemagate/schemagate/internal/format/jsonschema/source"
	"github.com/schemagate/schemagate/internal/schema"
)

// comparison joins the registry's differences with the gaps in meaning. A gap behind
// a difference gives it its cause and its witness; a gap behind none is a hazard;
// a difference with no gap behind it is a false alarm.
type comparison struct {
	candidate, writer, reader *linked
	backward, lenient         bool

	differences []confluent.Difference
	gaps        []*meaning.Gap
	behind      map[meaning.Passage][]*meaning.Gap
	// claimed holds the gaps that a compatibility finding speaks for.
	claimed map[*meaning.Gap]bool
}

func (s *linked) Compare(previous schema.Schema, options schema.CompareOptions) []finding.Finding {
	old := previous.(*linked)
	s, old = s.alignedWith(old), old.alignedWith(s)
	c := comparison{
		candidate: s, backward: options.Direction == finding.Backward, lenient: options.JSONPolicy == schema.Lenient,
		behind: map[meaning.Passage][]*meaning.Gap{}, claimed: map[*meaning.Gap]bool{},
	}
	c.writer, c.reader = old, s
	if !c.backward {
		c.writer, c.reader = c.reader, c.writer
	}
	c.differences = confluent.Compare(c.writer.model(), c.reader.model(), c.lenient)
	c.gaps = meaning.Gaps(c.writer.meaning(), c.reader.meaning())
	for _, gap := range c.gaps {
		for _, passage := range gap.Passages() {
			if list := c.behind[passage]; len(list) == 0 || list[len(list)-1] != gap {
				c.behind[passage] = append(list, gap)
			}
		}
	}
	findings := c.refusals()
	return distinguish(s.unmask(append(findings, c.hazards()...), old), options.Direction)
}

// distinguish drops repeats, and keeps apart the findings that differ only in the registry's code.
func distinguish(findings []finding.Finding, direction finding.Direction) []finding.Finding {
	var kept []finding.Finding
	codes := map[string][]string{}
	for _, f := range findings {
		f.Direction = direction
		fingerprint := f.FingerprintFor("")
		if slices.Contains(codes[fingerprint], f.RegistryCode) {
			continue
		}
		if codes[fingerprint] = append(codes[fingerprint], f.RegistryCode); len(codes[fingerprint]) > 1 {
			f.New += " (" + f.RegistryCode + ")"
		}
		kept = append(kept, f)
	}
	return kept
}

func (c *comparison) change(keyword, name string, writer, reader source.Spot) change {
	made := change{keyword: keyword, name: name, old: writer, new: reader, backward: c.backward}
	if !c.backward {
		made.old, made.new = reader, writer
	}
	made.path = c.candidate.outline().pathOf(made.new)
	return made
}
