package git

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
)

// variable is a value with the name of where it came from.
type variable struct{ name, value string }

// build is what a CI system says about the running job. It is zero outside CI.
type build struct {
	// target is the branch that a pull request or merge queue merges into.
	target variable
	// targetTip is the commit of target that this job merged with.
	targetTip variable
	// forkPoint is a commit of target, for a clone that lacks the branch or has an outdated one.
	forkPoint variable
	// before is where the branch was until this push.
	before variable
	forced bool

	branch, tag   string
	defaultBranch variable
	runURL        string
}

// isProposal reports whether this is a pull request or a merge queue.
func (b build) isProposal() bool {
	return cmp.Or(b.target.value, b.targetTip.value, b.forkPoint.value) != ""
}

type environment func(string) string

// first returns the first of the variables that is set.
func (env environment) first(names ...string) variable {
	for _, name := range names {
		if value := env(name); value != "" {
			return variable{name, value}
		}
	}
	return variable{}
}

func (env environment) hasAny(names ...string) bool { return env.first(names...).value != "" }

// fill puts variables into a pattern, and returns "" if one is unset.
func (env environment) fill(pattern string) string {
	complete := true
	filled := os.Expand(pattern, func(name string) string {
		complete = complete && env(name) != ""
		return strings.TrimSuffix(env(name), "/")
	})
	if !complete {
		return ""
	}
	return filled
}

func detectBuild(env environment, remote string) (b build, err error) {
	switch {
	case env.hasAny("GITHUB_ACTIONS", "GITHUB_BASE_REF", "GITHUB_EVENT_NAME", "GITHUB_REF"):
		b, err = gitHub(env)
	case env.hasAny("GITLAB_CI", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_MERGE_REQUEST_DIFF_BASE_SHA", "CI_COMMIT_BEFORE_SHA"):
		b = gitLab(env)
	case env.hasAny("BITBUCKET_BUILD_NUMBER", "BITBUCKET_PR_DESTINATION_BRANCH", "BITBUCKET_BRANCH", "BITBUCKET_TAG"):
		b = bitbucket(env)
	case env.hasAny("TF_BUILD", "SYSTEM_PULLREQUEST_TARGETBRANCH", "BUILD_SOURCEBRANCH"):
		b = azure(env)
	case env.hasAny("JENKINS_URL", "JENKINS_HOME", "CHANGE_TARGET", "GIT_PREVIOUS_SUCCESSFUL_COMMIT"):
		b = jenkins(env, remote)
	}
	b.target.value = strings.TrimPrefix(b.target.value, branchPrefix)
	// Any CI system can build GitHub's merge queue, whose branch names hold the base.
	if strings.HasPrefix(b.branch, "gh-readonly-queue/") && b.targetTip.value == "" {
		if match := regexp.MustCompile(`^[^/]+/(.+)/pr-\d+-([0-9a-f]{40,})$`).FindStringSubmatch(b.branch); match != nil {
			const name = "the merge queue's branch name"
			b.target, b.targetTip = variable{name, match[1]}, variable{name, match[2]}
		}
	}
	return b, err
}

func (b *build) setRef(ref string) {
	if name, ok := strings.CutPrefix(ref, branchPrefix); ok {
		b.branch = name
	} else if name, ok := strings.CutPrefix(ref, tagPrefix); ok {
		b.tag = name
	}
}

type gitHubEvent struct {
	Before     string `json:"before"`
	Forced     bool   `json:"forced"`
	MergeGroup struct {
		BaseSHA string `json:"base_sha"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
	PullRequest struct {
		Base struct {
			Ref string `json:"ref"`
		} `json:"base"`
	} `json:"pull_request"`
	Repository struct {
		DefaultBranch string `json:"default_branch"`
	} `json:"repository"`
}

func gitHub(env environment) (build, error) {
	b := build{
		target: env.first("GITHUB_BASE_REF"),
		runURL: env.fill("${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}/actions/runs/${GITHUB_RUN_ID}"),
	}
	b.setRef(env("GITHUB_REF"))
	file := env("GITHUB_EVENT_PATH")
	if file == "" {
		return b, nil
	}
	var event gitHubEvent
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	if err != nil && b.target.value == "" {
		return b, &Error{
			Message: fmt.Sprintf("cannot read the event in GITHUB_EVENT_PATH, which names the base: %v", err),
			Hint:    "make that file readable here, or name the base with --against",
		}
	}
	b.defaultBranch = variable{"repository.default_branch in GITHUB_EVENT_PATH", event.Repository.DefaultBranch}
	b.targetTip = variable{"merge_group.base_sha in GITHUB_EVENT_PATH", event.MergeGroup.BaseSHA}
	if b.target.value == "" {
		b.target = variable{"GITHUB_EVENT_PATH", cmp.Or(event.MergeGroup.BaseRef, event.PullRequest.Base.Ref)}
	}
	b.before, b.forced = variable{"before in GITHUB_EVENT_PATH", event.Before}, event.Forced
	return b, nil
}

func gitLab(env environment) build {
	return build{
		target:        env.first("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
		targetTip:     env.first("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"),
		forkPoint:     env.first("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
		before:        env.first("CI_COMMIT_BEFORE_SHA"),
		branch:        env("CI_COMMIT_BRANCH"),
		tag:           env("CI_COMMIT_TAG"),
		defaultBranch: env.first("CI_DEFAULT_BRANCH"),
		runURL:        env.first("CI_JOB_URL", "CI_PIPELINE_URL").value,
	}
}

func bitbucket(env environment) build {
	return build{
		target:    env.first("BITBUCKET_PR_DESTINATION_BRANCH"),
		forkPoint: env.first("BITBUCKET_PR_DESTINATION_COMMIT"),
		branch:    env("BITBUCKET_BRANCH"),
		tag:       env("BITBUCKET_TAG"),
		runURL:    env.fill("https://bitbucket.org/${BITBUCKET_REPO_FULL_NAME}/pipelines/results/${BITBUCKET_BUILD_NUMBER}"),
	}
}

func azure(env environment) build {
	b := build{target: env.first("SYSTEM_PULLREQUEST_TARGETBRANCH", "SYSTEM_PULLREQUEST_TARGETBRANCHNAME")}
	b.setRef(env("BUILD_SOURCEBRANCH"))
	if collection := cmp.Or(env.fill("${SYSTEM_COLLECTIONURI}"), env.fill("${SYSTEM_TEAMFOUNDATIONCOLLECTIONURI}")); collection != "" {
		b.runURL = collection + "/" + url.PathEscape(env("SYSTEM_TEAMPROJECT")) + "/_build/results?buildId=" + url.QueryEscape(env("BUILD_BUILDID"))
	}
	return b
}

func jenkins(env environment, remote string) build {
	b := build{
		target: env.first("CHANGE_TARGET", "ghprbTargetBranch"),
		before: env.first("GIT_PREVIOUS_SUCCESSFUL_COMMIT", "GIT_PREVIOUS_COMMIT"),
		tag:    env("TAG_NAME"),
		runURL: env("BUILD_URL"),
	}
	if b.tag == "" {
		b.branch = cmp.Or(env("BRANCH_NAME"), branchName(env("GIT_BRANCH"), remote))
	}
	if env("BRANCH_IS_PRIMARY") == "true" {
		b.defaultBranch = variable{"BRANCH_IS_PRIMARY", b.branch}
	}
	return b
}
