package jsonschema

import (
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/jsonschema/confluent"
	"github.com/schemagate/schemagate/internal/schema"
)

func (s *linked) Compare(old schema.Schema, options schema.CompareOptions) []finding.Finding {
	writer, reader := old.(*linked), s
	backward := options.Direction == finding.Backward
	if !backward {
		writer, reader = reader, writer
	}
	var findings []finding.Finding
	for _, d := range confluent.Compare(writer.model(), reader.model(), options.JSONPolicy == schema.Lenient) {
		causes := d.Suspects
		if len(causes) == 0 {
			causes = []confluent.Difference{d}
		}
		for _, cause := range causes {
			c := change{keyword: cause.Keyword, name: cause.Name, old: cause.Writer, new: cause.Reader, backward: backward}
			if !backward {
				c.old, c.new = c.new, c.old
			}
			c.path = s.outline().paths[c.new.Value]
			f := c.word()
			if d.Crash != 0 {
				f = c.wordCrash(d.Crash)
			}
			f.RegistryCode, f.Direction = d.Code, options.Direction
			findings = append(findings, f)
		}
	}
	return findings
}
