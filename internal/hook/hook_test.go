//go:build unix

package hook

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// repository is a real one whose hooks, and a stand-in for the gate, write to a log.
type repository struct {
	*testing.T
	root, hooks, gate string
}

func newRepository(t *testing.T) repository {
	root := t.TempDir()
	r := repository{t, root, filepath.Join(root, ".git", "hooks"), filepath.Join(root, "it's a $bin", "schemagate")}
	if !r.git("init", "--template=") {
		t.Fatal("git init failed")
	}
	r.write(r.gate, "#!/bin/sh\necho \"gate $*\" >>log\n[ ! -e reject ]\n", 0o755)
	return r
}

func (r repository) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r repository) write(path, content string, mode os.FileMode) {
	r.must(os.MkdirAll(filepath.Dir(path), 0o777))
	r.must(os.WriteFile(path, []byte(content), mode))
}

func (r repository) git(args ...string) bool {
	command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir = r.root
	command.Env = []string{"PATH=" + filepath.Dir(r.gate) + ":" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	return command.Run() == nil
}

func (r repository) install(executable string) {
	r.Helper()
	_, err := Install(r.hooks, executable)
	r.must(err)
}

func (r repository) wantCommit(succeeds bool, wantLog string) {
	r.Helper()
	log := filepath.Join(r.root, "log")
	r.write(log, "", 0o644)
	committed := r.git("commit", "--allow-empty", "-m", "change")
	got, err := os.ReadFile(log)
	r.must(err)
	if committed != succeeds || string(got) != wantLog {
		r.Errorf("committed: %v, ran %q; want %v, %q", committed, got, succeeds, wantLog)
	}
}

const gateRan = "gate check --staged --offline\n"

func TestExistingHooksKeepWorking(t *testing.T) {
	const earlier = "echo earlier >>log\n[ ! -e object ]\n"
	script := func(content string, mode os.FileMode) func(repository) {
		return func(r repository) { r.write(filepath.Join(r.hooks, "pre-commit"), content, mode) }
	}
	for name, c := range map[string]struct {
		prepare func(repository)
		runs    bool
	}{
		"none":         {func(repository) {}, false},
		"switched off": {script("#!/bin/sh\n"+earlier, 0o644), false},
		"shell":        {script("#!/usr/bin/env sh\n"+earlier+"exit\n", 0o755), true},
		"no shebang":   {script(earlier, 0o755), true},
		"uses its name": {func(r repository) {
			r.write(filepath.Join(r.hooks, "jobs", "pre-commit"), earlier, 0o644)
			script("#!/bin/sh -e\n. \"$(dirname \"$0\")/jobs/$(basename \"$0\")\"\n", 0o755)(r)
		}, true},
		"another language": {func(r repository) {
			awk, err := exec.LookPath("awk")
			if err != nil {
				r.Skip("no awk")
			}
			script("#!"+awk+" -f\n"+`BEGIN { print "earlier" >>"log"; exit system("[ ! -e object ]") }`+"\n", 0o755)(r)
		}, true},
		"link": {func(r repository) {
			r.write(filepath.Join(r.root, "tracked.sh"), "#!/bin/sh\n! grep -q 'schema[g]ate' tracked.sh || exit\n"+earlier, 0o755)
			r.must(os.MkdirAll(r.hooks, 0o777))
			r.must(os.Symlink("../../tracked.sh", filepath.Join(r.hooks, "pre-commit")))
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t)
			c.prepare(r)
			r.install("/bin/false")
			r.install(r.gate)

			log := gateRan
			if c.runs {
				log += "earlier\n"
			}
			r.wantCommit(true, log)
			r.write(filepath.Join(r.root, "object"), "", 0o644)
			r.wantCommit(!c.runs, log)
			r.write(filepath.Join(r.root, "reject"), "", 0o644)
			r.wantCommit(false, gateRan)
		})
	}
}

func TestMovedExecutableIsSoughtOnThePath(t *testing.T) {
	r := newRepository(t)
	r.install(filepath.Join(r.root, "gone"))
	r.wantCommit(true, gateRan)
}

func TestNoHookIsOverwritten(t *testing.T) {
	r := newRepository(t)
	names := []string{"pre-commit", earlierName}
	for _, name := range names {
		r.write(filepath.Join(r.hooks, name), name, 0o755)
	}
	if _, err := Install(r.hooks, r.gate); err == nil || !strings.Contains(err.Error(), earlierName) {
		t.Errorf("got %v", err)
	}
	for _, name := range names {
		if got, _ := os.ReadFile(filepath.Join(r.hooks, name)); string(got) != name {
			t.Errorf("%s now holds %q", name, got)
		}
	}
}
