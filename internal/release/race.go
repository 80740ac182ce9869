package release

import (
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
)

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
	r.addGateFailures()
	if err := r.takeStanding(s); err != nil {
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
