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
	"time"

	"github.com/schemagate/schemagate/internal/audit"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/finding"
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
	r.addGateFailures()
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
	r.addGateFailures()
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

func (r *run) addGateFailures() {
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

// conclude settles the outcome, saves it and adds it to the result.
func (r *run) conclude() {
	r.settleOutcome()
	report := &check.Release{DryRun: r.DryRun, Commit: r.record.Commit, Branch: r.record.Branch, Steps: []check.Step{}, Settings: append([]check.SettingStep{}, r.settings...)}
	if err := r.save(); err != nil {
		r.fail("", err)
		r.settleOutcome()
	} else if r.keeper != nil {
		report.Evidence = r.keeper.Path
	}
	for _, s := range r.steps {
		step := check.Step{Subject: s.item.Subject, File: s.item.File, Status: s.status, References: s.references()}
		if s.stored != nil {
			step.Version, step.ID, step.GUID = s.stored.Version, s.stored.ID, s.stored.GUID
		}
		report.Steps = append(report.Steps, step)
	}
	report.Outcome, r.result.Release = r.record.Outcome, report
}

func (r *run) settleOutcome() {
	var reasons []string
	for _, failure := range r.result.Errors {
		reasons = append(reasons, string(failure.Class))
	}
	for _, f := range r.result.Failing() {
		reasons = append(reasons, f.Rule)
	}
	slices.Sort(reasons)
	switch {
	case len(reasons) == 0:
		r.record.Outcome = evidence.Succeeded
	case errors.Is(r.ctx.Err(), context.Canceled):
		r.record.Outcome = evidence.Interrupted
	default:
		r.record.Outcome, r.record.Reasons = evidence.Failed, slices.Compact(reasons)
	}
}
