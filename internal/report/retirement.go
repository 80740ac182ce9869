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
	for _, e := range entries {
		p.entry(e)
	}
	for _, failure := range s.failures {
		p.failure(failure)
	}
	subject := retirement.Subjects[0].Subject
	color, verdict := red, subject+" cannot be retired yet"
	switch s.verdict {
	case passed:
		color, verdict = green, subject+" can be retired"
		removal := occurrence{&finding.Finding{Rule: "contract/removed", Fingerprint: retirement.Fingerprint}, subject}
		fmt.Fprintf(out, "%s\nwaivers:\n%s\n\n", p.paint(faint, "To retire it, delete its contract and add this line to schemagate.yaml:"), waiverLine(removal))
	case noVerdict:
		verdict = string(noVerdict)
	case failed:
	}
	fmt.Fprintf(out, "%s %s\n", p.paint(color, verdict+":"), Plain(joinFilled("; ", s.counts(), s.registry(), "nothing was deleted")))
}
