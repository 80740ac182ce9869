// Package cli holds the commands. It wires the other packages together, and is the
// only place that picks an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

// app is one run of the program.
type app struct {
	stdout *output
	stderr *os.File
	flags  sharedFlags
	// interrupt ends at Ctrl-C; ctx ends then too, or when --timeout is over.
	interrupt, ctx context.Context
	cancel         context.CancelFunc
	exitCode       int
}

// Main runs a command line and returns its exit code.
func Main(args []string, stdout, stderr *os.File) int {
	interrupt, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the program at once.
	context.AfterFunc(interrupt, stop)
	// A closed pipe becomes an error of the write, not a silent death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{stdout: &output{file: stdout}, stderr: stderr, interrupt: interrupt, ctx: interrupt, cancel: func() {}}
	defer func() { a.cancel() }()
	if err := a.execute(args); err != nil {
		a.flags.recoverOutput(args)
		a.show(check.Failed(err), view{errorsOnly: true})
	}
	if a.stdout.err != nil {
		fmt.Fprintln(stderr, "error: cannot write the result:", report.Plain(a.stdout.err.Error()))
		return exitUsage
	}
	return a.exitCode
}

func (a *app) execute(args []string) (err error) {
	defer recoverInto(&err)
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteC()
	if _, ok := errors.AsType[usageError](err); ok {
		return &check.Failure{Class: check.ConfigFailure, Message: err.Error(), Hint: "see `" + command.CommandPath() + " --help`"}
	}
	return err
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "schemagate",
		Short: "Gate changes to Avro, Protobuf and JSON Schema event contracts",
		Long: `schemagate answers, before a schema change merges or ships: will the registry accept it,
is the data safe, who gets hurt, and in what order do we deploy?`,
		Example: `  schemagate check
  schemagate compare old.avsc new.avsc
  schemagate release --evidence-dir evidence`,
		Version:           versionText(),
		Args:              noSuchCommand,
		RunE:              showHelp,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.start(report.Formats()) },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(explainFlagError)
	a.flags.register(root)
	root.AddCommand(
		a.checkCommand(),
		a.compareCommand(),
		a.diffCommand(),
		a.releaseCommand(),
		a.explainCommand(),
		a.verifyCommand(),
		a.traceCommand(),
		a.driftCommand(),
		a.matrixCommand(),
		a.retireCommand(),
		a.initCommand(),
		a.pullCommand(),
		a.hookCommand(),
		a.versionCommand(),
		manCommand(),
	)
	addBuiltInCommands(root)
	return root
}

func showHelp(command *cobra.Command, _ []string) error { return command.Help() }

// addBuiltInCommands adds cobra's own, which would answer a mistyped word with help and exit 0.
func addBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Args = func(_ *cobra.Command, topic []string) error {
				found, rest, _ := root.Find(topic) // what it cannot find is left in rest
				return noSuchCommand(found, rest)
			}
		case "completion":
			command.Args, command.RunE, command.Example = noSuchCommand, showHelp, "  source <(schemagate completion bash)"
			for _, shell := range command.Commands() {
				shell.Args = arguments(cobra.NoArgs)
				shell.Example = "  schemagate completion " + shell.Name() + " > schemagate." + shell.Name()
			}
		}
	}
}

// start checks the shared flags and starts the clock.
func (a *app) start(reportFormats []string) error {
	if err := a.flags.validate(reportFormats); err != nil {
		return usageError{err}
	}
	if a.flags.timeout > 0 {
		a.ctx, a.cancel = context.WithTimeout(a.interrupt, a.flags.timeout)
	}
	return nil
}
