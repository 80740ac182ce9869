// Package release checks a commit's contracts once more, registers them in
// dependency order and records what it did. It is the only code that writes to a registry.
//
// Everything that can be known to fail is found before the first write. Each later
// step can be repeated, so the cure for any failure is to run the release again.
package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemagate/schemagate/internal/audit"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/registry"
)

// Options describe one release.
type Options struct {
	// Gate says which repository, config and paths. Its candidate, history and registry are set here.
	Gate   check.Options
	Client *registry.Client

	DryRun, ApplyConfig bool
	// At most one of EvidenceFile and EvidenceDir is set.
	EvidenceFile, EvidenceDir    string
	ArtifactVersion, ToolVersion string
	// Warn is told what weakens the release without stopping it.
	Warn func(string)
}

// run is one release under way.
type run struct {
	Options
	ctx    context.Context
	gate   *check.Gate
	source *reconfigured
	result *check.Result

	// tip is where the release branch is now, or "" if the clone does not know.
	tip string

	steps    []*step
	settings []check.SettingStep

	// record holds the run's own facts; the steps are added when it is saved.
	record evidence.Release
	keeper *evidence.Keeper
	saved  time.Time
}

// Run releases the commit that is checked out. Root is the folder that the result's
// paths start from. An error means that there is no commit to speak of.
func Run(ctx context.Context, options Options) (result *check.Result, root string, err error) {
	r := &run{Options: options, ctx: ctx, source: &reconfigured{Source: options.Client}}
	r.result = &check.Result{FormatVersion: check.FormatVersion, Registry: &check.Registry{URL: r.Client.URL()}, FailOn: r.Gate.FailOn}
	if err := r.describe(); err != nil {
		return nil, "", err
	}
	r.Gate.Candidate, r.Gate.History, r.Gate.Registry, r.Gate.Server = check.Committed, check.NoHistory, r.source, r.Client
	if r.gate, err = check.Open(ctx, r.Gate); err != nil {
		r.fail("", err)
		_, err = r.openEvidence()
		r.fail("", err)
		r.conclude()
		return r.result, "", nil
	}
	defer r.gate.Close()
	r.gate.SelectSuppliers()
	r.record.Config = committedName(r.gate.Set.Config.File)
	if r.prepare(); !r.stopped() && !r.DryRun {
		r.write()
	}
	r.adoptGateFailures()
	r.conclude()
	return r.result, r.gate.Root, nil
}

// prepare does all that comes before the first write. A dry run goes on to its plan even where it is refused.
func (r *run) prepare() {
	r.fail("", r.guardCommit())
	r.fail("", r.identify())
	earlier, err := r.openEvidence()
	r.fail("", err)
	if r.stopped() && !r.DryRun {
		return
	}
	if r.gate.Live() != nil {
		r.fail("", audit.Contradictions(r.ctx, r.Client, r.gate.Repository, earlier, r.subjects()))
		r.fail("", r.planSettings())
	}
	if r.stopped() && !r.DryRun {
		return
	}
	checked := r.gate.Check()
	checked.Errors, r.result = r.result.Errors, checked
	r.adoptGateFailures()
	for i := range r.result.Subjects {
		dropReadOnly(&r.result.Subjects[i])
	}
	if r.gate.Live() != nil && len(r.gate.Failures()) == 0 && !r.rejected() {
		r.plan()
	}
}

func (r *run) subjects() []string {
	var subjects []string
	for _, item := range r.gate.Items {
		subjects = append(subjects, item.Subject)
	}
	return subjects
}

func (r *run) guardCommit() error {
	var misplaced error
	r.record.Branch, misplaced = releaseBranch(r.gate.Repository, r.record.Commit, r.gate.Set.Config)
	if misplaced == nil {
		var tips map[string]string
		tips, misplaced = r.gate.Repository.SharedBranches([]string{r.record.Branch})
		r.tip = tips[r.record.Branch]
	}
	edited, err := r.gate.Uncommitted()
	if len(edited) > 0 {
		const most = 5
		if len(edited) > most {
			edited = append(edited[:most], fmt.Sprintf("and %d more", len(edited)-most))
		}
		err = refusal("commit or stash them; a release registers only what a commit holds", "there are uncommitted changes to %s", strings.Join(edited, ", "))
	}
	return errors.Join(misplaced, err)
}

// describe comes first and cannot be interrupted, so that every run can leave evidence.
func (r *run) describe() error {
	repository, err := git.Open(context.WithoutCancel(r.ctx), r.Gate.Dir, r.Gate.Getenv)
	if errors.Is(err, git.ErrNoRepository) {
		return &git.Error{Message: err.Error(), Hint: "a release registers what a commit holds, so run it in a clone"}
	} else if err != nil {
		return err
	}
	defer repository.Close()
	commit, err := repository.Head()
	if err != nil {
		return err
	}
	if commit == "" {
		return &git.Error{Message: "there is no commit to release", Hint: "git commit"}
	}
	_, tag, err := repository.Branch()
	r.record = evidence.Release{
		Outcome: evidence.InProgress, Time: r.Gate.Now.UTC().Truncate(time.Millisecond), Repository: repository.RemoteURL(), Commit: commit, Tag: tag,
		Environment: r.Gate.Env, Registry: evidence.Registry{URL: r.Client.URL()},
		ArtifactVersion: r.ArtifactVersion, RunURL: repository.RunURL(), ToolVersion: r.ToolVersion,
	}
	return err
}

// identify asks the registry who it is, which only evidence needs.
func (r *run) identify() (err error) {
	if r.gate.Live() != nil && r.EvidenceFile+r.EvidenceDir != "" {
		r.record.Registry.Identity, err = r.Client.Identity(r.ctx)
	}
	return err
}

// dropReadOnly leaves the mode to the plan, where it is a refusal that no waiver lifts.
func dropReadOnly(subject *check.Subject) {
	subject.Findings = slices.DeleteFunc(subject.Findings, func(f finding.Finding) bool { return f.Rule == check.ReadOnly.ID })
}

func refusal(hint, format string, args ...any) error {
	return &check.Failure{Class: check.StateFailure, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (r *run) fail(subject string, err error) {
	for _, failure := range check.Failures(subject, err) {
		r.addFailure(failure)
	}
}

func (r *run) adoptGateFailures() {
	for _, failure := range r.gate.Failures() {
		r.addFailure(failure)
	}
}

// addFailure gives an outage once, however many steps meet it.
func (r *run) addFailure(failure check.Failure) {
	if !slices.ContainsFunc(r.result.Errors, func(known check.Failure) bool { return known.Message == failure.Message }) {
		r.result.Errors = append(r.result.Errors, failure)
	}
}

func (r *run) rejected() bool { return len(r.result.Failing()) > 0 }

func (r *run) stopped() bool { return len(r.result.Errors) > 0 || r.rejected() }
