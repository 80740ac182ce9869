package report

import (
	"bytes"
	"fmt"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
)

// Retirement writes, as text, what blocks a subject's retirement or else how to go on with it.
func Retirement(out *bytes.Buffer, retirement check.Retirement, options Options) {
	p := textPrinter{out, options}
	entries := entriesOf(retirement.Result)
	s := summarize(retirement.Result, entries)
	p.entries(entries)
	p.failures(s.failures)
	subject := retirement.Subjects[0].Subject
	headline := subject + " cannot be retired yet"
	switch s.verdict {
	case passed:
		headline = subject + " can be retired"
		removal := occurrence{&finding.Finding{Rule: "contract/removed", Fingerprint: retirement.Fingerprint}, subject}
		fmt.Fprintf(out, "%s\nwaivers:\n%s\n\n", p.paint(faint, "To retire it, delete its contract and add this line to schemagate.yaml:"), waiverLine(removal))
	case noVerdict:
		headline = string(noVerdict)
	case failed:
	}
	p.verdict(s.verdict == passed, headline, s.counts(), s.registry(), "nothing was deleted")
}
