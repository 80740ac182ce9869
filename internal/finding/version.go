package finding

import "fmt"

// Source says where an earlier version was read from.
type Source string

// The sources of versions.
const (
	FromGit      Source = "git"
	FromRegistry Source = "registry"
	FromFile     Source = "file"
)

// Version identifies one earlier version of a contract.
type Version struct {
	Source  Source `json:"source"`
	Version int    `json:"version,omitempty"`
	ID      int    `json:"id,omitempty"`
	// Deleted marks a soft-deleted registry version.
	Deleted bool   `json:"deleted,omitempty"`
	Commit  string `json:"commit,omitempty"`
	File    string `json:"file,omitempty"`
}

// String names the version in a sentence.
func (v Version) String() string {
	switch {
	case v.Source == FromGit:
		return "commit " + ShortCommit(v.Commit)
	case v.Source == FromFile:
		return v.File
	case v.Deleted:
		return fmt.Sprintf("soft-deleted version %d", v.Version)
	}
	return fmt.Sprintf("version %d", v.Version)
}

// ShortCommit abbreviates a commit hash for people.
func ShortCommit(hash string) string {
	return hash[:min(len(hash), 7)]
}
