package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/adopt"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) adoptOptions(force bool) adopt.Options {
	return adopt.Options{Dir: a.flags.dir, Getenv: os.Getenv, Config: a.flags.config, Env: a.flags.env, Force: force}
}

func (a *app) initCommand() *cobra.Command {
	var from []string
	var force, offline bool
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a first schemagate.yaml",
		Long: `Init writes a config for the schema files that it finds. With a registry it matches them to
subjects by content. With --from it carries over what a pom.xml or a schema-registry-gitops
file declares. It names whatever it could not settle, and writes nothing to the registry.`,
		Example: `  schemagate init
  schemagate init --registry https://registry.example.com
  schemagate init --from pom.xml`,
		Args: arguments(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) (err error) {
			options := a.adoptOptions(force)
			if err = a.checkFormat("text", "json"); err == nil && !offline {
				options.Registry, err = a.client()
			}
			if err != nil {
				return err
			}
			return a.showAdoption(adopt.Init(a.ctx, options, from))
		},
	}
	command.Flags().StringArrayVar(&from, "from", nil, "carry over a pom.xml or a schema-registry-gitops `FILE` (repeatable)")
	command.Flags().BoolVar(&force, "force", false, "replace an existing config")
	command.Flags().BoolVar(&offline, "offline", false, "use no network, even if a registry is set")
	return command
}

func (a *app) pullCommand() *cobra.Command {
	var out, snapshot string
	var force bool
	command := &cobra.Command{
		Use:   "pull [SUBJECT...]",
		Short: "Write the registry's subjects as files, or as a snapshot",
		Long: `Pull writes the latest version of each subject as a file, with the subjects that it refers to,
and adds them to the config. A subject may be a glob; without any, it pulls them all.

With --snapshot it writes one file instead, which check --snapshot reads with no network.`,
		Example: `  schemagate pull
  schemagate pull 'orders.*' payments-value --out schemas
  schemagate pull --snapshot registry.snapshot.json`,
		RunE: func(command *cobra.Command, patterns []string) (err error) {
			switch given := command.Flags().Changed; {
			case given("snapshot") && given("out"):
				return usageError{errors.New("--snapshot and --out contradict each other")}
			case given("snapshot") && snapshot == "" || given("out") && out == "" || slices.Contains(patterns, ""):
				return usageError{errors.New("a file, folder or subject is empty; is a variable unset?")}
			}
			options := a.adoptOptions(force)
			if err = a.checkFormat("text", "json"); err == nil {
				options.Registry, err = a.requiredClient("pull")
			}
			if err != nil {
				return err
			}
			if snapshot != "" {
				return a.showAdoption(adopt.Snapshot(a.ctx, options, patterns, snapshot))
			}
			return a.showAdoption(adopt.Pull(a.ctx, options, patterns, out))
		},
	}
	command.Flags().StringVar(&out, "out", "", "the `DIR` for the files (default contracts at the repository root)")
	command.Flags().StringVar(&snapshot, "snapshot", "", "write a snapshot `FILE` instead of schema files")
	command.Flags().BoolVar(&force, "force", false, "replace files that hold other content")
	return command
}

func (a *app) showAdoption(result *adopt.Result, err error) error {
	if err != nil {
		return err
	}
	outcome := &check.Result{FormatVersion: check.FormatVersion, Registry: result.Registry, Errors: result.Errors}
	a.settle(outcome)
	outcome.Errors = append(outcome.Errors, check.Failures("", a.writeReports(outcome, report.Options{Version: versionText()}, false))...)
	a.settle(outcome)
	result.ExitCode, result.Errors = outcome.ExitCode, outcome.Errors
	var out bytes.Buffer
	if a.flags.format == "json" {
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	} else {
		for _, line := range adoptionLines(result) {
			fmt.Fprintln(&out, report.Plain(line))
		}
	}
	if err == nil {
		_, err = a.stdout.Write(out.Bytes())
	}
	return err
}

func adoptionLines(result *adopt.Result) []string {
	const mostPerKind = 20
	headings := map[adopt.NoteKind]string{
		adopt.NotCarried: "Not carried over", adopt.Unread: "Could not be read", adopt.Ambiguous: "Ambiguous",
		adopt.NotCurrent: "Not up to date", adopt.UnmatchedFile: "Files without a subject, which are not checked",
		adopt.UnmatchedSubject: "Subjects without a file", adopt.Decided: "Worth a look",
	}
	var lines []string
	for _, kind := range adopt.NoteKinds() {
		notes := slices.DeleteFunc(slices.Clone(result.Notes), func(note adopt.Note) bool { return note.Kind != kind })
		if len(notes) == 0 {
			continue
		}
		lines = append(lines, headings[kind]+":")
		for i, note := range notes {
			// A shared registry has thousands of other teams' subjects; all else is the user's to act on.
			if i == mostPerKind && kind == adopt.UnmatchedSubject {
				lines = append(lines, fmt.Sprintf("  and %d more, which --format json lists", len(notes)-i))
				break
			}
			lines = append(lines, "  "+note.Message)
		}
		lines = append(lines, "")
	}
	for _, failure := range result.Errors {
		lines = append(lines, "error: "+failure.Message)
	}
	return append(lines, adoptionSummary(result)...)
}

func adoptionSummary(result *adopt.Result) []string {
	count := func(n int, noun string) string {
		if n == 1 {
			return "1 " + noun
		}
		return fmt.Sprintf("%d %ss", n, noun)
	}
	var written []string
	main := result.Config + result.Snapshot
	if slices.Contains(result.Written, main) {
		written = append(written, main)
	}
	if files := len(result.Written) - len(written); files > 0 {
		written = append(written, count(files, "schema file"))
	}
	line := "Wrote " + strings.Join(written, " and ")
	if written == nil {
		line = "Nothing to write"
	}
	line += ": " + count(len(result.Subjects), "subject")
	if result.Snapshot != "" {
		return []string{line + " of " + result.Registry.URL + "."}
	}
	if result.Registry == nil {
		return []string{line + "; no registry was consulted.", "Next: read the config, then run `schemagate check`."}
	}
	current := slices.DeleteFunc(slices.Clone(result.Subjects), func(subject adopt.Subject) bool { return subject.Status != adopt.Current })
	return []string{
		fmt.Sprintf("%s, %d up to date with %s.", line, len(current), result.Registry.URL),
		"Next: `schemagate check`, then `schemagate release --dry-run`.",
	}
}
