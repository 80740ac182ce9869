package audit

import (
	"context"
	"strings"
	"time"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/registry"
)

// Trace is the answer to a Query, and trace's JSON report.
type Trace struct {
	FormatVersion int `json:"format_version"`
	// ExitCode is filled in by package cli.
	ExitCode int   `json:"exit_code"`
	Query    Query `json:"query"`
	// Source is "evidence" or "git", or empty where nothing was found.
	Source  string          `json:"source,omitempty"`
	Matches []Match         `json:"matches"`
	Errors  []check.Failure `json:"errors"`
}

// The sources of a trace.
const (
	FromEvidence = "evidence"
	FromGit      = "git"
)

// Match is one version that has the schema, with where it came from.
type Match struct {
	Registry string `json:"registry"`
	Context  string `json:"context"`
	Subject  string `json:"subject"`
	Version  int    `json:"version"`
	ID       int    `json:"id"`
	GUID     string `json:"guid,omitempty"`
	File     string `json:"file"`
	// Commit is the one that wrote this content, where that is known.
	*evidence.Commit
	// ChangedFile is set where that commit changed a file that File refers to.
	ChangedFile string   `json:"changed_file,omitempty"`
	Release     *Receipt `json:"release,omitempty"`
}

// Receipt is what evidence says of the run that recorded a version.
type Receipt struct {
	Evidence        string          `json:"evidence"`
	Status          evidence.Status `json:"status"`
	Time            time.Time       `json:"time"`
	Repository      string          `json:"repository,omitempty"`
	Commit          string          `json:"commit"`
	Branch          string          `json:"branch,omitempty"`
	Environment     string          `json:"environment,omitempty"`
	ArtifactVersion string          `json:"artifact_version,omitempty"`
	RunURL          string          `json:"ci_run_url,omitempty"`
}

// Tracer holds what a trace may consult.
type Tracer struct {
	// EvidenceDir may be empty, and Client nil, but not both.
	EvidenceDir string
	Client      *registry.Client
	// Gate says which repository, config and environment.
	Gate check.Options
}

// Trace answers from evidence where that has the schema, and else from the registry and git.
func (t Tracer) Trace(ctx context.Context, query Query) *Trace {
	if own, _ := registry.SplitContext(query.Subject); strings.HasPrefix(query.Subject, ":.") {
		query.Context = own
	} else if query.Context != "" {
		query.Context = "." + strings.TrimPrefix(strings.Trim(query.Context, ":"), ".")
	}
	trace := &Trace{FormatVersion: check.FormatVersion, Query: query, Matches: []Match{}}
	var matches []Match
	var err error
	if t.EvidenceDir != "" {
		trace.Source = FromEvidence
		matches, err = t.inEvidence(ctx, query)
	}
	if err == nil && len(matches) == 0 {
		trace.Source = FromGit
		matches, err = t.inGit(ctx, query)
	}
	if trace.Matches, trace.Errors = append(trace.Matches, matches...), check.Failures("", err); len(matches) == 0 {
		trace.Source = ""
	}
	return trace
}
