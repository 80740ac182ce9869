package audit

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/history"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/schema"
)

// VerifyEvidence holds a statement against git and, unless the client is nil, a registry.
func VerifyEvidence(ctx context.Context, statement *evidence.Statement, repository *git.Repository, client *registry.Client) *check.Result {
	release := statement.Predicate
	result := newResult(client)
	result.Verification = &check.Verification{File: release.Path, Kind: "evidence", Commit: release.Commit, Outcome: release.Outcome}
	sameArtifact := func(a, b evidence.Artifact) bool { return a.Name == b.Name && maps.Equal(a.Digest, b.Digest) }
	if !slices.EqualFunc(statement.Subject, release.Artifacts(), sameArtifact) {
		count(result, mismatch("", "the statement's subjects are not the files and digests that its predicate lists"))
	}
	if commit, err := repository.Resolve(release.Commit); err != nil {
		count(result, err)
	} else {
		result.Verification.Files = count(result, verifyFiles(repository, commit, release)...)
	}
	if client == nil {
		return result
	}
	var claims []claim
	var subjects []string
	for i := range release.Contracts {
		claims, subjects = append(claims, claim{&release.Contracts[i], release}), append(subjects, release.Contracts[i].Qualified())
	}
	if count(result, client.Prefetch(ctx, subjects)) == 0 {
		return result
	}
	e := newExaminer(ctx, client, repository)
	result.Verification.Versions = count(result, inquire(claims, func(c claim) error {
		if err := e.holds(c); err != nil {
			return err
		}
		return resolves(ctx, client, c.Qualified(), c.Version)
	})...)
	return result
}

func newResult(client *registry.Client) *check.Result {
	result := &check.Result{FormatVersion: check.FormatVersion}
	if client != nil {
		result.Registry = &check.Registry{URL: client.URL()}
	}
	return result
}

// count adds the errors to the result, an outage only once, and returns how many were nil.
func count(result *check.Result, errs ...error) (passed int) {
	known := map[check.Failure]bool{}
	for _, failure := range result.Errors {
		known[failure] = true
	}
	for _, err := range errs {
		if err == nil {
			passed++
		}
		for _, failure := range check.Failures("", err) {
			if !known[failure] {
				known[failure], result.Errors = true, append(result.Errors, failure)
			}
		}
	}
	return passed
}

// verifyFiles gives one result for each file, however many contracts list it alike.
func verifyFiles(repository *git.Repository, commit string, release *evidence.Release) []error {
	type listing struct {
		path, digest string
		changed      evidence.Commit
	}
	tree, err := repository.Tree(commit)
	if err != nil {
		return []error{err}
	}
	var errs []error
	seen := map[listing]bool{}
	for _, contract := range release.Contracts {
		for _, file := range contract.Files() {
			key := listing{path: file.Path, digest: file.SHA256}
			if file.LastChanged != nil {
				key.changed = *file.LastChanged
				key.changed.Time = key.changed.Time.UTC() // equal zones need not be equal keys
			}
			if seen[key] {
				continue
			}
			seen[key] = true
			err := verifyDigest(tree, commit, file)
			if err == nil && file.LastChanged != nil {
				err = verifyAuthor(repository, file)
			}
			errs = append(errs, err)
		}
	}
	return errs
}

func verifyDigest(tree git.Tree, commit string, file evidence.File) error {
	data, err := tree.ReadFile(file.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return mismatch("", "commit %.7s has no file %s", commit, file.Path)
	case err == nil && evidence.Digest(data) != file.SHA256:
		return mismatch("", "%s has the SHA-256 %s at commit %.7s, not %s", file.Path, evidence.Digest(data), commit, file.SHA256)
	}
	return err
}

func verifyAuthor(repository *git.Repository, file evidence.File) error {
	hash, err := repository.Resolve(file.LastChanged.Hash)
	if err != nil {
		return err
	}
	commit, err := repository.Commit(hash)
	if err != nil {
		return err
	}
	if !sameText(commit.Email, file.LastChanged.Email) || !sameText(commit.Author, file.LastChanged.Author) {
		return mismatch("", "commit %.7s, which last changed %s, is by %s, not %s", hash, file.Path, commit.Author, file.LastChanged.Author)
	}
	tree, err := repository.Tree(hash)
	if err != nil {
		return err
	}
	return verifyDigest(tree, hash, file)
}

// resolves asks for a version's ID as a consumer does, and requires the version's own text.
func resolves(ctx context.Context, client *registry.Client, subject string, number int) error {
	stored, err := client.Version(ctx, subject, number)
	if err != nil {
		return err
	}
	content, err := client.SchemaByID(ctx, client.Context(subject), stored.ID)
	switch {
	case registry.ClassOf(err) == registry.NotFound:
		return mismatch(stored.Subject, "version %d has ID %d, but the registry has no schema under that ID", number, stored.ID)
	case err == nil && content.Text != stored.Text:
		return mismatch(stored.Subject, "version %d has ID %d, but the registry gives another schema for that ID", number, stored.ID)
	}
	return err
}

// VerifySnapshot proves that every ID of a snapshot means the same schema in a registry.
func VerifySnapshot(ctx context.Context, file string, snapshot *registry.Snapshot, client *registry.Client) *check.Result {
	result := newResult(client)
	result.Verification = &check.Verification{File: file, Kind: "snapshot"}
	if count(result, client.Prefetch(ctx, snapshot.Covered())) == 0 {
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
	result.Verification.Versions = count(result, inquire(snapshot.All(), func(version registry.Version) error {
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

// sameText overlooks bytes that are not UTF-8, which an old commit may have and JSON cannot.
func sameText(a, b string) bool { return slices.Equal([]rune(a), []rune(b)) }
