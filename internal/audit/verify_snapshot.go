package audit

import (
	"context"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// VerifySnapshot proves that every ID of a snapshot means the same schema in a registry.
func VerifySnapshot(ctx context.Context, file string, snapshot *registry.Snapshot, client *registry.Client) *check.Result {
	result := newResult(client)
	result.Verification = &check.Verification{File: file, Kind: "snapshot"}
	if countPassed(result, client.Prefetch(ctx, snapshot.Covered())) == 0 {
		return result
	}
	// This only loads in bulk; a failure is met again when the version is asked for.
	inquire(snapshot.Covered(), func(subject string) error {
		if versions, _ := snapshot.Versions(ctx, subject); len(versions) > 2 {
			_, _ = client.Versions(ctx, subject)
		}
		return nil
	})
	e := newExaminer(ctx, client, nil)
	then := &history.Registry{Source: snapshot, Library: e.catalog.Library}
	result.Verification.Versions = countPassed(result, inquire(snapshot.All(), func(version registry.Version) error {
		recorded := evidence.Contract{
			Subject: version.Subject, Context: client.Context(version.Subject), Version: version.Version, ID: version.ID, GUID: version.GUID,
			Type: version.Type, References: version.References, StoredSHA256: evidence.Digest([]byte(version.Text)),
		}
		err := e.matches(&recorded, "the snapshot has", func(options schema.LinkOptions) (schema.Schema, error) {
			linked, err := then.Link(ctx, &version, options)
			return linked.Schema, err
		})
		if err != nil {
			return err
		}
		return resolves(ctx, client, version.Subject, version.Version)
	})...)
	return result
}
