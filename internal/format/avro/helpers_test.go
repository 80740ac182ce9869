package avro_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/avro"
	"github.com/schemagate/schemagate/internal/format/formattest"
	"github.com/schemagate/schemagate/internal/schema"
)

var lenient = schema.LinkOptions{Lenient: true}

// files names the texts 0.avsc, 1.avsc and so on; the first is the contract.
func files(texts ...string) formattest.Version {
	version := formattest.Version{Main: "0.avsc", Files: formattest.Texts{}}
	for i, text := range texts {
		version.Files[fmt.Sprintf("%d.avsc", i)] = text
	}
	return version
}

func mustLink(t testing.TB, texts ...string) schema.Schema {
	t.Helper()
	return formattest.MustLink(t, avro.Engine{}, files(texts...), schema.LinkOptions{})
}

func stored(t testing.TB, texts ...string) schema.Schema {
	t.Helper()
	return formattest.MustLink(t, avro.Engine{}, files(texts...), lenient)
}

func recordOf(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ",\n"))
}

func order(fields ...string) string { return recordOf("Order", fields...) }

// fieldOf quotes a bare type name; each extra is a member, as in `"default":0`.
func fieldOf(name, typ string, extras ...string) string {
	if !strings.ContainsAny(typ[:1], "[{") {
		typ = `"` + typ + `"`
	}
	return with(fmt.Sprintf(`{"name":%q,"type":%s}`, name, typ), extras...)
}

func with(object string, members ...string) string {
	return strings.Join(append([]string{strings.TrimSuffix(object, "}")}, members...), ",") + "}"
}

func enumOf(name string, symbols ...string) string {
	return fmt.Sprintf(`{"type":"enum","name":%q,"symbols":%s}`, name, jsonOf(symbols))
}

func nullable(typ string) string { return `["null",` + typ + `]` }

func arrayOf(typ string) string { return `{"type":"array","items":` + typ + `}` }

func logicalOf(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func decimalOf(precision, scale int) string {
	return with(logicalOf("bytes", "decimal"), fmt.Sprintf(`"precision":%d,"scale":%d`, precision, scale))
}

func compare(newer, older schema.Schema, direction finding.Direction) []finding.Finding {
	return newer.Compare(older, schema.CompareOptions{Direction: direction})
}

func refuses(findings []finding.Finding) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Kind == finding.Compatibility })
}

// summary gives each finding's rule and path, and the outcome of its witness.
func summary(findings []finding.Finding) []string {
	var lines []string
	for _, f := range findings {
		line := strings.TrimPrefix(f.Rule, "avro/") + " " + f.Path
		if f.Prove != nil {
			if witness := f.Prove(); witness != nil {
				line += ": " + witness.Outcome
			}
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func wantFindings(t *testing.T, findings []finding.Finding, want ...string) {
	t.Helper()
	if got := summary(findings); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q%s", got, want, formattest.Describe(findings))
	}
}
