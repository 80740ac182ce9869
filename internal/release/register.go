package release

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/schemagate/schemagate/internal/check"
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
