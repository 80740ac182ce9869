package git

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
)

// config holds settings under the names that `git config --list` prints.
type config map[string]string

func (r *Repository) readConfig() (config, error) {
	settings := config{}
	for _, file := range []string{filepath.Join(r.commonDir, "config"), filepath.Join(r.gitDir, "config.worktree")} {
		err := settings.load(file)
		if err == nil {
			continue
		}
		if !r.hasProgram() {
			return nil, &Error{Message: fmt.Sprintf("cannot read %s: %v", file, err)}
		}
		out, err := r.run("config", "--list", "-z", "--file", file)
		if err != nil {
			return nil, err
		}
		for _, line := range splitZero(out) {
			key, value, _ := strings.Cut(line, "\n")
			settings[key] = value
		}
	}
	return settings, nil
}

func (c config) load(file string) error {
	data, err := os.ReadFile(file)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	parsed := gitconfig.New()
	if err := gitconfig.NewDecoder(bytes.NewReader(data)).Decode(parsed); err != nil {
		return err
	}
	add := func(prefix string, options gitconfig.Options) {
		for _, option := range options {
			c[prefix+"."+strings.ToLower(option.Key)] = option.Value
		}
	}
	for _, section := range parsed.Sections {
		name := strings.ToLower(section.Name)
		add(name, section.Options)
		for _, subsection := range section.Subsections {
			add(name+"."+subsection.Name, subsection.Options)
		}
	}
	return nil
}

func (c config) flag(key string, unset bool) bool {
	value, ok := c[key]
	if !ok {
		return unset
	}
	return !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
}

// ordinary reports whether objects and references are stored as go-git expects.
func (c config) ordinary() bool {
	for key, value := range c {
		switch name, isExtension := strings.CutPrefix(key, "extensions."); {
		case !isExtension, name == "objectformat" && value == "sha1", name == "refstorage" && value == "files":
		case !slices.Contains([]string{"worktreeconfig", "partialclone", "relativeworktrees", "preciousobjects", "noop"}, name):
			return false
		}
	}
	return true
}

// hashSize returns the length of an object ID in bytes.
func (c config) hashSize() int {
	if c["extensions.objectformat"] == "sha256" {
		return 32
	}
	return 20
}

// remotes lists the remotes that have a setting, origin first.
func (c config) remotes(setting string) []string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(c)) {
		rest, isRemote := strings.CutPrefix(key, "remote.")
		if name, ok := strings.CutSuffix(rest, "."+setting); ok && isRemote {
			names = append(names, name)
		}
	}
	if i := slices.Index(names, "origin"); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names
}

// remote names the remote that the repository was most likely cloned from.
func (r *Repository) remote() string {
	if names := r.config.remotes("url"); len(names) > 0 {
		return names[0]
	}
	return "origin"
}
