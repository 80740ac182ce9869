package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
)

func renderJSON(out *bytes.Buffer, result *check.Result, _ Options) error {
	report := *result
	report.FormatVersion = check.FormatVersion
	report.Findings = orEmpty(result.Findings)
	report.Errors = orEmpty(result.Errors)
	report.Subjects = make([]check.Subject, len(result.Subjects))
	for i, subject := range result.Subjects {
		subject.Compared = orEmpty(subject.Compared)
		subject.Findings = orEmpty(subject.Findings)
		report.Subjects[i] = subject
	}
	return JSON(out, report)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// JSON writes indented JSON that is as safe to print as Plain text is. What
// it escapes can only stand inside strings, so the value is unchanged.
func JSON(out *bytes.Buffer, value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range defuseMarkers(encoded.String(), `#\u0023`) {
		if r != '\n' && isControl(r) {
			fmt.Fprintf(out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return nil
}
