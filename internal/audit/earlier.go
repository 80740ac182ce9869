package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/registry"
)

// mostContradictions is how many are named. After a wipe, every subject has one.
const mostContradictions = 5

// Contradictions reports where a registry denies the evidence of earlier releases to it.
//
// It tests each subject's newest recorded version, which a listing of the latest
// versions has answered already, and each context's highest ID, which is the first
// that a restore from an old backup loses and hands out again.
func Contradictions(ctx context.Context, client *registry.Client, repository *git.Repository, earlier []*evidence.Release, subjects []string) error {
	claims := decisiveClaims(client, earlier, subjects)
	var errs []error
	denied := 0
	for i, err := range inquire(claims, newExaminer(ctx, client, repository).holds) {
		failure, ok := errors.AsType[*check.Failure](err)
		if !ok {
			errs = append(errs, err)
		} else if denied++; denied <= mostContradictions {
			errs = append(errs, mismatch(failure.Subject, "%s contradicts earlier evidence (%s): %s", failure.Subject, claims[i].release.Path, failure.Message))
		}
	}
	if denied > 0 {
		errs = append(errs, &check.Failure{
			Class:   check.StateFailure,
			Message: fmt.Sprintf("the registry contradicts %d of the %d recorded versions that were tested, so a release could give an old ID to another schema", denied, len(claims)),
			Hint:    "restore the registry with its IDs; if the old data is gone for good, move the old evidence out of the folder",
		})
	}
	return errors.Join(errs...)
}

func decisiveClaims(client *registry.Client, earlier []*evidence.Release, subjects []string) []claim {
	current, contexts := map[string]bool{}, map[string]bool{}
	for _, subject := range subjects {
		c := evidence.Contract{Subject: subject, Context: client.Context(subject)}
		current[c.Qualified()], contexts[c.Context] = true, true
	}
	newest, highest := map[string]claim{}, map[string]claim{}
	for _, release := range earlier {
		for i := range release.Contracts {
			c := claim{&release.Contracts[i], release}
			if known := newest[c.Qualified()]; current[c.Qualified()] && (known.Contract == nil || c.Version >= known.Version) {
				newest[c.Qualified()] = c
			}
			if known := highest[c.Context]; contexts[c.Context] && (known.Contract == nil || c.ID >= known.ID) {
				highest[c.Context] = c
			}
		}
	}
	claims := slices.AppendSeq(slices.Collect(maps.Values(newest)), maps.Values(highest))
	order := func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.Qualified(), b.Qualified()), a.Version-b.Version, a.ID-b.ID)
	}
	slices.SortStableFunc(claims, order)
	return slices.CompactFunc(claims, func(a, b claim) bool { return order(a, b) == 0 })
}
