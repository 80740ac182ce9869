package check

import (
	"fmt"
	"slices"
	"sync"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/outline"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/suggest"
	"github.com/schemagate/schemagate/internal/trial"
)

// audience holds a valid candidate to what the config declares around it, whatever its level.
type audience struct {
	*review
	*meetings
	candidate schema.Schema
	// before is the version that the candidate replaces: the candidate itself if it is unchanged, nil if it is new.
	before   schema.Schema
	readings []reading
	past     func() (timeline, error)
	// writers holds the contract as each commit had it that last edited a sample.
	writers map[string]schema.Schema
}

// reading is a consumer's entry with its reader, which is nil if it names none.
type reading struct {
	*config.Consumer
	reader *reader
	// old is the same consumer at the base, or nil.
	old *reading
}

// schema is nil where the reader is not known.
func (c reading) schema() schema.Schema {
	if c.reader == nil {
		return nil
	}
	return c.reader.Schema
}

// judgeDeclarations runs after the findings of an untouched contract were softened,
// since a change to a consumer or a sample answers for itself.
func (r *review) judgeDeclarations() {
	r.requireSettings()
	consumers := r.gate.consumersIn(r.gate.Set.Config, r.item.Name)
	candidate, _ := r.item.link()
	if candidate == nil || len(consumers) == 0 && !r.item.declares(hasSamples) && !r.item.declares(hasLifecycle) {
		return
	}
	a := r.newAudience(candidate)
	for _, consumer := range consumers {
		a.judgeConsumer(consumer)
	}
	a.judgeLifecycle()
	if r.item.declares(hasSamples) {
		a.judgeSamples()
	}
}

// declares reports whether the item's settings, or those that it had at the base, pass the test.
func (i *Item) declares(test func(*config.Settings) bool) bool {
	return test(&i.Settings) || i.old != nil && test(&i.old.Settings)
}

func hasSamples(s *config.Settings) bool { return len(s.Samples)+len(s.Assertions) > 0 }

func hasLifecycle(s *config.Settings) bool {
	return s.Lifecycle.Enforced() || len(s.Lifecycle.Fields) > 0
}

func (r *review) newAudience(candidate schema.Schema) *audience {
	a := &audience{review: r, meetings: r.newMeetings(), candidate: candidate, writers: map[string]schema.Schema{}}
	a.past = sync.OnceValues(func() (timeline, error) { return r.gate.timeline(r.item) })
	switch {
	case r.Change == Unchanged:
		a.before = candidate
	case r.item.old != nil:
		a.before, _ = r.item.old.schema()
	}
	if a.before == nil && (r.gate.live != nil || r.gate.base != nil) {
		past, _ := a.past() // whoever needs all of it reports the trouble
		a.before = trial.Latest(past.versions)
	}
	return a
}

func (a *audience) changed() bool { return a.before != a.candidate }

// fault records that something could not be checked. It fails the run only if this change answers for it.
func (a *audience) fault(err error, answers bool) {
	if answers || a.touched || a.gate.ctx.Err() != nil {
		a.gate.fail(a.item.Subject, err)
	} else {
		a.report(notChecked.At(a.place(), err.Error(), "%s was not checked in full: %v", a.item.Subject, err))
	}
}

func (a *audience) judgeConsumer(consumer *config.Consumer) {
	c, err := a.read(consumer)
	edited := c.edited()
	if err != nil {
		a.fault(placed(err, consumer.Place, fmt.Sprintf("the reader of consumer %q", consumer.Name)), edited)
		c.reader = nil
	}
	a.readings = append(a.readings, c)
	findings := append(a.missingUses(c), a.fadingUses(c)...)
	if edited || a.touched {
		findings = slices.Concat(findings, a.unreadReader(c, edited), a.breaks(c))
	}
	if edited {
		findings = append(findings, a.loosenings(c, findings)...)
	}
	for i := range findings {
		findings[i] = about(consumer, findings[i])
	}
	a.report(findings...)
}

// read finds a consumer's reader, and what both were at the base.
func (a *audience) read(consumer *config.Consumer) (c reading, err error) {
	g := a.gate
	c.Consumer = consumer
	c.reader, err = g.reader(g.Set, a.item, consumer.Reader)
	if old := g.consumerAtBase(consumer, a.item.Name); old != nil {
		c.old = &reading{Consumer: old}
		c.old.reader, _ = g.reader(g.base.set, a.item, old.Reader) // what the base could not read, it did not check
		if err == nil && old.Reader == consumer.Reader && a.followsContract(c.old.reader, c.reader) {
			c.reader = c.old.reader
		}
	}
	return c, err
}

// followsContract reports whether a reader file differs from the base's only by types that it
// shares with the contract. The running consumer was built with them as they were.
func (a *audience) followsContract(old, current *reader) bool {
	if old == nil || old.Schema == nil || old.graph == nil || old.graph.Key == current.graph.Key {
		return false
	}
	return !slices.ContainsFunc(old.graph.Paths, func(file string) bool {
		return a.gate.differs(file) && !slices.Contains(a.item.Graph.Paths, file)
	})
}

// differs reports whether a file is not as the base has it. An absent or unreadable file has no ID.
func (g *Gate) differs(file string) bool {
	now, _ := g.Set.Tree.BlobID(file)
	then, _ := g.base.tree.BlobID(file)
	return now != then
}

// edited reports whether the change alters what is checked for the consumer.
func (c reading) edited() bool {
	old := c.old
	return old == nil || c.newReader() || !samePointee(c.Replay, old.Replay) ||
		!samePointee(c.ToleratesUnknownFields, old.ToleratesUnknownFields) || !samePointee(c.ToleratesUnknownEnumValues, old.ToleratesUnknownEnumValues) ||
		!slices.EqualFunc(c.Uses, old.Uses, func(a, b config.Use) bool { return a.Field == b.Field })
}

func (c reading) newReader() bool {
	return c.old == nil || c.Reader != c.old.Reader ||
		c.reader != nil && (c.reader.identity != c.old.reader.identity || (c.reader.graph == nil) != (c.old.reader.graph == nil))
}

// lists reports whether the entry names the field. The receiver may be nil.
func (c *reading) lists(dotted string) bool {
	return c != nil && slices.ContainsFunc(c.Uses, func(use config.Use) bool { return use.Field == dotted })
}

func samePointee[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// missingUses reports the used fields that neither the candidate nor the version before it has.
func (a *audience) missingUses(c reading) []finding.Finding {
	var findings []finding.Finding
	for _, use := range c.Uses {
		if a.holds(a.candidate, use.Field) || a.before != nil && a.holds(a.before, use.Field) {
			continue
		}
		added, inReader := !c.old.lists(use.Field), c.schema() != nil && has(c.schema(), use.Field)
		past, _ := a.past() // a history that cannot be read excuses no field
		once := slices.ContainsFunc(past.versions, func(old trial.Earlier) bool { return has(old.Schema, use.Field) })
		switch {
		case once && (inReader || !added):
			f := usedFieldRemoved.At(use.Place, use.Field, "%s uses %q, which %s no longer has", describeConsumer(c.Consumer), use.Field, a.item.Subject)
			if f.Fix = "take the field out of the consumer's code, and then out of its `uses`"; !added {
				f = a.inherited(f)
			}
			findings = append(findings, f)
		case inReader:
			findings = append(findings, fieldNotWritten.At(use.Place, use.Field, "%s uses %q, which only its own reader has", describeConsumer(c.Consumer), use.Field))
		default:
			a.fault(configError(use.Place, "consumer %q uses %q, which is no field of %s%s",
				c.Name, use.Field, a.item.Name, suggest.DidYouMean(use.Field, outline.DottedPaths(a.candidate))), added)
		}
	}
	return findings
}

// inherited softens what was so at the base already, unless the run asks for everything.
func (a *audience) inherited(f finding.Finding) finding.Finding {
	if !a.gate.options.All {
		own := alreadyBroken.At(f.Place, f.Path, "%s (already so before this change)", f.Message)
		own.Direction, own.Old, own.Against, own.Breaks = f.Direction, f.Rule+" "+f.Old, f.Against, f.Breaks
		return own
	}
	return f
}

// unreadReader reports a reader that is named but not known.
func (a *audience) unreadReader(c reading, edited bool) []finding.Finding {
	switch {
	case c.reader == nil || c.reader.Schema != nil:
		return nil
	case c.reader.faults != nil:
		return slices.Clone(c.reader.faults)
	case a.gate.options.Registry != nil:
		return nil // the registry's failure is the run's
	}
	f := readerUnchecked.At(c.Place, "reader", "%s runs %s of %s, which cannot be read without the registry",
		describeConsumer(c.Consumer), describeSource(c.Reader), a.item.Subject)
	f.Old, f.New = describeSource(c.Reader), schema.ShortIdentity(a.candidate)
	if !a.changed() && (!edited || !c.newReader()) {
		f.Severity = finding.Warning
	}
	return []finding.Finding{a.mildInHook(f)}
}

// breaks lists all that the consumer suffers from the candidate, and from what it may replay.
func (a *audience) breaks(c reading) []finding.Finding {
	var findings []finding.Finding
	if a.changed() && a.before != nil {
		findings = a.brokenUses(c.Consumer, c.schema(), a.before, a.candidate)
		for i := range findings {
			findings[i].Breaks = describeConsumer(c.Consumer) + ", which uses this field"
		}
	}
	findings = mergeByPath(findings, a.readCandidate(c))
	if c.schema() != nil && (c.edited() || a.gate.options.All) {
		findings = append(findings, a.replay(c, findings)...)
	}
	return findings
}

// readCandidate meets the candidate, as a writer, with the consumer's reader.
func (a *audience) readCandidate(c reading) []finding.Finding {
	at, who := meeting{c.schema(), a.candidate, finding.Forward}, describeConsumer(c.Consumer)
	switch {
	case at.reader != nil:
		who += ", which reads with " + describeSource(c.Reader)
	case a.before == nil:
		return nil
	default:
		at.reader = a.before
	}
	if !a.changed() && c.Reader.File != "" {
		at.direction = finding.Backward // it is the reader that moves
	}
	findings := a.harmsTo(c.Consumer, at, c.schema() == nil)
	for i := range findings {
		if findings[i].Breaks = who; c.schema() != nil {
			findings[i].Against = []finding.Version{c.reader.ID}
		}
	}
	if a.before == nil {
		return findings
	}
	at.writer = a.before
	return a.blame(findings, c.old, at)
}

// blame softens the errors, and drops the warnings, that the base's consumer had in the same meeting.
func (a *audience) blame(findings []finding.Finding, old *reading, at meeting) []finding.Finding {
	if len(findings) == 0 || old == nil || old.schema() == nil {
		return findings
	}
	at.reader = old.schema()
	known := a.harmsTo(old.Consumer, at, false)
	var kept []finding.Finding
	for _, f := range findings {
		if !slices.ContainsFunc(known, sameBreak(f)) {
			kept = append(kept, f)
		} else if f.Severity == finding.Error {
			kept = append(kept, a.inherited(f))
		}
	}
	return kept
}
