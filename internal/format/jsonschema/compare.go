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
	candidate         *linked
	backward, lenient bool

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
	writer, reader := old, s
	if !c.backward {
		writer, reader = reader, writer
	}
	c.differences = confluent.Compare(writer.model(), reader.model(), c.lenient)
	c.gaps = meaning.Gaps(writer.meaning(), reader.meaning())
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

func (c *comparison) refusals() []finding.Finding {
	// Differences of one keyword claim first, leaving the rest to differences of form.
	own := make([][]*meaning.Gap, len(c.differences))
	for i, d := range c.differences {
		if d.Keyword != "" {
			own[i] = c.claimKeyword(d)
		}
	}
	for i, d := range c.differences {
		if d.Keyword == "" && d.Crash == 0 {
			own[i] = c.claimForm(d)
		}
	}
	var findings []finding.Finding
	for i, d := range c.differences {
		for _, f := range c.wordDifference(d, own[i]) {
			f.RegistryCode = d.Code
			findings = append(findings, f)
		}
	}
	return findings
}

func (c *comparison) claimKeyword(d confluent.Difference) []*meaning.Gap {
	gaps := c.behind[meaning.Passage{Reader: d.Reader, Keyword: d.Keyword, Name: d.Name}]
	// One difference also speaks for the gaps that come with it.
	companion := map[string]string{"required": "properties", "minContains": "contains"}[d.Keyword]
	for _, gap := range c.behind[meaning.Passage{Reader: d.Reader, Keyword: companion, Name: d.Name}] {
		if companion != "" && gap.Keyword == companion && gap.Reader == d.Reader {
			gaps = append(slices.Clip(gaps), gap)
		}
	}
	for _, gap := range gaps {
		c.claimed[gap] = true
	}
	return gaps
}

// claimForm returns what really breaks where the registry says only that two forms differ.
func (c *comparison) claimForm(d confluent.Difference) []*meaning.Gap {
	beneath := c.behind[meaning.Passage{Reader: d.Reader}]
	causes := slices.DeleteFunc(slices.Clone(beneath), func(gap *meaning.Gap) bool {
		return gap.Example == nil || c.isMild(gap) || leavesToNext(d, gap)
	})
	if fresh := slices.DeleteFunc(slices.Clone(causes), func(gap *meaning.Gap) bool { return c.claimed[gap] }); len(fresh) > 0 {
		causes = fresh
	}
	for _, gap := range beneath {
		c.claimed[gap] = c.claimed[gap] || gap.Example == nil && gap.Cause != meaning.Advisory
	}
	for _, gap := range causes {
		c.claimed[gap] = true
	}
	return causes
}

func (c *comparison) wordDifference(d confluent.Difference, gaps []*meaning.Gap) []finding.Finding {
	refused, beneath := c.change(d.Keyword, d.Name, d.Writer, d.Reader), c.behind[meaning.Passage{Reader: d.Reader}]
	var findings []finding.Finding
	switch {
	case d.Crash != 0 && d.Keyword == "":
		findings = append(findings, c.prove(refused.wordCrash(d.Crash), d, beneath))
	case d.Crash != 0:
		findings = append(findings, c.prove(refused.wordCrash(d.Crash), d, gaps))
	case d.Keyword != "":
		findings = append(findings, c.prove(refused.word(), d, gaps))
	case len(gaps) > 0:
		for _, gap := range gaps {
			findings = append(findings, c.prove(c.wordGap(gap), d, []*meaning.Gap{gap}))
		}
	case len(d.Suspects) > 0:
		for _, suspect := range d.Suspects {
			findings = append(findings, c.prove(c.change(suspect.Keyword, suspect.Name, suspect.Writer, suspect.Reader).word(), d, beneath))
		}
	default:
		findings = append(findings, c.prove(refused.wordCode(d.Code), d, beneath))
	}
	return findings
}

// leavesToNext keeps what changed inside a branch for the code that follows one about the number of branches.
func leavesToNext(d confluent.Difference, gap *meaning.Gap) bool {
	aboutCount := d.Code == "SUM_TYPE_NARROWED" && gap.Keyword != "type" && gap.Cause != meaning.LostBranch
	return aboutCount && d.BranchesDiffer
}

// prove attaches the witness of a difference's gaps. If it has none, and no other
// gap there is unaccounted for, the registry's refusal is a false alarm.
func (c *comparison) prove(f finding.Finding, d confluent.Difference, gaps []*meaning.Gap) finding.Finding {
	gaps = slices.DeleteFunc(slices.Clone(gaps), c.isHarmless)
	if len(gaps) > 0 {
		// Validators differ on formats, so a format alone is no proof of a refusal.
		f.Prove = prover(slices.DeleteFunc(gaps, func(gap *meaning.Gap) bool { return gap.Cause == meaning.Advisory })...)
		return f
	}
	f.DataSafe = !slices.ContainsFunc(c.behind[meaning.Passage{Reader: d.Reader}], func(gap *meaning.Gap) bool {
		return !c.claimed[gap] && !c.isHarmless(gap)
	})
	if f.DataSafe && d.Crash == 0 {
		f.Novelty = 0
		f.Fix = "no message is harmed, but the registry goes by form: " + firstAdvice(f.Fix) + ", or " + registerOnce
	}
	return f
}

func prover(gaps ...*meaning.Gap) func() *finding.Witness {
	return func() *finding.Witness {
		const mostTries = 8
		for _, gap := range gaps[:min(len(gaps), mostTries)] {
			if message, reason := gap.Witness(); message != nil {
				return &finding.Witness{Value: message.AppendJSON(nil), Outcome: "fails: " + reason}
			}
		}
		return nil
	}
}
