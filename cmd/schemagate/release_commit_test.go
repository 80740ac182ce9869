package main

import (
	"testing"

	"github.com/schemagate/schemagate/internal/git/gittest"
	"github.com/schemagate/schemagate/internal/registry/registrytest"
)

func TestUncommittedSchemasAreRefused(t *testing.T) {
	for name, edit := range map[string]func(*gittest.Repo){
		orderFile:            func(r *gittest.Repo) { r.Write(orderFile, orderOptional) },
		moneyFile:            func(r *gittest.Repo) { r.Remove(moneyFile) },
		configFile:           func(r *gittest.Repo) { r.Write(configFile, "version: 1\n") },
		"contracts/new.avsc": func(r *gittest.Repo) { r.Write("contracts/new.avsc", record("New", idField)) },
		"order.avsc": func(r *gittest.Repo) {
			r.Write(orderFile, orderOptional)
			r.Git("add", orderFile)
			r.Write(orderFile, orderWithMoney)
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo, server := releasable(t, registrytest.Confluent8, shop())
			edit(repo)
			writesNothing(t, server, func() { runJSON(t, repo, 7, "release").says("uncommitted changes", name) })
		})
	}
}

func TestOtherUncommittedFilesDoNotCount(t *testing.T) {
	origin, server := releasable(t, registrytest.Confluent8, shop())
	repo := origin.Clone("--config", "core.autocrlf=true")
	useRegistry(repo, server.URL)
	repo.Write("contracts/README.md", "notes")
	for range 2 {
		run(t, repo, 0, "release", "--evidence-dir", "contracts/evidence", "--report", "json=report.json")
	}
}

func TestOnlyACommitOnAReleaseBranchIsReleased(t *testing.T) {
	const releaseBranches = "version: 1\nrelease: {branches: [main, \"release/*\"]}\n" + twoSubjects
	change := gittest.Files{moneyFile: moneyOptional}
	building := func(repo *gittest.Repo, ref string) *gittest.Repo {
		repo.Git("checkout", "-q", "--detach")
		repo.Env["GITHUB_REF"] = ref
		return repo
	}
	onBranch := func(repo *gittest.Repo, name string, files gittest.Files) *gittest.Repo {
		repo.Git("checkout", "-q", "-b", name)
		commit(repo, files)
		return repo
	}
	// pushed clones the origin with a new branch checked out, which is not its default.
	pushed := func(origin *gittest.Repo, name string, files gittest.Files, options ...string) *gittest.Repo {
		onBranch(origin, name, files).Git("checkout", "-q", "main")
		return origin.Clone(append(options, "--branch", name)...)
	}
	for name, test := range map[string]struct {
		checkout func(origin *gittest.Repo) *gittest.Repo
		code     int
		says     string
	}{
		"main without a remote": {func(o *gittest.Repo) *gittest.Repo { return o }, 0, "on main"},
		"main with a remote never fetched": {func(o *gittest.Repo) *gittest.Repo {
			o.Git("remote", "add", "origin", "https://git.example.com/shop.git")
			return o
		}, 0, "on main"},
		"a feature branch":         {func(o *gittest.Repo) *gittest.Repo { return onBranch(o, "feature", change) }, 7, "not on a release branch (main)"},
		"a shallow detached build": {func(o *gittest.Repo) *gittest.Repo { return building(o.Clone("--depth", "1"), "refs/heads/main") }, 0, "on main"},
		"a tag behind main": {func(o *gittest.Repo) *gittest.Repo {
			o.Git("tag", "v1")
			commit(o, change)
			return building(o.Clone("--branch", "v1"), "refs/tags/v1")
		}, 0, "on main"},
		"a tag fetched alone": {func(o *gittest.Repo) *gittest.Repo {
			o.Git("tag", "v1")
			return building(o.Clone("--branch", "v1", "--depth", "1"), "refs/tags/v1")
		}, 6, "git fetch"},
		"a tag off main": {func(o *gittest.Repo) *gittest.Repo { return building(pushed(o, "feature", change), "refs/tags/v1") }, 7, "not on a release branch"},
		"main ahead of the remote's": {func(o *gittest.Repo) *gittest.Repo {
			clone := o.Clone()
			commit(clone, change)
			return clone
		}, 7, "not on a release branch"},
		"a variable that says main": {func(o *gittest.Repo) *gittest.Repo { return building(pushed(o, "feature", change), "refs/heads/main") }, 7, "not on a release branch"},
		"a branch that appoints itself": {func(o *gittest.Repo) *gittest.Repo {
			return pushed(o, "release/1", gittest.Files{configFile: releaseBranches})
		}, 7, "says so itself"},
		"a branch that appoints itself, fetched alone": {func(o *gittest.Repo) *gittest.Repo {
			return pushed(o, "release/1", gittest.Files{configFile: releaseBranches}, "--single-branch")
		}, 6, "lacks the default branch"},
		"a branch that main appoints": {func(o *gittest.Repo) *gittest.Repo {
			commit(o, gittest.Files{configFile: releaseBranches})
			return pushed(o, "release/1", change)
		}, 0, "on release/1"},
		"an appointed name that was never pushed": {func(o *gittest.Repo) *gittest.Repo {
			commit(o, gittest.Files{configFile: releaseBranches})
			return onBranch(o.Clone(), "release/1", change)
		}, 7, "not on a release branch"},
		"main where only others release": {func(o *gittest.Repo) *gittest.Repo {
			commit(o, gittest.Files{configFile: "version: 1\nrelease: {branches: [production]}\n" + twoSubjects})
			return o
		}, 7, "not on a release branch (production)"},
	} {
		t.Run(name, func(t *testing.T) {
			origin, server := releasable(t, registrytest.Confluent8, shop())
			repo := test.checkout(origin)
			useRegistry(repo, server.URL)
			run(t, repo, test.code, "release", "--dry-run").says("would register common/money")
			run(t, repo, test.code, "release").says(test.says)
			equal(t, "whether it registered", len(server.Subjects()) > 0, test.code == 0)
		})
	}
}

func TestALateJobDoesNotSupersedeALaterCommit(t *testing.T) {
	repo, server := releasable(t, registrytest.Confluent8, oneOrder("", orderV1))
	commit(repo, gittest.Files{orderFile: orderOptional})
	run(t, repo, 0, "release")
	repo.Git("checkout", "-q", "HEAD~1")
	writesNothing(t, server, func() { run(t, repo, 7, "release").says("from a later commit of main") })

	server.Wipe()
	server.Inject(registrytest.Fault{Match: "^GET /mode", Times: 1, Hook: func(registrytest.Request) { server.Seed(ordersSubject, avro(orderOptional)) }})
	writesNothing(t, server, func() { run(t, repo, 7, "release").says("from a later commit of main") })
	runJSON(t, repo, 0, "release", "--make-latest").steps("orders-value created 2")
}
