package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
	"github.com/schemagate/schemagate/internal/trial"
)

var needsDefault = finding.Rule{
	ID: "avro/field-needs-default", Kind: finding.Compatibility, Severity: finding.Error,
	Summary: "a new field has no default",
	Why:     "A reader fills a field the writer never sent from its default; with none, decoding fails.",
	Fix:     "give the field a default, or publish under a new subject",
}

func render(t testing.TB, format string, result *check.Result) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, format, result, Options{Version: "1.2.3", Rules: []finding.Rule{needsDefault}}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// placeOf points at the first occurrence of word in the source line.
func placeOf(file string, line int, source, word string) finding.Place {
	start := strings.Index(source, word)
	place := (&schema.Text{Content: source}).Place(file, schema.Span{Start: start, End: start + len(word)})
	place.Line = line
	return place
}

func subjectOf(name, file string, change check.Change, rollout trial.Rollout, findings ...finding.Finding) check.Subject {
	for i := range findings {
		findings[i].Fingerprint = findings[i].FingerprintFor(name)
	}
	return check.Subject{
		Subject: name, File: file, Type: schema.SyntaxOf(file).Type(), Change: change,
		Level: schema.Backward, Rollout: rollout, Findings: findings,
	}
}

func mainBranch() *check.Base {
	return &check.Base{Commit: "9f2c41d7a0b35e68c1f4d2a7b9e03c5d6f718293", Ref: "origin/main", ChosenBy: "GITHUB_BASE_REF"}
}

func missingDefault() finding.Finding {
	f := needsDefault.At(placeOf("contracts/order.avsc", 14, `    {"name": "currency", "type": "string"}`, `"currency"`),
		"Order.currency", `new field "currency" has no default`)
	f.Direction, f.RegistryCode = finding.Backward, "READER_FIELD_MISSING_DEFAULT_VALUE"
	f.Against = []finding.Version{{Source: finding.FromRegistry, Version: 3, ID: 17}}
	f.Breaks = "orders-value is BACKWARD, and this schema cannot read records written with version 3"
	f.Witness = &finding.Witness{Value: json.RawMessage(`{ "order_id": "a" }`), Bytes: []byte("\x02a"), Outcome: "fails: no value for currency"}
	return f
}

func sharedScale(subject string) finding.Finding {
	return finding.Finding{
		Rule: "avro/decimal-scale-changed", Kind: finding.Hazard, Severity: finding.Error, Path: "Money.amount",
		Place:   placeOf("contracts/money.avsc", 6, "\t\"precision\": 12, \"scale\": 3", "3"),
		Message: "the scale of amount changed from 2 to 3", Fix: "add a field with the new scale",
		Breaks: subject + " holds records written with scale 2",
	}
}

// rejected holds one of everything that a finding can carry.
func rejected() *check.Result {
	waived := finding.Finding{
		Rule: "json/property-added", Kind: finding.Compatibility, Severity: finding.Error, DataSafe: true,
		Place:   placeOf("contracts/audit.schema.json", 9, `    "note": {},`, `"note"`),
		Message: `property "note" was added to an open object`,
		Waiver:  &finding.Waiver{Reason: "never produced", Owner: "payments", Expires: "2027-03-01"},
	}
	consumer := finding.Finding{
		Rule: "consumer/used-field-removed", Kind: finding.Policy, Severity: finding.Warning,
		Message: "field total_cents was removed", Breaks: "invoicing reads it from refunds-value",
		Consumer: &finding.Consumer{Name: "invoicing", Owner: "finance"},
	}
	return &check.Result{
		ExitCode: 1, Base: mainBranch(), Registry: &check.Registry{URL: "https://registry.example.com"},
		Findings: []finding.Finding{{
			Rule: "policy/waiver-unused", Kind: finding.Policy, Severity: finding.Note, Fingerprint: "5c0ffee5c0ff",
			Message: "waiver 3f9a61c07be2 matches no finding",
		}},
		Subjects: []check.Subject{
			subjectOf("audit-value", "contracts/audit.schema.json", check.Changed, trial.AnyOrder, waived),
			subjectOf("orders-value", "contracts/order.avsc", check.Changed, trial.NoSafeOrder, missingDefault(), sharedScale("orders-value")),
			subjectOf("refunds-value", "contracts/refund.avsc", check.Changed, trial.NoSafeOrder, sharedScale("refunds-value"), consumer),
			subjectOf("users-value", "contracts/user.proto", check.Unchanged, trial.AnyOrder),
		},
	}
}

func accepted() *check.Result {
	return &check.Result{Base: mainBranch(), Subjects: []check.Subject{
		subjectOf("orders-value", "contracts/order.avsc", check.Changed, trial.ConsumersFirst),
		subjectOf("users-value", "contracts/user.proto", check.Unchanged, ""),
	}}
}

func unreachable() *check.Result {
	result := accepted()
	result.ExitCode, result.Registry = 4, &check.Registry{URL: "https://registry.example.com"}
	result.Errors = []check.Failure{{
		Class: check.NetworkFailure, Message: "the registry refused the connection",
		Hint: "check SCHEMA_REGISTRY_URL, or pass --offline",
	}}
	return result
}

// everywhere puts one text in each field that users control.
func everywhere(text string) *check.Result {
	value, _ := json.Marshal(text)
	f := finding.Finding{
		Rule: "avro/doc-changed", Kind: finding.Hazard, Severity: finding.Error,
		Place: finding.Place{File: text, Line: 1, Column: 1, EndColumn: 3, SourceLine: text},
		Path:  text, Message: text, Breaks: text, Fix: text,
		Consumer: &finding.Consumer{Name: text, Owner: text},
		Witness:  &finding.Witness{Value: value, Outcome: text},
	}
	waived := f
	waived.Waiver = &finding.Waiver{Reason: text, Owner: text, Expires: text}
	return &check.Result{
		ExitCode: 1, Base: &check.Base{Commit: "9f2c41d", Ref: text, ChosenBy: text}, Registry: &check.Registry{URL: text},
		Subjects: []check.Subject{subjectOf(text, text, check.Changed, trial.ConsumersFirst, f, waived)},
		Errors:   []check.Failure{{Class: check.GitFailure, Subject: text, Message: text, Hint: text}},
	}
}

// crowded has n subjects with a note each, and an error on the last one.
func crowded(n int) *check.Result {
	result := &check.Result{ExitCode: 1, Base: mainBranch()}
	for i := range n {
		f := missingDefault()
		f.File, f.Severity = fmt.Sprintf("contracts/%05d.avsc", i), finding.Note
		f.Consumer = &finding.Consumer{Name: fmt.Sprint("reader-", i)}
		if i == n-1 {
			f.Severity, f.Message = finding.Error, "the worst one"
		}
		result.Subjects = append(result.Subjects, subjectOf(fmt.Sprint("subject-", i), f.File, check.Changed, trial.ProducersFirst, f))
	}
	return result
}
