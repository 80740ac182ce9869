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
	"github.com/schemagate/schemagate/internal/registry"
)

// VerifyEvidence holds a statement against git and, unless the client is nil, a registry.
func VerifyEvidence(ctx context.Context, statement *evidence.Statement, repository *git.Repository, client *registry.Client) *check.Result {
	release := statement.Predicate
	result := newResult(client)
	result.Verification = &check.Verification{File: release.Path, Kind: "evidence", Commit: release.Commit, Outcome: release.Outcome}
	sameArtifact := func(a, b evidence.Artifact) bool { return a.Name == b.Name && maps.Equal(a.Digest, b.Digest) }
	if !slices.EqualFunc(statement.Subject, release.Artifacts(), sameArtifact) {
		countPassed(result, mismatch("", "the statement's subjects are not the files and digests that its predicate lists"))
	}
	if commit, err := repository.Resolve(release.Commit); err != nil {
		countPassed(result, err)
	} else {
		result.Verification.Files = countPassed(result, verifyFiles(repository, commit, release)...)
	}
	if client == nil {
		return result
	}
	var claims []claim
	var subjects []string
	for i := range release.Contracts {
		claims, subjects = append(claims, claim{&release.Contracts[i], release}), append(subjects, release.Contracts[i].Qualified())
	}
	if countPassed(result, client.Prefetch(ctx, subjects)) == 0 {
		return result
	}
	e := newExaminer(ctx, client, repository)
	result.Verification.Versions = countPassed(result, inquire(claims, func(c claim) error {
		if err := e.holds(c); err != nil {
			return err
		}
		return resolves(ctx, client, c.Qualified(), c.Version)
	})...)
	return result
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

// sameText overlooks bytes that are not UTF-8, which an old commit may have and JSON cannot.
func sameText(a, b string) bool { return slices.Equal([]rune(a), []rune(b)) }
