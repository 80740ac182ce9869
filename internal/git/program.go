package git

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

func (r *Repository) hasProgram() bool {
	_, err := r.program()
	return err == nil
}

// process is a run of the git program.
type process struct {
	*exec.Cmd
	repo   *Repository
	name   string
	stderr bytes.Buffer
}

// command prepares a run that sees the same repository as this package does.
func (r *Repository) command(args ...string) *process {
	// History is read as it was committed, so that a commit's hash fixes all that is behind it.
	options := []string{
		"--no-replace-objects", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"-c", "core.deltaBaseCacheLimit=16m", "-c", "fetch.negotiationAlgorithm=noop", "-c", "advice.graftFileDeprecated=false",
	}
	program, err := r.program()
	p := &process{Cmd: exec.CommandContext(r.ctx, program, append(options, args...)...), repo: r, name: args[0]}
	p.Err, p.Dir, p.Stderr, p.WaitDelay = err, r.root, &p.stderr, time.Second
	p.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return isLocationVariable(name) || strings.HasSuffix(name, "_PATHSPECS") || name == "GIT_FLUSH"
	})
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"} {
		if value := r.getenv(name); value != "" {
			p.Env = append(p.Env, name+"="+value)
		}
	}
	p.Env = append(p.Env, "GIT_DIR="+r.gitDir, "GIT_GRAFT_FILE="+os.DevNull, "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	if !r.bare {
		p.Env = append(p.Env, "GIT_WORK_TREE="+r.root, "GIT_INDEX_FILE="+r.indexFile)
	}
	return p
}

// offline stops a partial clone from fetching what it lacks, in old and new versions of git.
func (p *process) offline() *process {
	p.Env = append(p.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
	return p
}

func (r *Repository) run(args ...string) (string, error) {
	p := r.command(args...)
	out, err := p.Output()
	return string(out), p.failure(err)
}

// ask runs a command that exits with 1, or prints nothing, to say that there is no answer.
func (r *Repository) ask(args ...string) (string, error) {
	p := r.command(args...)
	out, err := p.Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) && exit.ExitCode() == 1 && !strings.Contains(p.stderr.String(), "broken") {
		return "", nil
	}
	return strings.TrimSpace(string(out)), p.failure(err)
}

// errEnough is returned by a consumer that needs no more output.
var errEnough = errors.New("enough was read")

// stream hands each piece of output, without its delimiter, to consume.
func (p *process) stream(delimiter byte, consume func([]byte) error) error {
	p.Env = append(p.Env, "GIT_FLUSH=0")
	pipe, err := p.StdoutPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		return p.failure(err)
	}
	reader := bufio.NewReaderSize(pipe, 64<<10)
	for err == nil {
		var piece []byte
		if piece, err = reader.ReadSlice(delimiter); err == nil {
			err = consume(piece[:len(piece)-1])
		}
	}
	if errors.Is(err, io.EOF) {
		return p.failure(p.Wait())
	}
	p.kill()
	if errors.Is(err, errEnough) {
		return nil
	}
	return p.failure(err)
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// failure explains why the run failed.
func (p *process) failure(err error) error {
	switch {
	case err == nil:
		return nil
	case p.repo.ctx.Err() != nil:
		return p.repo.ctx.Err()
	case !p.repo.hasProgram():
		return &Error{Message: fmt.Sprintf("reading this repository needs `git %s`, and git is not on PATH", p.name), Hint: "install git"}
	}
	reason := cmp.Or(strings.Join(strings.Fields(p.stderr.String()), " "), err.Error())
	// A failed fetch may quote the remote's address.
	reason = regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(reason, "://")
	return &Error{Message: fmt.Sprintf("git %s failed: %s", p.name, reason)}
}

func splitZero(out string) []string {
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 })
}
