package release

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
)

const (
	// grace is how long a stopped release may still ask what became of its last write.
	grace = 3 * time.Second
	// A node that lags behind the leader is asked this often, with growing pauses.
	confirmTries = 5
	confirmPause = 50 * time.Millisecond
)

// write carries out the plan, and stops at the first step that fails.
func (r *run) write() {
	// Saving first proves that the evidence can be kept.
	if r.fail("", r.save()); r.stopped() {
		return
	}
	if r.applySettings(beforeVersions); r.stopped() {
		return
	}
	for _, s := range r.steps {
		if s.status != check.Planned {
			continue
		}
		r.fail(s.item.Subject, r.register(s))
		r.fail("", r.saveProgress())
		if r.stoppedAt(s) {
			return
		}
	}
	if r.applySettings(afterVersions); !r.stopped() {
		r.confirmSettings()
	}
}

// stoppedAt is stopped, without reading every other contract's findings again.
func (r *run) stoppedAt(s *step) bool {
	return len(r.result.Errors) > 0 || slices.ContainsFunc(s.verdict.Findings, r.result.Fails)
}

func (r *run) register(s *step) error {
	if err := r.catchUp(s); err != nil || s.status == check.Existing || r.stoppedAt(s) {
		return err
	}
	s.content.References = s.references()
	reply, err := r.Client.Register(r.ctx, s.item.Subject, s.content, registry.RegisterOptions{Normalize: s.normalize, MakeLatest: s.revived != nil})
	if class := registry.ClassOf(err); class == registry.Rejected || class == registry.InvalidSchema {
		return r.explainRefusal(s, err)
	}
	if err != nil && !registry.MayHaveWritten(err) {
		return err
	}
	s.status = check.Unconfirmed
	stored, unconfirmed := r.confirm(s, reply)
	if stored == nil {
		return errors.Join(err, unconfirmed)
	}
	if stored.PinsOtherwise(s.content) {
		s.status = check.Planned
		return refusal("Apicurio 2 takes equal text for equal content; edit a doc in the file, or set `inline: true` on it",
			"the registry ignored the new references of %s, and answered with version %d, which has others", s.item.Subject, stored.Version)
	}
	if s.stored, s.status = stored, check.Created; stored.Version > s.checkedNumber() {
		return r.checkGap(s)
	}
	// The registry knows the content under a spelling that we took for another.
	if s.status = check.Existing; s.revived != nil {
		return refusal("that needs Confluent 7.9 or later; elsewhere, edit a doc so that the schema is new",
			"the registry did not make version %d of %s the latest again", stored.Version, s.item.Subject)
	}
	return nil
}

// catchUp looks at the subject just before the write, and judges the contract again if it has moved.
func (r *run) catchUp(s *step) error {
	r.Client.Forget(s.item.Subject)
	latest, err := r.Client.Latest(r.ctx, s.item.Subject)
	if err != nil || latest == nil && s.checked == nil || latest != nil && latest.Version == s.checkedNumber() && latest.ID == s.checked.ID {
		return err
	}
	if err := r.recheck(s); err != nil || s.status == check.Existing {
		return err
	}
	return r.guardOrder(s)
}

func (r *run) recheck(s *step) error {
	known, before := s.checkedNumber(), *s.verdict
	*s.verdict = r.gate.Recheck(s.item)
	dropReadOnly(s.verdict)
	r.adoptGateFailures()
	if err := r.adopt(s); err != nil {
		return err
	}
	strangers, err := r.versionsBetween(s, known, s.checkedNumber()+1)
	if s.status == check.Existing {
		// Another job released the same content, which changes nothing about this commit's verdict.
		strangers = slices.DeleteFunc(strangers, func(v finding.Version) bool { return v.Version == s.stored.Version })
		*s.verdict = before
	}
	r.reportStrangers(s, strangers)
	return err
}

// explainRefusal puts our own findings beside the registry's words.
func (r *run) explainRefusal(s *step, cause error) error {
	r.Client.Forget(s.item.Subject)
	err := r.recheck(s)
	if s.status != check.Existing {
		s.verdict.Findings = append(s.verdict.Findings, r.gate.Refused(s.item, cause))
		s.verdict.RegistryAccepts = new(false)
	}
	return err
}

// confirm finds the version that a write led to. The reply is empty if it was lost.
// It outlives an interruption for a moment, so that the evidence can be exact.
func (r *run) confirm(s *step, reply registry.Registration) (*registry.Version, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.ctx))
	defer cancel()
	defer context.AfterFunc(r.ctx, func() { time.AfterFunc(grace, cancel) })()

	found, err := r.find(ctx, s, reply)
	for try := 1; try < confirmTries && found == nil && err == nil; try++ {
		time.Sleep(confirmPause << (try - 1))
		found, err = r.find(ctx, s, reply)
	}
	switch {
	case found != nil && reply.ID != 0 && found.ID != reply.ID:
		return nil, refusal("see whether the URL leads to more than one registry, then release again",
			"the registry answered the write with ID %d, but says that version %d of %s has ID %d", reply.ID, found.Version, s.item.Subject, found.ID)
	case found != nil:
		return found, nil
	case reply.Version > 0:
		// The leader's own reply counts for more than a node that cannot show the version yet.
		return &registry.Version{Schema: registry.Schema{References: s.content.References}, Version: reply.Version, ID: reply.ID, GUID: reply.GUID}, nil
	case reply.ID != 0 && err == nil:
		err = refusal("release again; it will find the version if it exists", "the registry gave ID %d to %s, but does not find the schema there", reply.ID, s.item.Subject)
	}
	return nil, err
}

// find returns nil, nil if the registry does not show the write.
func (r *run) find(ctx context.Context, s *step, reply registry.Registration) (*registry.Version, error) {
	subject := s.item.Subject
	r.Client.Forget(subject)
	if reply.Version > 0 {
		found, err := r.Client.Version(ctx, subject, reply.Version)
		if registry.ClassOf(err) == registry.NotFound {
			return nil, nil
		}
		return found, err
	}
	if s.revived != nil {
		// A lookup would answer with the older version.
		latest, err := r.Client.Latest(ctx, subject)
		if latest != nil && latest.Version > s.checkedNumber() && (latest.Text == s.revived.Text || latest.ID == reply.ID) {
			return latest, nil
		}
		if err != nil || reply.ID == 0 {
			return nil, err
		}
	}
	return r.Client.Lookup(ctx, subject, s.content, s.normalize)
}

// checkGap judges a new version against those that slipped in between the last look and the write.
func (r *run) checkGap(s *step) error {
	if s.stored.Version == s.checkedNumber()+1 {
		return nil
	}
	strangers, err := r.versionsBetween(s, s.checkedNumber(), s.stored.Version)
	if err != nil || len(strangers) == 0 {
		return err // deleted versions leave gaps too
	}
	verdict, err := r.gate.RecheckBefore(s.item, s.stored.Version)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(verdict.Findings, r.result.Fails) {
		err = refusal("both are registered; stop the producers of one, and release a schema that reads both",
			"lost a race: version %d of %s was registered, and breaks against %s, which someone else registered just before", s.stored.Version, s.item.Subject, strangers[len(strangers)-1])
	}
	// It is too late for these to reject anything.
	for i := range verdict.Findings {
		verdict.Findings[i].Severity = verdict.Findings[i].Severity.AtMost(finding.Warning)
	}
	s.verdict.Findings, s.verdict.Compared = verdict.Findings, verdict.Compared
	s.verdict.Rollout, s.verdict.Combinations = verdict.Rollout, verdict.Combinations
	r.reportStrangers(s, strangers)
	return err
}

// versionsBetween lists the live versions with numbers strictly between the two.
func (r *run) versionsBetween(s *step, low, high int) ([]finding.Version, error) {
	versions, err := r.Client.Versions(r.ctx, s.item.Subject)
	var between []finding.Version
	for _, version := range versions {
		if !version.Deleted && low < version.Version && version.Version < high {
			between = append(between, history.IDOf(&version))
		}
	}
	return between, err
}

func (r *run) reportStrangers(s *step, strangers []finding.Version) {
	for _, stranger := range strangers {
		s.concurrent = append(s.concurrent, stranger.Version)
	}
	if len(strangers) > 0 {
		s.verdict.Findings = append(s.verdict.Findings, r.gate.Overtaken(s.item, strangers))
	}
}
