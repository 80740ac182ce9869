package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/schemagate/schemagate/internal/atomicfile"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

// view is how a command's result is shown as text. The zero value is the gate's report.
type view struct {
	// root is the folder that the result's paths start from, or "" if they are as typed.
	root string
	// text replaces the gate's report in the text format.
	text func(*bytes.Buffer, report.Options)
}

// finish writes the result everywhere that it was asked for, and settles the exit code.
func (a *app) finish(result *check.Result) { a.show(result, view{}) }

func (a *app) show(result *check.Result, v view) {
	options := report.Options{Version: versionText(), Rules: check.Rules()}
	format := a.flags.format
	if format == "" && v.text == nil && os.Getenv("GITHUB_ACTIONS") == "true" {
		format = "github"
	}
	a.settle(result)
	if err := a.writeReports(result, options, format == "github" || v.text == nil && os.Getenv("GITHUB_ACTIONS") == "true"); err != nil {
		result.Errors = append(result.Errors, check.Failures("", err)...)
		a.settle(result)
	}
	format = cmp.Or(format, "text")
	if format == "text" {
		options.Color, options.Paths = wantsColor(a.stdout), a.pathsFromHere(v.root)
	}
	var out bytes.Buffer
	if format == "text" && v.text != nil {
		v.text(&out, options)
	} else if err := report.Write(&out, format, result, options); err != nil {
		panic(err) // the format was checked
	}
	destination := a.stdout
	if format == "text" && len(result.Errors) > 0 && len(result.Subjects) == 0 && v.text == nil && result.Release == nil && result.Verification == nil {
		destination = a.stderr // a run that could not start has no results
	}
	if _, err := destination.Write(out.Bytes()); err != nil {
		fmt.Fprintln(a.stderr, "error: cannot write the result:", report.Plain(err.Error()))
		a.exitCode = exitUsage
	}
}

func (a *app) settle(result *check.Result) {
	result.ExitCode = exitCodeOf(result)
	if a.interrupt.Err() != nil {
		interrupted := check.Failure{Class: check.InternalFailure, Message: "interrupted"}
		result.Errors = slices.DeleteFunc(result.Errors, func(f check.Failure) bool {
			return f == interrupted || strings.Contains(f.Message, a.interrupt.Err().Error())
		})
		result.Errors, result.ExitCode = append(result.Errors, interrupted), exitInterrupted
	}
	a.exitCode = result.ExitCode
}

func (a *app) writeReports(result *check.Result, options report.Options, forGitHub bool) error {
	var errs []error
	for _, destination := range a.flags.reports {
		format, file, _ := strings.Cut(destination, "=")
		var out bytes.Buffer
		err := report.Write(&out, format, result, options)
		if err == nil {
			err = atomicfile.Write(a.flags.path(file), out.Bytes())
		}
		errs = append(errs, err)
	}
	if forGitHub {
		errs = append(errs,
			appendTo(os.Getenv("GITHUB_STEP_SUMMARY"), report.GitHubSummary(result)),
			appendTo(os.Getenv("GITHUB_OUTPUT"), report.GitHubOutputs(result)))
	}
	return errors.Join(errs...)
}

func appendTo(name string, data []byte) error {
	if name == "" {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// checkFormat refuses a --format that the command cannot give, before any work is done.
func (a *app) checkFormat(formats ...string) error {
	if a.flags.format == "" {
		return nil
	}
	return oneOf("--format", a.flags.format, formats...)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func wantsColor(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(file)
}

// pathsFromHere shows paths as the user's shell and editor can open them.
func (a *app) pathsFromHere(root string) func(string) string {
	here, err := filepath.Abs(a.flags.dir)
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if root == "" || err != nil || here == root {
		return nil
	}
	return func(name string) string {
		if relative, err := filepath.Rel(here, filepath.Join(root, name)); err == nil && !filepath.IsAbs(name) {
			return relative
		}
		return name
	}
}
