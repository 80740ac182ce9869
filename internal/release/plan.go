package release

import (
	"errors"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// step is one contract of the release.
type step struct {
	item *check.Item
	// verdict is the contract's entry in the result.
	verdict *check.Subject
	status  check.Progress
	// stored is the contract's version in the registry, once that is known.
	stored *registry.Version
	// files are the contract's own, then those that it reaches.
	files []evidence.File

	// The rest is for a contract that is to be registered.
	content   registry.Schema
	suppliers []*step
	normalize bool
	// checked is the latest version that the verdict knows of, or nil.
	checked *registry.Version
	// revived is the older version that is to become the latest again, or nil.
	revived    *registry.Version
	concurrent []int
}

func (s *step) checkedNumber() int {
	if s.checked == nil {
		return 0
	}
	return s.checked.Version
}

// plan puts the selected contracts in an order in which each follows those that it refers to.
func (r *run) plan() {
	steps := map[*check.Item]*step{}
	verdicts := map[string]*check.Subject{}
	for i, subject := range r.result.Subjects {
		verdicts[subject.Subject] = &r.result.Subjects[i]
	}
	var unordered []*step
	for _, item := range r.gate.Selected() {
		steps[item] = &step{item: item, verdict: verdicts[item.Subject], status: check.Planned}
		unordered = append(unordered, steps[item])
	}
	for _, s := range unordered {
		r.fail(s.item.Subject, r.planStep(s, steps))
	}
	ordered, err := inDependencyOrder(unordered)
	if err == nil {
		err = r.describeFiles(ordered)
	}
	if r.fail("", err); err == nil && (r.DryRun || !r.stopped()) {
		r.steps = ordered
	}
}

// takeStanding brings the step up to date with the subject. It is done if the registry has the content.
func (r *run) takeStanding(s *step) error {
	standing, err := s.item.Standing()
	if err != nil {
		return err
	}
	s.checked, s.revived = standing.Latest, standing.Match
	if standing.Current() || standing.Match != nil && !r.Gate.MakeLatest {
		s.status, s.stored, s.revived = check.Existing, standing.Match, nil
	}
	return nil
}

func (r *run) planStep(s *step, steps map[*check.Item]*step) error {
	if err := r.takeStanding(s); err != nil || s.status == check.Existing {
		return err
	}
	item := s.item
	if s.checked == nil && item.Guessed {
		return refusal("declare its subject or topic in "+config.FileName,
			"%s would create a subject that no config declares; the name is only a guess from the file's", item.File)
	}
	if err := r.guardOrder(s); err != nil {
		return err
	}
	request, err := r.gate.Request(item)
	if err != nil {
		return err
	}
	s.content = request.Schema
	for i, supplier := range request.Suppliers {
		s.suppliers = append(s.suppliers, steps[supplier])
		if steps[supplier] == nil && s.content.References[i].Version == 0 {
			return refusal("add its file to the paths", "%s refers to %s, which is not registered and not part of this release", item.File, supplier.Subject)
		}
	}
	if s.normalize, err = r.gate.Normalize(item); err != nil {
		return err
	}
	return r.guardMode(item.Subject, registry.ReadWrite)
}

// guardOrder keeps a late job from putting an older commit's schema on top of the one at the branch's tip.
func (r *run) guardOrder(s *step) error {
	if r.tip == "" || r.tip == r.record.Commit || s.checked == nil || r.Gate.MakeLatest {
		return nil
	}
	_, newer, err := r.gate.Git(r.tip).At(r.tip, s.item.Contract)
	if newer == nil {
		return err
	}
	latest, err := r.gate.Live().Link(r.ctx, s.checked, s.item.LinkOptions())
	if err == nil && schema.Same(latest.Schema, newer) {
		err = refusal("release the tip of the branch, or pass --make-latest if the older schema is meant to become the latest",
			"version %d of %s is from a later commit of %s, and this release would supersede it", s.checked.Version, s.item.Subject, r.record.Branch)
	}
	return err
}

// guardMode refuses a write unless the subject is, or is about to be, in one of the modes.
func (r *run) guardMode(subject string, allowed ...string) error {
	mode, err := r.source.Mode(r.ctx, subject)
	if err == nil && !slices.Contains(allowed, mode) {
		err = refusal("have the registry's owner set it to READWRITE, or declare `mode: READWRITE` and pass --apply-config",
			"%s is in %s mode and takes no writes", subject, mode)
	}
	return err
}

func inDependencyOrder(steps []*step) ([]*step, error) {
	var ordered []*step
	placed := map[*step]bool{}
	var errs []error
	var place func(*step)
	place = func(s *step) {
		if done, met := placed[s]; met {
			if !done {
				errs = append(errs, refusal("set `inline: true` on it, or move the types that refer to each other into one file",
					"%s refers to itself through other subjects, so none of them can be registered first", s.item.File))
			}
			return
		}
		placed[s] = false
		for _, supplier := range s.suppliers {
			if supplier != nil {
				place(supplier)
			}
		}
		placed[s], ordered = true, append(ordered, s)
	}
	for _, s := range steps {
		place(s)
	}
	return ordered, errors.Join(errs...)
}

// references pins each supplier to the version that it has in this release, or 0 while that is unknown.
func (s *step) references() []registry.Reference {
	if s.stored != nil {
		return s.stored.References
	}
	references := slices.Clone(s.content.References)
	for i, supplier := range s.suppliers {
		if supplier != nil && supplier.stored != nil {
			references[i].Version = supplier.stored.Version
		} else if supplier != nil {
			references[i].Version = 0
		}
	}
	return references
}
