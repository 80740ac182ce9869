package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/jsonfile"
	"github.com/schemagate/schemagate/internal/schema"
)

const (
	snapshotKind = "schemagate-snapshot"
	// snapshotFormat is the version of the file format that Encode writes.
	snapshotFormat = 1
)

type snapshotHeader struct {
	Kind   string `json:"kind"`
	Format int    `json:"format_version"`
}

type snapshotFile struct {
	snapshotHeader
	URL      string   `json:"url"`
	Identity Identity `json:"identity"`
	// Contexts holds what a new subject would meet in each context that was listed in
	// full. A snapshot of named subjects has none.
	Contexts map[string]subjectRecord `json:"complete_contexts,omitempty"`
	// Omitted names the subjects of those contexts that exist and were not read.
	Omitted  []string                 `json:"omitted_subjects,omitempty"`
	Subjects map[string]subjectRecord `json:"subjects"`
}

type subjectRecord struct {
	Settings Settings `json:"settings"`
	Mode     string   `json:"mode"`
	// Versions are the subject's own, never those of its alias's target.
	Versions []Version `json:"versions,omitempty"`
}

// Encode returns the snapshot's file. The same registry state gives the same bytes.
func (s *Snapshot) Encode() ([]byte, error) { return jsonfile.Encode(s.file) }

// IsSnapshot reports whether a file says that it is a snapshot, whatever its format version.
func IsSnapshot(data []byte) bool {
	var header snapshotHeader
	return json.Unmarshal(data, &header) == nil && header.Kind == snapshotKind
}

// DecodeSnapshot takes what Encode wrote and jsonfile.Read gave. The name is for messages; errors have class Config.
func DecodeSnapshot(name string, data []byte) (*Snapshot, error) {
	const retake = "take it again with `schemagate pull`"
	var header snapshotHeader
	err := json.NewDecoder(bytes.NewReader(data)).Decode(&header)
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, configError(retake, "%s is cut off: the snapshot ends too soon", name)
	case isSyntax:
		return nil, configError(retake, "%s:%d: the snapshot is not JSON: %v", name, jsonfile.Line(data, syntax.Offset), err)
	case err != nil || header.Kind != snapshotKind || header.Format < 1:
		return nil, configError(retake, "%s is not a registry snapshot", name)
	case header.Format > snapshotFormat:
		return nil, configError("upgrade schemagate", "%s has snapshot format %d, newer than format %d, which this schemagate reads",
			name, header.Format, snapshotFormat)
	}
	s := &Snapshot{}
	if err := s.decode(data); err != nil {
		return nil, configError(retake, "%s is a damaged snapshot: %s", name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return s, nil
}

func (s *Snapshot) decode(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s.file); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows its end")
	}
	endpoints, err := parseEndpoints(s.file.URL, "its url")
	if err != nil {
		return err
	}
	if s.home = endpoints[0].home; s.file.Subjects == nil {
		return errors.New("it has no subjects member")
	}
	for _, records := range []map[string]subjectRecord{s.file.Contexts, s.file.Subjects} {
		for _, name := range slices.Sorted(maps.Keys(records)) {
			if err := records[name].validate(name); err != nil {
				return fmt.Errorf("%q %w", name, err)
			}
		}
	}
	return nil
}

func (r subjectRecord) validate(name string) error {
	if level, _ := schema.ParseLevel(string(r.Settings.Level)); level == "" || level != r.Settings.Level || r.Mode == "" {
		return errors.New("lacks a valid level or mode")
	}
	previous := 0
	for _, v := range r.Versions {
		if kind, _ := schema.ParseType(string(v.Type)); kind == "" || kind != v.Type || v.Text == "" || v.Subject != name {
			return fmt.Errorf("lacks the subject, type or text of version %d", v.Version)
		}
		if v.Version <= previous {
			return fmt.Errorf("has version %d out of order", v.Version)
		}
		previous = v.Version
	}
	return nil
}
