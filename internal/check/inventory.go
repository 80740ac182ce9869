package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/config"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/memo"
	"github.com/schemagate/schemagate/internal/suggest"
)

// inventory is what a run remembers about consumers. The zero value is ready for use.
type inventory struct {
	bySubject  memo.Map[*config.Config, map[string][]*config.Consumer]
	readers    memo.Map[readerKey, *reader]
	oldConfigs memo.Map[string, *config.Config]
	refs       memo.Map[string, string]
	atCommit   setsByCommit
}

// consumersIn lists the consumers that a config declares for a subject.
func (g *Gate) consumersIn(cfg *config.Config, name string) []*config.Consumer {
	if len(cfg.Consumers) == 0 {
		return nil
	}
	index, _ := g.inventory.bySubject.Get(cfg, func() (map[string][]*config.Consumer, error) {
		index := map[string][]*config.Consumer{}
		for i, consumer := range cfg.Consumers {
			for _, subject := range consumer.Subjects {
				index[subject] = append(index[subject], &cfg.Consumers[i])
			}
		}
		return index, nil
	})
	return index[name]
}

// consumerAtBase returns the base's entry for the same consumer and subject, or nil.
func (g *Gate) consumerAtBase(consumer *config.Consumer, name string) *config.Consumer {
	if g.base == nil || g.base.configFault != nil {
		return nil
	}
	olds := g.consumersIn(g.base.set.Config, name)
	if i := slices.IndexFunc(olds, func(old *config.Consumer) bool { return old.Name == consumer.Name }); i >= 0 {
		return olds[i]
	}
	return nil
}

// strandedConsumers reports the consumers of subjects that no contract serves.
func (g *Gate) strandedConsumers() []finding.Finding {
	if len(g.Set.Config.Consumers) == 0 || slices.ContainsFunc(g.Items, func(item *Item) bool { return item.Unnamed && item.old == nil }) {
		return nil // a file that is too broken to name its subject may be the one meant
	}
	served, servedAtBase := map[string]bool{}, map[string]bool{}
	for _, item := range g.Items {
		served[item.Name] = true
	}
	if g.base != nil {
		for _, old := range g.base.set.Contracts {
			servedAtBase[old.Name] = true
		}
	}
	var findings []finding.Finding
	for i := range g.Set.Config.Consumers {
		consumer := &g.Set.Config.Consumers[i]
		for _, name := range consumer.Subjects {
			switch {
			case served[name]:
			case servedAtBase[name]:
				f := subjectStillRead.At(consumer.Place, name, "%s has no contract any more, but %s still reads it", name, describeConsumer(consumer))
				findings = append(findings, about(consumer, f))
			default:
				findings = append(findings, g.unknownSubject(consumer, name, served)...)
			}
		}
	}
	return findings
}

func (g *Gate) unknownSubject(consumer *config.Consumer, name string, served map[string]bool) []finding.Finding {
	message := fmt.Sprintf("consumer %q reads %q, which is the subject of no contract%s",
		consumer.Name, name, suggest.DidYouMean(name, slices.Sorted(maps.Keys(served))))
	if g.options.All || g.consumerAtBase(consumer, name) == nil {
		g.fail("", &config.Error{Place: consumer.Place, Message: message})
		return nil
	}
	return []finding.Finding{notChecked.At(consumer.Place, consumer.Name+" "+name, "%s", message)}
}

// describeConsumer names a consumer and its owner in a sentence.
func describeConsumer(consumer *config.Consumer) string {
	if consumer.Owner == "" {
		return "consumer " + consumer.Name
	}
	return fmt.Sprintf("consumer %s (owner: %s)", consumer.Name, consumer.Owner)
}

// about ties a finding to a consumer.
func about(consumer *config.Consumer, f finding.Finding) finding.Finding {
	f.Consumer = &finding.Consumer{Name: consumer.Name, Owner: consumer.Owner}
	return f
}

func configError(place finding.Place, format string, args ...any) error {
	return &config.Error{Place: place, Message: fmt.Sprintf(format, args...)}
}

// declarationFiles lists the files besides its schemas whose edit concerns a contract.
func (g *Gate) declarationFiles(item *Item) []string {
	var files []string
	current, old := g.sampleFiles(item)
	for _, file := range slices.Concat(current, old) {
		files = append(files, file.Path)
	}
	for _, consumer := range g.consumersIn(g.Set.Config, item.Name) {
		files = append(files, consumer.Place.File)
		if consumer.Reader.File != "" {
			files = append(files, consumer.Reader.File)
		}
	}
	return files
}
