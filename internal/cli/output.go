package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/schemagate/schemagate/internal/atomicfile"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

// output is standard output. It keeps the first failure for Main to report, since
// cobra drops those of its own writes.
type output struct {
	file *os.File
	err  error
}

func (o *output) Write(data []byte) (int, error) {
	o.print(data)
	return len(data), nil
}

func (o *output) print(data []byte) {
	if o.err == nil {
		_, o.err = o.file.Write(data)
	}
}

func (a *app) warn(message string) { fmt.Fprintln(a.stderr, "warning:", report.Plain(message)) }

// view is how a command's result is shown as text. The zero value is the gate's report.
type view struct {
	// root is the folder that the result's paths start from, or "" if they are as typed.
	root string
	// text replaces the gate's report in the text format.
	text func(*bytes.Buffer, report.Options)
	// errorsOnly is for a run that could not start, and so has nothing to sum up.
	errorsOnly bool
}

// show writes the result everywhere that it was asked for, and settles the exit code.
func (a *app) show(result *check.Result, v view) {
	options := report.Options{Version: versionText(), Rules: check.Rules(), ErrorsOnly: v.errorsOnly}
	format, inActions := cmp.Or(a.flags.format, "text"), v.text == nil && os.Getenv("GITHUB_ACTIONS") == "true"
	if inActions && a.flags.format == "" {
		format = "github"
	}
	a.writeReports(result, options)
	if inActions || format == "github" {
		a.addFailure(result, appendForActions("GITHUB_STEP_SUMMARY", report.GitHubSummary(result)))
		a.addFailure(result, appendForActions("GITHUB_OUTPUT", report.GitHubOutputs(result)))
	}
	destination := a.stdout
	if format == "text" {
		if v.text == nil && hasOnlyErrors(result) {
			destination = &output{file: a.stderr}
		}
		options.Color, options.Paths = wantsColor(destination.file), a.pathsFromHere(v.root)
	}
	if format == "text" && v.text != nil {
		var out bytes.Buffer
		v.text(&out, options)
		destination.print(out.Bytes())
	} else if err := report.Write(destination, format, result, options); err != nil {
		panic(err) // the format was checked
	}
}

func hasOnlyErrors(result *check.Result) bool {
	return len(result.Errors) > 0 && len(result.Subjects) == 0 && result.Release == nil && result.Verification == nil
}

func (a *app) addFailure(result *check.Result, err error) {
	if err != nil {
		result.Errors = append(result.Errors, check.Failures("", err)...)
		a.settle(result)
	}
}

// writeReports settles the result and writes each --report. One that fails becomes an error of the result.
func (a *app) writeReports(result *check.Result, options report.Options) {
	a.settle(result)
	for _, destination := range a.flags.reports {
		format, file, _ := strings.Cut(destination, "=")
		var out bytes.Buffer
		err := report.Write(&out, format, result, options)
		if err == nil {
			err = atomicfile.Write(a.flags.path(file), out.Bytes())
		}
		a.addFailure(result, err)
	}
}

// appendForActions adds to the file that a variable of GitHub Actions names, if it is set.
func appendForActions(variable string, data []byte) error {
	name := os.Getenv(variable)
	if name == "" {
		return nil
	}
	return atomicfile.Append(name, data)
}

// printAs prints a command's own report: the value under --format json, and else the text.
func (a *app) printAs(value any, text func(*bytes.Buffer)) error {
	var out bytes.Buffer
	if a.flags.format != "json" {
		text(&out)
	} else if err := report.JSON(&out, value); err != nil {
		return err
	}
	a.stdout.print(out.Bytes())
	return nil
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
