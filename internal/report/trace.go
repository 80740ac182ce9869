package report

import (
	"bytes"
	"fmt"
	"time"

	"github.com/schemagate/schemagate/internal/audit"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
)

// Trace renders a trace as text.
func Trace(out *bytes.Buffer, trace *audit.Trace, options Options) {
	p := textPrinter{out, options}
	for _, m := range trace.Matches {
		p.match(m)
	}
	p.problems(&check.Result{Errors: trace.Errors})
	switch trace.Source {
	case audit.FromEvidence:
		p.verdict(true, "traced", trace.Query.String(), "from evidence")
	case audit.FromGit:
		p.verdict(true, "traced", trace.Query.String(), "by matching the registry's content against git history, not from evidence")
	default:
		p.verdict(false, "not traced", trace.Query.String())
	}
}

func (p textPrinter) match(m audit.Match) {
	fmt.Fprintf(p.out, "%s %s\n", p.paint(bold, m.Subject), Plain(fmt.Sprintf("version %d, ID %d, in context %s of %s", m.Version, m.ID, m.Context, m.Registry)))
	p.detail("file", m.File)
	if m.Commit == nil {
		p.detail("commit", "unknown, as the release ran in a shallow clone")
	} else {
		p.detail("commit", joinFilled(" ", m.Hash, m.Title))
		p.detail("author", fmt.Sprintf("%s <%s>, %s", m.Author, m.Email, m.Time.Format(time.RFC3339)))
	}
	if m.ChangedFile != "" {
		p.detail("changed", m.ChangedFile+", which the file refers to")
	}
	if r := m.Release; r != nil {
		label := "released"
		if r.Status == evidence.Existing {
			label = "first recorded"
		}
		p.detail(label, joinFilled(", ", r.Time.Format(time.RFC3339), joinFilled(" on ", "commit "+r.Commit, r.Branch), r.Repository, r.Environment, r.ArtifactVersion, r.RunURL))
		p.detail("evidence", r.Evidence)
	}
	p.out.WriteByte('\n')
}
