package evidence

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/schema"
)

const (
	statementType   = "https://in-toto.io/Statement/v1"
	predicateFamily = "https://github.com/schemagate/schemagate/evidence/"
	predicateType   = predicateFamily + "v1"
)

// ErrNotEvidence marks JSON that is something else, such as a signature.
var ErrNotEvidence = errors.New("not release evidence")

// Statement is the in-toto envelope of a Release.
type Statement struct {
	Type          string     `json:"_type"`
	Subject       []Artifact `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     *Release   `json:"predicate"`
}

// Artifact is what in-toto calls a subject.
type Artifact struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// Artifacts lists the released files. in-toto wants at least one, so the commit stands in for none.
func (r *Release) Artifacts() []Artifact {
	digests := map[string]string{}
	for _, contract := range r.Contracts {
		for _, file := range contract.Files() {
			digests[file.Path] = file.SHA256
		}
	}
	if len(digests) == 0 {
		return []Artifact{{Name: cmp.Or(r.Repository, "commit"), Digest: map[string]string{"gitCommit": r.Commit}}}
	}
	var artifacts []Artifact
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		artifacts = append(artifacts, Artifact{Name: name, Digest: map[string]string{"sha256": digests[name]}})
	}
	return artifacts
}

// Encode returns the statement that holds the release.
func (r Release) Encode() ([]byte, error) {
	r.Version, r.Contracts = Version, append([]Contract{}, r.Contracts...)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(Statement{Type: statementType, Subject: r.Artifacts(), PredicateType: predicateType, Predicate: &r})
	return out.Bytes(), err
}

// Read opens a file of evidence.
func Read(path string) (*Statement, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Read for a file's content.
func Parse(path string, data []byte) (*Statement, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var statement Statement
	err := json.Unmarshal(data, &statement)
	syntax, damaged := errors.AsType[*json.SyntaxError](err)
	switch {
	case damaged:
		return nil, fmt.Errorf("%s:%d: not valid JSON: %w", path, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	case statement.Type != statementType || !strings.HasPrefix(statement.PredicateType, predicateFamily):
		return nil, fmt.Errorf("%s is %w", path, ErrNotEvidence)
	case statement.PredicateType != predicateType || statement.Predicate != nil && statement.Predicate.Version > Version:
		return nil, fmt.Errorf("%s is evidence of a later format; upgrade schemagate to read it", path)
	case err == nil:
		err = statement.Predicate.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged evidence: %w", path, err)
	}
	statement.Predicate.Path = path
	return &statement, nil
}

// validate requires what verifying and tracing rest on, so that a gap cannot pass as agreement.
func (r *Release) validate() error {
	if r == nil || r.Version < 1 || !isHash(r.Commit) || r.Registry.URL == "" || r.Outcome == "" || r.Contracts == nil {
		return errors.New("it lacks its version, outcome, commit, registry or contracts")
	}
	for i, c := range r.Contracts {
		knownType := slices.Contains([]schema.Type{schema.Avro, schema.Protobuf, schema.JSON}, c.Type)
		incomplete := func(file File) bool {
			return !fs.ValidPath(file.Path) || file.SHA256 == "" || file.LastChanged != nil && !isHash(file.LastChanged.Hash)
		}
		if c.Subject == "" || c.Context == "" || c.Version < 1 || !knownType || slices.ContainsFunc(c.Files(), incomplete) {
			return fmt.Errorf("contract %d lacks its subject, context, version, type, file or digest", i+1)
		}
	}
	return nil
}

func isHash(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

// ReadDir reads the evidence in and below a folder, oldest first. Other JSON is
// passed over; a file that cannot be read is an error, since it may be evidence.
func ReadDir(dir string) ([]*Release, error) {
	paths, err := filesIn(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the evidence in %s: %w", dir, err)
	}
	releases, err := parallel.Map(paths, func(path string) (*Release, error) {
		statement, err := Read(path)
		if errors.Is(err, ErrNotEvidence) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return statement.Predicate, nil
	})
	releases = slices.DeleteFunc(releases, func(r *Release) bool { return r == nil })
	slices.SortStableFunc(releases, func(a, b *Release) int { return a.Time.Compare(b.Time) })
	return releases, err
}

// filesIn lists the JSON files below a folder. A file stands for itself.
func filesIn(dir string) (paths []string, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return []string{dir}, errors.Unwrap(err)
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.EqualFold(filepath.Ext(name), ".json"):
			paths = append(paths, filepath.Join(dir, name))
		}
		return nil
	})
	return paths, err
}
