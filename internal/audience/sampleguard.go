package audience

import (
	"slices"
	"strings"
	"sync"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/sample"
)

// baseSamples is what the base had, read only when it is needed.
type baseSamples struct {
	files    func() []golden
	messages func() map[sampleKey]int
	failures func() map[[3]string]bool
}

type sampleKey struct {
	digest  string
	refused bool
}

func (a *audience) baseSamples() baseSamples {
	var base baseSamples
	base.files = sync.OnceValue(func() []golden {
		return a.loadSamples(a.Base, samplesIn(a.Base, a.Old), ignore) // what the base could not read, it did not check
	})
	base.messages = sync.OnceValue(func() map[sampleKey]int { return countMessages(base.files()) })
	base.failures = sync.OnceValue(func() map[[3]string]bool {
		if a.before == nil || len(base.files()) == 0 {
			return nil
		}
		failures := map[[3]string]bool{}
		for _, f := range examineAll(newExaminer(a.before, "", a.Old.Settings.Assertions, ignore), base.files()) {
			// Under the same name, another expression is another assertion.
			if f.New == "" || slices.ContainsFunc(a.keptAssertions(), func(kept config.Assertion) bool { return kept.Label() == f.New }) {
				failures[[3]string{f.Rule, f.Old, f.New}] = true
			}
		}
		return failures
	})
	return base
}

// failed reports whether the same message failed in the same way at the base.
func (b baseSamples) failed(f finding.Finding) bool {
	return b.failures()[[3]string{f.Rule, f.Old, f.New}]
}

func countMessages(files []golden) map[sampleKey]int {
	counts := map[sampleKey]int{}
	for _, file := range files {
		for _, message := range file.messages {
			counts[sampleKey{message.Digest(), file.Refused}]++
		}
	}
	return counts
}

func examineAll(e examiner, files []golden) []finding.Finding {
	var findings []finding.Finding
	for _, file := range files {
		if file.writer.Schema != nil {
			findings = append(findings, e.examine(file)...)
		}
	}
	return findings
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func sameExpression(a, b config.Assertion) bool { return oneLine(a.Expr) == oneLine(b.Expr) }

func holdsExpression(assertions []config.Assertion, wanted config.Assertion) bool {
	return slices.ContainsFunc(assertions, func(other config.Assertion) bool { return sameExpression(other, wanted) })
}

// keptAssertions are those that the base had too.
func (a *audience) keptAssertions() []config.Assertion {
	return slices.DeleteFunc(slices.Clone(a.Settings.Assertions), func(current config.Assertion) bool {
		return !holdsExpression(a.Old.Settings.Assertions, current)
	})
}

// guardSamples reports the base's messages that are gone. Replacing one is only a
// warning, unless this change would fail on the message as it was.
func (a *audience) guardSamples(current []golden, base baseSamples) {
	kept := countMessages(current)
	for _, file := range base.files() {
		file.messages = slices.DeleteFunc(slices.Clone(file.messages), func(m sample.Message) bool { return kept[sampleKey{m.Digest(), file.Refused}] > 0 })
		if len(file.messages) == 0 {
			continue
		}
		f := sampleRemoved.At(finding.Place{File: file.Path}, file.Path, "%s lost %d of its samples", file.Path, len(file.messages))
		for _, message := range file.messages {
			f.Old = shortDigest(f.Old + message.Digest())
		}
		// A stricter assertion may call for better samples, and a reworded one must refuse as much.
		assertions := a.keptAssertions()
		if file.Refused {
			assertions = a.Settings.Assertions
		}
		failures := examineAll(newExaminer(a.Candidate, "this schema", assertions, ignore), []golden{file})
		if failures = slices.DeleteFunc(failures, base.failed); len(failures) > 0 {
			f.Message += ", and this change would fail on one: " + failures[0].Message
		} else if len(kept) >= len(base.messages()) {
			f.Severity, f.Message = finding.Warning, f.Message+", and others took their place"
		}
		a.report(f)
	}
}

// guardAssertions reports the base's assertions that are gone. Rewriting one is only a warning
// while every sample still meets the old one, and so is dropping one whose field has gone.
func (a *audience) guardAssertions(current []golden) {
	old, declared := a.Old.Settings.Assertions, a.Settings.Assertions
	valid := slices.DeleteFunc(slices.Clone(current), func(file golden) bool { return file.Refused })
	for _, assertion := range old {
		if holdsExpression(declared, assertion) {
			continue
		}
		f := assertionRemoved.At(a.Place, "assertions", "the assertion %s was removed or rewritten", assertion.Quoted())
		f.Old = oneLine(assertion.Expr)
		then := newExaminer(a.Candidate, "this schema", []config.Assertion{assertion}, ignore)
		failures := slices.DeleteFunc(examineAll(then, valid), func(f finding.Finding) bool { return f.Rule != assertionFailed.ID })
		if len(failures) > 0 {
			f.Message += ", and the sample at " + failures[0].String() + " does not meet it"
		} else if len(then.assertions) == 0 || len(declared) >= len(old) {
			f.Severity = finding.Warning
		}
		a.report(f)
	}
}
