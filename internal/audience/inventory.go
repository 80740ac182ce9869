package audience

import (
	"fmt"
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/contract"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/suggest"
)

// Inventory is the consumers and samples of one run. Set its fields before the first call of Judge or Fill;
// it is then safe for concurrent use.
type Inventory struct {
	Set *contract.Set
	// Base is nil in a run without one. BaseConfigUnknown says that Set's config stands in for its own.
	Base              *contract.Set
	BaseConfigUnknown bool
	Archive           *history.Archive
	// Live is nil where no registry answers, and Offline says that none was asked for.
	Live    *history.Registry
	Offline bool
	// All holds what was broken before the change to the same standard as the rest.
	All bool
	// InHook softens what cannot be settled while committing, and will be checked again in CI.
	InHook bool
	// FullHistory makes it an error if a shallow clone may hide the writer of a sample.
	FullHistory bool
	Environment string

	bySubject memo.Map[*config.Config, map[string][]*config.Consumer]
}

// Consumers lists those that read a subject.
func (v *Inventory) Consumers(name string) []*config.Consumer {
	return v.consumersIn(v.Set.Config, name)
}

func (v *Inventory) consumersIn(cfg *config.Config, name string) []*config.Consumer {
	if len(cfg.Consumers) == 0 {
		return nil
	}
	index, _ := v.bySubject.Get(cfg, func() (map[string][]*config.Consumer, error) {
		index := map[string][]*config.Consumer{}
		for i := range cfg.Consumers {
			for _, subject := range cfg.Consumers[i].Subjects {
				index[subject] = append(index[subject], &cfg.Consumers[i])
			}
		}
		return index, nil
	})
	return index[name]
}

// consumerAtBase returns the base's entry for the same consumer and subject, or nil.
func (v *Inventory) consumerAtBase(consumer *config.Consumer, name string) *config.Consumer {
	if v.Base == nil || v.BaseConfigUnknown {
		return nil
	}
	olds := v.consumersIn(v.Base.Config, name)
	if i := slices.IndexFunc(olds, func(old *config.Consumer) bool { return old.Name == consumer.Name }); i >= 0 {
		return olds[i]
	}
	return nil
}

// UnknownSubject is a consumer's subject that no contract serves, or served at the base.
type UnknownSubject struct {
	Consumer, Subject string
	Fault             *config.Error
	// Inherited says that the base had the same entry.
	Inherited bool
}

// Stranded reports the consumers of subjects whose contract the change removes, and lists the subjects that had none.
func (v *Inventory) Stranded() (findings []finding.Finding, unknown []UnknownSubject) {
	if len(v.Set.Config.Consumers) == 0 {
		return nil, nil
	}
	served, servedAtBase := subjectsOf(v.Set), subjectsOf(v.Base)
	for i := range v.Set.Config.Consumers {
		consumer := &v.Set.Config.Consumers[i]
		for _, name := range consumer.Subjects {
			switch {
			case served[name]:
			case servedAtBase[name]:
				findings = append(findings, consumer.Tag(subjectStillRead.At(consumer.Place, name, "%s has no contract any more, but %s still reads it", name, consumer.Describe())))
			default:
				fault := configError(consumer.Place, "consumer %q reads %q, which is the subject of no contract%s",
					consumer.Name, name, suggest.DidYouMean(name, slices.Sorted(maps.Keys(served))))
				unknown = append(unknown, UnknownSubject{consumer.Name, name, fault, v.consumerAtBase(consumer, name) != nil})
			}
		}
	}
	return findings, unknown
}

func subjectsOf(set *contract.Set) map[string]bool {
	if set == nil {
		return nil
	}
	names := map[string]bool{}
	for _, c := range set.Contracts {
		names[c.Name] = true
	}
	return names
}

func configError(place finding.Place, format string, args ...any) *config.Error {
	return &config.Error{Place: place, Message: fmt.Sprintf(format, args...)}
}

// Files lists the files besides its schemas whose edit concerns a contract. Old is the base's, or nil.
func (v *Inventory) Files(c, old *contract.Contract) []string {
	var files []string
	for _, file := range slices.Concat(samplesIn(v.Set, c), samplesIn(v.Base, old)) {
		files = append(files, file.Path)
	}
	for _, consumer := range v.Consumers(c.Name) {
		files = append(files, consumer.Place.File)
		if consumer.Reader.File != "" {
			files = append(files, consumer.Reader.File)
		}
	}
	return files
}

// samplesIn lists a contract's sample files, if there is such a contract.
func samplesIn(set *contract.Set, c *contract.Contract) []contract.SampleFile {
	if c == nil {
		return nil
	}
	files, _, _ := set.Samples(c) // trouble with them is reported when they are read
	return files
}

// SamplesEdited reports whether the change touches a contract's samples or assertions. Old is the base's, or nil.
func (v *Inventory) SamplesEdited(c, old *contract.Contract) bool {
	return old == nil || !slices.EqualFunc(c.Settings.Assertions, old.Settings.Assertions, sameExpression) ||
		!slices.EqualFunc(c.Settings.Samples, old.Settings.Samples, func(a, b config.Samples) bool { return slices.Equal(a.Files, b.Files) }) ||
		!slices.EqualFunc(samplesIn(v.Set, c), samplesIn(v.Base, old), func(a, b contract.SampleFile) bool {
			return a.Path == b.Path && a.Refused == b.Refused && a.Writer == b.Writer && !v.Set.Differs(v.Base, a.Path)
		})
}
