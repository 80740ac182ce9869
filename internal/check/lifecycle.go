package check

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/outline"
	"github.com/schemagate/schemagate/internal/sample"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/suggest"
)

// oldLifecycle is what the base declared.
func (a *audience) oldLifecycle() config.Lifecycle {
	if a.item.old == nil {
		return config.Lifecycle{}
	}
	return a.item.old.Settings.Lifecycle
}

func (a *audience) judgeLifecycle() {
	old, current := a.oldLifecycle(), a.item.Settings.Lifecycle
	a.checkFieldStates(old, current)
	if old.Enforced() && (!current.Enforced() || *current.Notice < *old.Notice) {
		f := noticeShortened.At(a.item.Place, "notice", "the notice for removing a field changed from %s to %s", describeNotice(old), describeNotice(current))
		f.Old, f.New = describeNotice(old), describeNotice(current)
		a.report(f)
	}
	if current.Enforced() && a.changed() && a.before != nil && a.item.old != nil {
		for _, gone := range removedFields(a.before, a.candidate) {
			a.judgeRemoval(gone, *current.Notice)
		}
	}
}

func describeNotice(lifecycle config.Lifecycle) string {
	if !lifecycle.Enforced() {
		return "off"
	}
	return config.FormatDuration(*lifecycle.Notice)
}

// checkFieldStates holds the config's states to the schema. An entry may stay after its field has gone.
func (a *audience) checkFieldStates(old, current config.Lifecycle) {
	for _, dotted := range slices.Sorted(maps.Keys(current.Fields)) {
		declared := current.Fields[dotted]
		_, known := old.Fields[dotted]
		field, present := outline.Find(a.candidate, dotted)
		switch {
		case present && !field.Opaque() && declared.State == config.Removed:
			f := removedButPresent.At(outline.Place(&field.Element), field.Path, "%s holds %q, whose state is removed", a.item.Subject, dotted)
			if old.Fields[dotted].State == config.Removed && a.before != nil && has(a.before, dotted) {
				f = a.inherited(f)
			}
			a.report(f)
		case !present && !known && declared.State != config.Removed && (a.before == nil || !has(a.before, dotted)):
			a.fault(configError(declared.Place, "the lifecycle names %q, which is no field of %s%s",
				dotted, a.item.Name, suggest.DidYouMean(dotted, outline.DottedPaths(a.candidate))), true)
		}
	}
}

// removal is a field that is gone from a type that stays.
type removal struct {
	*schema.Element
	place finding.Place
}

// removedFields counts an Avro rename too, since old readers know nothing of a writer's aliases.
func removedFields(before, candidate schema.Schema) []removal {
	pairs := outline.Pairs(before.Outline(), candidate.Outline())
	kept := map[string]*schema.Element{}
	for _, pair := range pairs {
		if pair.Old != nil {
			kept[pair.Old.Key] = pair.New
		}
	}
	var removals []removal
	for _, pair := range pairs {
		if pair.Old == nil || pair.Old.Kind != schema.FieldElement || kept[pair.Old.Parent] == nil {
			continue
		}
		if pair.New == nil && !stillReached(before, candidate, pair.Old) || pair.New != nil && pair.New.Key != pair.Old.Key && pair.New.Name != pair.Old.Name {
			removals = append(removals, removal{pair.Old, outline.Place(kept[pair.Old.Parent])})
		}
	}
	return removals
}

// stillReached reports whether a field only moved in the text, as into a definition.
func stillReached(before, candidate schema.Schema, field *schema.Element) bool {
	return slices.ContainsFunc(outline.Beneath(before, ""), func(old outline.Field) bool { return old.Key == field.Key && has(candidate, old.Dotted) })
}

func (a *audience) judgeRemoval(gone removal, notice time.Duration) {
	now := a.gate.options.Now
	since, err := a.deprecatedSince(gone.Element)
	var f finding.Finding
	switch {
	case !since.IsZero() && now.Sub(since) >= notice:
		return
	case err != nil:
		a.fault(err, true)
		return
	case since.IsZero():
		f = notDeprecated.At(gone.place, gone.Path, "%q was removed without being deprecated, and %s promises %s of notice", gone.Name, a.item.Subject, config.FormatDuration(notice))
	default:
		f = noticeRunning.At(gone.place, gone.Path, "%q was deprecated on %s, and its notice of %s %s", gone.Name, day(since), config.FormatDuration(notice), endOf(since, notice))
	}
	f.Old = gone.Type
	a.report(f)
}

func day(moment time.Time) string { return moment.UTC().Format(time.DateOnly) }

// endOf ends a sentence about a period that is still running.
func endOf(start time.Time, period time.Duration) string {
	if period == config.Forever {
		return "never ends"
	}
	return "runs until " + start.Add(period).UTC().Format("2006-01-02 15:04 MST")
}

// deprecatedSince dates the unbroken deprecation of a field of the base, by its mark or by the config. It
// is zero for an active field. With a date, an error says that a shallow clone may hide an earlier one.
func (a *audience) deprecatedSince(field *schema.Element) (time.Time, error) {
	since, cut := a.gate.declaredSince(a.item.old.Contract, func(then config.Lifecycle) bool {
		for dotted, declared := range then.Fields {
			if named, found := outline.Find(a.before, dotted); found && named.Key == field.Key && declared.State.Reached(config.Deprecated) {
				return true
			}
		}
		return false
	})
	if !field.Deprecated {
		return since, cut
	}
	chain, err := a.gate.committedVersions(a.item, "")
	if err != nil {
		return time.Time{}, err
	}
	marked := func(e schema.Element) bool {
		return e.Deprecated && (e.Key == field.Key || slices.Contains(field.FormerKeys, e.Key))
	}
	for _, version := range slices.Backward(chain.Versions) {
		if !slices.ContainsFunc(version.Schema.Outline(), marked) {
			return since, cut
		}
		if since.IsZero() || version.Time.Before(since) {
			since = version.Time
		}
	}
	return since, chain.Cut
}

// declaredSince returns when the committed config began to say something of a contract's lifecycle
// that it still says, or zero. With a date, an error says that a shallow clone may hide an earlier one.
func (g *Gate) declaredSince(c *contract.Contract, says func(config.Lifecycle) bool) (since time.Time, err error) {
	commit, err := g.anchor()
	if _, outside := g.Set.Tree.BlobID(g.Set.Config.File); err != nil || commit == "" || outside != nil {
		return since, err
	}
	log, err := g.anchorLog()
	if err != nil {
		return since, err
	}
	changes, err := log.Changes(g.Set.Config.File)
	if err != nil {
		return since, err
	}
	for _, change := range changes {
		then, err := g.configWithID(change.New)
		switch {
		case err != nil:
			return time.Time{}, err
		case then == nil:
			continue // a config that did not parse withdrew nothing
		case !says(contract.DeclaredLifecycle(then, c, g.options.Env)):
			return since, nil
		}
		since = log.Time(change.Index)
	}
	return since, log.Cut()
}

// configWithID reads an old config. It is nil if that is invalid, and empty if there was none.
func (g *Gate) configWithID(blob string) (*config.Config, error) {
	return g.inventory.oldConfigs.Get(blob, func() (*config.Config, error) {
		if blob == "" {
			return &config.Config{}, nil
		}
		data, err := g.Repository.ReadBlob(blob)
		if err != nil {
			return nil, err
		}
		then, _ := config.Parse(g.Set.Config.File, data)
		return then, nil
	})
}

// stateOf gives the furthest state of a field and of those on the way to it.
func stateOf(s schema.Schema, lifecycle config.Lifecycle, dotted string) config.State {
	state, names := config.Active, strings.Split(dotted, ".")
	for depth := 0; depth < len(names) && s != nil; depth++ {
		field, found := outline.Find(s, strings.Join(names[:depth+1], "."))
		if declared := lifecycle.Fields[field.Dotted].State; found && declared != "" && declared.Reached(state) {
			state = declared
		}
		if field.Deprecated && state == config.Active {
			state = config.Deprecated
		}
	}
	return state
}

// fadingUses reports a consumer that turns to what is on its way out, or is left on a field that stops being written.
func (a *audience) fadingUses(c reading) []finding.Finding {
	var findings []finding.Finding
	lifecycle := a.item.Settings.Lifecycle
	if c.old == nil && lifecycle.State.Reached(config.Deprecated) {
		findings = append(findings, deprecatedUse.At(c.Place, "", "%s starts to read %s, whose state is %s", describeConsumer(c.Consumer), a.item.Subject, lifecycle.State))
	}
	for _, use := range c.Uses {
		added := !c.old.lists(use.Field)
		if !added && len(lifecycle.Fields) == 0 {
			continue
		}
		switch state := stateOf(a.candidate, lifecycle, use.Field); {
		case state == config.NoNewWrites && (added || stateOf(a.before, a.oldLifecycle(), use.Field) != state):
			findings = append(findings, unwrittenUse.At(use.Place, use.Field, "%s uses %q, which producers no longer write", describeConsumer(c.Consumer), use.Field))
		case state == config.Deprecated && added:
			findings = append(findings, deprecatedUse.At(use.Place, use.Field, "%s starts to use %q, which is deprecated", describeConsumer(c.Consumer), use.Field))
		}
	}
	return findings
}

// stillWritten reports the new samples that set a field which producers no longer write.
func (a *audience) stillWritten(file golden, base baseSamples) []finding.Finding {
	var findings []finding.Finding
	states := a.item.Settings.Lifecycle.Fields
	for _, dotted := range slices.Sorted(maps.Keys(states)) {
		field, found := outline.Find(a.candidate, dotted)
		if !found || states[dotted].State != config.NoNewWrites || !file.fresh || file.writer.Schema != a.candidate {
			continue
		}
		for _, message := range file.messages {
			encoded, err := a.candidate.Write(message.JSON)
			if err != nil || base.messages()[sampleKey{digest: message.Digest()}] > 0 {
				continue
			}
			if seen, err := sample.Read(a.candidate, a.candidate, encoded); err == nil && seen.Sets(field) {
				f := fieldStillWritten.At(message.Place, file.Path, "this new sample sets %q, whose state is no-new-writes", dotted)
				f.Old, f.New = message.Digest(), dotted
				findings = append(findings, f)
			}
		}
	}
	return findings
}
