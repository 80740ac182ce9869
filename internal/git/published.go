package git

import (
	"maps"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// SharedBranches returns the tips of the branches that match a glob, as everyone
// else sees them: the main remote's. Local branches count only in a repository
// that has fetched nothing, since anyone can move or invent one.
func (r *Repository) SharedBranches(globs []string) (map[string]string, error) {
	references, err := r.references()
	if err != nil {
		return nil, err
	}
	prefix := remotePrefix + r.remote() + "/"
	if !slices.ContainsFunc(slices.Collect(maps.Keys(references)), func(ref string) bool { return strings.HasPrefix(ref, prefix) }) {
		prefix = branchPrefix
	}
	tips := map[string]string{}
	for ref, tip := range references {
		if name, ok := strings.CutPrefix(ref, prefix); ok && name != "HEAD" && MatchesBranch(globs, name) {
			tips[name] = tip
		}
	}
	return tips, nil
}

// MatchesBranch reports whether one of the globs names the branch.
func MatchesBranch(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// BuiltBranch returns the branch that the CI system says it is building, which is none for a pull request.
func (r *Repository) BuiltBranch() string {
	if job, _ := r.build(); !job.isProposal() {
		return job.branch
	}
	return ""
}

// FetchHint returns the command that brings a branch, or all of them for "*".
func (r *Repository) FetchHint(branch string) string { return r.fetchCommand(branch) }
