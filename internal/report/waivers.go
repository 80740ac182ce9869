package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
)

const waiverAdvice = "To accept a finding on purpose, add its line to schemagate.yaml:"

// waiverLines is the YAML that would waive the failing entries, or nothing.
func waiverLines(result *check.Result, entries []*entry) []string {
	var lines []string
	seen := map[string]bool{"": true}
	for _, e := range entries {
		if !e.fails || e.Kind == finding.Invalid || result.FilesOnly {
			continue
		}
		for _, o := range e.occurrences {
			if !seen[o.Fingerprint] {
				seen[o.Fingerprint] = true
				lines = append(lines, waiverLine(o))
			}
		}
	}
	if lines == nil {
		return nil
	}
	return append([]string{"waivers:"}, lines...)
}

func waiverLine(o occurrence) string {
	fingerprint := o.Fingerprint
	// YAML would read some hexadecimal strings as numbers: 123456789012, 1234e5678901, 0b1011010010.
	if strings.Trim(strings.TrimPrefix(fingerprint, "0b"), "0123456789e") == "" {
		fingerprint = strconv.Quote(fingerprint)
	}
	return fmt.Sprintf("  - {fingerprint: %s, reason: WHY, owner: TEAM, expires: YYYY-MM-DD}  # %s",
		fingerprint, plainWithin(joinFilled(" ", o.subject, o.Path, consumerWords(o), "["+o.Rule+"]"), 300))
}

func waiverWords(w *finding.Waiver) string {
	return fmt.Sprintf("%s (%s, until %s)", w.Reason, w.Owner, w.Expires)
}
