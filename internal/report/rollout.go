package report

import (
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/trial"
)

// rollout is one deployment order, with the changed subjects that it holds for.
type rollout struct {
	words    string
	subjects []string
}

// rolloutsOf lists the orders in use, the most demanding first.
func rolloutsOf(result *check.Result) []rollout {
	var rollouts []rollout
	for _, order := range []trial.Rollout{trial.NoSafeOrder, trial.ProducersFirst, trial.ConsumersFirst, trial.AnyOrder} {
		r := rollout{words: rolloutWords(order)}
		for _, subject := range result.Subjects {
			// The order concerns the latest version, and beside a break of an older one "any" would read as leave to go on.
			reassuresFalsely := order == trial.AnyOrder && slices.ContainsFunc(subject.Findings, result.Fails)
			if subject.Rollout == order && subject.Change != check.Unchanged && !reassuresFalsely {
				r.subjects = append(r.subjects, subject.Subject)
			}
		}
		if r.subjects != nil {
			rollouts = append(rollouts, r)
		}
	}
	return rollouts
}

func rolloutWords(order trial.Rollout) string {
	switch order {
	case trial.AnyOrder:
		return "deploy producers and consumers in any order"
	case trial.ConsumersFirst:
		return "deploy consumers first, then producers"
	case trial.ProducersFirst:
		return "deploy producers first, then consumers once they have read the old messages"
	case trial.NoSafeOrder:
		return "no order of deployment is safe"
	}
	return ""
}
