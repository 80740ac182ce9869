package git

import (
	"net/url"
	"strings"
)

// Branch returns the branch that is checked out, or on a detached HEAD the one that
// the CI system is building. In a build of a tag it returns the tag. Both may be
// empty, as they are for a pull request, whose author chose its branch's name.
func (r *Repository) Branch() (branch, tag string, err error) {
	job, _ := r.build() // only GitHub's event file can fail, and the names come from variables
	name, err := r.symbolic("HEAD")
	if name == "" && !job.isProposal() {
		name = job.branch
	}
	return strings.TrimPrefix(name, branchPrefix), job.tag, err
}

// DefaultBranch returns the name of the default branch. With no remote and no
// main or master, it is the current branch. It is "" if the clone cannot tell.
func (r *Repository) DefaultBranch() (string, error) {
	job, _ := r.build()
	trunk, err := r.trunk(job)
	if trunk.value != "" || err != nil || len(r.config.remotes("url")) > 0 {
		return trunk.value, err
	}
	branch, _, err := r.Branch()
	return branch, err
}

// trunk finds the default branch's name, which is empty if nothing tells it.
func (r *Repository) trunk(job build) (variable, error) {
	if job.defaultBranch.value != "" {
		return job.defaultBranch, nil
	}
	prefix := remotePrefix + r.remote() + "/"
	target, err := r.symbolic(prefix + "HEAD")
	if err != nil {
		return variable{}, err
	}
	// The remote's HEAD is left dangling when its default branch is renamed.
	const usual = "default branch name"
	for _, candidate := range []variable{{r.remote() + "/HEAD", strings.TrimPrefix(target, prefix)}, {usual, "main"}, {usual, "master"}} {
		if base, err := r.branchBase(candidate); base.Tip != "" || err != nil {
			return candidate, err
		}
	}
	if job.branch == "main" || job.branch == "master" {
		return variable{usual, job.branch}, nil
	}
	return variable{}, nil
}

// RemoteURL returns the address of origin, or else of the first remote, without credentials. It may be empty.
func (r *Repository) RemoteURL() string {
	return withoutCredentials(r.config["remote."+r.remote()+".url"])
}

// RunURL returns the address of the CI job that is running, or "".
func (r *Repository) RunURL() string {
	job, _ := r.build()
	address, err := url.Parse(job.runURL)
	if err != nil {
		return ""
	}
	address.User = nil
	return address.String()
}

// withoutCredentials does not parse the address, since a password may hold any character.
func withoutCredentials(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		if user, host, ok := strings.Cut(address, "@"); ok && user != "git" && strings.Contains(host, ":") {
			return host
		}
		return address
	}
	if scheme != "file" {
		rest = rest[strings.LastIndexByte(rest, '@')+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}
