package audience

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/sample"
	"github.com/schemagate/schemagate/internal/schema"
)

// examiner is a reader with the assertions that run on what it sees.
type examiner struct {
	schema.Schema
	// name is what a sentence calls the reader.
	name       string
	assertions []*sample.Assertion
	// fail takes the faults of an expression.
	fail func(error)
}

// judgeSamples really writes each sample with its own version, and reads it with the others.
func (a *audience) judgeSamples(edited bool) {
	if !edited && !a.Touched && !slices.ContainsFunc(a.readings, reading.newReader) {
		return
	}
	fail := func(err error) { a.Fault(err, edited) }
	files, unmatched, err := a.Set.Samples(a.Contract)
	if err != nil {
		fail(err)
	}
	for _, glob := range unmatched {
		fail(configError(glob.Place, "%q matches no .json or .jsonl file; paths are from the repository root", glob.Path))
	}
	current := a.loadSamples(a.Set, files, fail)
	own := newExaminer(a.Candidate, "this schema", a.Settings.Assertions, fail)
	base := a.baseSamples()
	var findings []finding.Finding
	for _, file := range current {
		if file.writer.Schema == nil || schema.Trusts(file.writer.Schema) || schema.Trusts(a.Candidate) {
			a.reportUnwritten(file, edited)
			continue
		}
		for _, f := range own.examine(file) {
			if base.failed(f) {
				f = a.inherited(f)
			}
			findings = append(findings, f)
		}
		if !file.Refused {
			findings = slices.Concat(findings, a.readByOthers(file, own), a.stillWritten(file, base))
		}
	}
	a.report(foldByFile(findings)...)
	if len(a.Settings.Assertions) > 0 && len(files)+len(unmatched) == 0 && edited {
		a.report(assertionUntested.At(a.Settings.Assertions[0].Place, "assertions", "%s has assertions, but no sample to run them on", a.Subject))
	}
	if edited && a.Old != nil {
		if len(current) == len(files) {
			a.guardSamples(current, base)
		}
		a.guardAssertions(current)
	}
}

// newExaminer leaves out the assertions that do not compile or that name a field which the reader lacks.
func newExaminer(reader schema.Schema, name string, declared []config.Assertion, fail func(error)) examiner {
	e := examiner{Schema: reader, name: name, fail: fail}
	for _, expression := range declared {
		assertion, err := sample.Compile(expression)
		if err == nil {
			err = assertion.Fits(reader)
		}
		if err != nil {
			fail(err)
		} else {
			e.assertions = append(e.assertions, assertion)
		}
	}
	return e
}

func ignore(error) {}

// examine gives one finding for each message and cause. Old holds the message's digest.
func (e *examiner) examine(file golden) []finding.Finding {
	if schema.Trusts(e.Schema) || schema.Trusts(file.writer.Schema) {
		return nil
	}
	var findings []finding.Finding
	for _, message := range file.messages {
		found := e.take(file.writer, message)
		if file.Refused {
			if _, err := e.Write(message.JSON); errors.Is(err, schema.ErrUndecided) {
				e.fail(&config.Error{Place: message.Place, Message: "this sample must be refused, but " + err.Error()})
			}
			// A contract that has grown lax takes what the sample's own version refused.
			accepted := len(found) == 0 || file.writer.Schema != e.Schema && len(e.take(history.Version{Schema: e.Schema}, message)) == 0
			if found = nil; accepted {
				found = append(found, sampleAccepted.At(message.Place, "", "this sample must be refused, but %s and its assertions take it", e.name))
			}
		}
		for _, f := range found {
			f.Path, f.Old = file.Path, message.Digest()
			findings = append(findings, f)
		}
	}
	return findings
}

// take writes one message, reads it and runs the assertions.
func (e *examiner) take(writer history.Version, message sample.Message) []finding.Finding {
	written := "this schema"
	var against []finding.Version
	if writer.ID != (finding.Version{}) {
		written, against = writer.ID.String(), []finding.Version{writer.ID}
	}
	encoded, err := writer.Schema.Write(message.JSON)
	if err != nil {
		return []finding.Finding{sampleInvalid.At(message.Place, "", "the sample cannot be written with %s: %v", written, err)}
	}
	seen, err := sample.View{}, fmt.Errorf("it is %s, and the reader takes %s", writer.Schema.Type(), e.Type())
	if writer.Schema.Type() == e.Type() {
		seen, err = sample.Read(e.Schema, writer.Schema, encoded)
	}
	if err != nil {
		f := sampleUnreadable.At(message.Place, "", "%s cannot read the sample, written with %s: %v", e.name, written, err)
		f.Against = against
		return []finding.Finding{f}
	}
	var findings []finding.Finding
	for _, assertion := range slices.Clone(e.assertions) {
		err := assertion.Check(seen)
		if _, faulty := errors.AsType[*config.Error](err); faulty {
			e.fail(err)
			e.assertions = slices.DeleteFunc(slices.Clone(e.assertions), func(other *sample.Assertion) bool { return other == assertion })
		} else if err != nil {
			f := assertionFailed.At(message.Place, "", "assertion %s %v for this sample, as %s reads it", assertion.Quoted(), err, e.name)
			f.New, f.Against, f.Breaks = assertion.Label(), against, assertion.Doc
			if value := seen.JSON(); value != nil {
				f.Witness = &finding.Witness{Value: value, Outcome: fmt.Sprintf("%s: %s %v", assertion.Place, oneLine(assertion.Expr), err)}
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// readByOthers hands a sample of today to every old reader that is supported: the
// consumers' own, and the earlier versions that a forward level covers.
func (a *audience) readByOthers(file golden, own examiner) []finding.Finding {
	if !schema.Same(file.writer.Schema, a.Candidate) {
		return nil
	}
	// What the candidate itself fails on says nothing about other readers.
	file.messages = slices.DeleteFunc(slices.Clone(file.messages), func(m sample.Message) bool { return len(own.take(file.writer, m)) > 0 })
	read := func(reader schema.Schema, name string) []finding.Finding {
		other := examiner{Schema: reader, name: name, fail: own.fail}
		other.assertions = slices.DeleteFunc(slices.Clone(own.assertions), func(assertion *sample.Assertion) bool { return assertion.Fits(reader) != nil })
		if schema.Same(reader, a.Candidate) {
			return nil
		}
		return other.examine(file)
	}
	var findings []finding.Finding
	everyone := file.fresh || a.All
	for _, c := range a.readings {
		if c.schema() == nil || !everyone && !c.newReader() {
			continue
		}
		for _, f := range read(c.schema(), c.Describe()) {
			if f.Rule != sampleUnreadable.ID || !a.leansOnTolerance(c) {
				findings = append(findings, c.Tag(f))
			}
		}
	}
	if !everyone || !a.Standard.Checks(finding.Forward) {
		return findings
	}
	past, err := a.Timeline()
	if err != nil {
		own.fail(err)
	}
	for _, old := range slices.Backward(past.Versions) {
		if a.Standard.Reaches(finding.Forward, old) {
			for _, f := range read(old.Schema, "a consumer on "+old.ID.String()) {
				f.Direction, f.Against = finding.Forward, []finding.Version{old.ID}
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// leansOnTolerance reports whether the consumer says that it takes what its reader's schema would not.
func (a *audience) leansOnTolerance(c reading) bool {
	return slices.ContainsFunc(a.harms(meeting{c.schema(), a.Candidate, finding.Forward}), func(f finding.Finding) bool {
		tolerant := toleranceOf(c.Consumer, f.Novelty)
		return tolerant != nil && *tolerant && f.Severity == finding.Error
	})
}

func (a *audience) reportUnwritten(file golden, edited bool) {
	if !a.Offline {
		return // the registry's failure is the run's
	}
	f := writerUnchecked.At(file.Place, file.Path, "%s was written with %s, which cannot be read without the registry", file.Path, file.Writer.Describe())
	if file.writer.Schema != nil {
		f.Message = file.Path + " needs a pinned type, which cannot be read without the registry"
		f.Fix = "run the check with the registry or with --snapshot"
	}
	if f.New = schema.ShortIdentity(a.Candidate); a.InHook || !a.changed() && !edited {
		f.Severity = finding.Warning
	}
	a.report(f)
}

// foldByFile keeps the first of a file's messages that fail for one cause, and counts the rest.
// Its fingerprint covers them all, so that a waiver lets no further one through.
func foldByFile(findings []finding.Finding) []finding.Finding {
	var folded []finding.Finding
	var digests []map[string]bool
	index := map[string]int{}
	for _, f := range findings {
		digest := f.Old
		f.Old = ""
		i, known := index[f.FingerprintFor("")]
		if !known {
			i, index[f.FingerprintFor("")] = len(folded), len(folded)
			folded, digests = append(folded, f), append(digests, map[string]bool{})
		}
		if !digests[i][digest] {
			digests[i][digest], folded[i].Old = true, shortDigest(folded[i].Old+digest)
		}
	}
	for i, all := range digests {
		if len(all) > 1 {
			folded[i].Message += fmt.Sprintf(" (and %d more in this file)", len(all)-1)
		}
	}
	return folded
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}
