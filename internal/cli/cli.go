// Package cli holds the commands. It wires the other packages together, and is the
// only place that picks an exit code.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

// app is one run of the program.
type app struct {
	stdout, stderr *os.File
	flags          sharedFlags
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

	a := &app{stdout: stdout, stderr: stderr, interrupt: interrupt, ctx: interrupt, cancel: func() {}}
	defer func() { a.cancel() }()
	if err := a.execute(args); err != nil {
		a.flags.recoverOutput(args)
		a.finish(check.Failed(err))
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
		RunE:              func(root *cobra.Command, _ []string) error { return root.Help() },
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
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(schemagate completion bash)"
		for _, shell := range completion.Commands() {
			shell.Example = "  schemagate completion " + shell.Name() + " > schemagate." + shell.Name()
		}
	}
	return root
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

func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = check.Crashed(cause)
	}
}

// showWhenDone shows the result of work that writes nothing. At Ctrl-C or the time
// limit it has a moment to report what it has, and is then abandoned.
func (a *app) showWhenDone(work func() (*check.Result, view, error)) error {
	const grace = 500 * time.Millisecond
	var result *check.Result
	var v view
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer recoverInto(&err)
		result, v, err = work()
	}()
	abandon := make(chan struct{})
	defer context.AfterFunc(a.ctx, func() { time.AfterFunc(grace, func() { close(abandon) }) })()
	select {
	case err := <-done:
		if err == nil {
			a.show(result, v)
		}
		return err
	case <-abandon:
		return a.ctx.Err()
	}
}
