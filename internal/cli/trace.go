package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/audit"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) traceCommand() *cobra.Command {
	var query audit.Query
	var message, evidenceDir string
	command := &cobra.Command{
		Use:   "trace",
		Short: "Go from a production schema ID to its commit, file and author",
		Long: `Trace answers from a folder of release evidence, without a network. With none, or where that does
not record the schema, it matches the registry's content against git history. It says which it
did, and exits 7 if the schema cannot be traced.`,
		Example: `  schemagate trace --id 1042 --evidence-dir evidence
  schemagate trace --subject orders-value --schema-version 3
  kcat -C -t orders -o 1234 -c 1 -D '' | schemagate trace --message -`,
		PreRunE: a.prints("text", "json"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				return usageError{fmt.Errorf("trace takes no argument: put --id, --guid, --subject or --message before %q", args[0])}
			}
			if err := notEmpty(command, "guid", "subject", "message", "evidence-dir"); err != nil {
				return err
			}
			if err := a.completeQuery(command, &query, message); err != nil {
				return err
			}
			tracer := audit.Tracer{EvidenceDir: a.flags.path(evidenceDir), Gate: a.gateOptions(nil)}
			if evidenceDir == "" {
				tracer.Client, err = a.requiredClient("trace without --evidence-dir")
			} else {
				tracer.Client, err = a.client()
			}
			if err != nil {
				return err
			}
			return a.showTrace(tracer.Trace(a.ctx, query))
		},
	}
	flags := command.Flags()
	flags.IntVar(&query.ID, "id", 0, "the schema's ID, the number `N` in a message's prefix")
	flags.StringVar(&query.GUID, "guid", "", "the schema's `GUID`")
	flags.StringVar(&query.Subject, "subject", "", "the `SUBJECT`, with --schema-version")
	flags.IntVar(&query.Version, "schema-version", 0, "the subject's version `N`")
	flags.StringVar(&message, "message", "", "a `FILE` with one raw Kafka key or value, or - for standard input")
	flags.StringVar(&query.Context, "context", "", "the registry `CONTEXT` in which the ID holds (default: that of --env or of the URL)")
	flags.StringVar(&evidenceDir, "evidence-dir", "", "the `DIR` that holds release evidence, or one such file")
	return command
}

func (a *app) completeQuery(command *cobra.Command, query *audit.Query, message string) error {
	given := 0
	for _, name := range []string{"id", "guid", "subject", "message"} {
		if command.Flags().Changed(name) {
			given++
		}
	}
	switch {
	case len(a.flags.reports) > 0:
		return usageError{errors.New("trace writes no --report; redirect --format json instead")}
	case given != 1:
		return usageError{errors.New("give exactly one of --id, --guid, --subject and --message")}
	case (query.Subject != "") != command.Flags().Changed("schema-version"):
		return usageError{errors.New("--subject and --schema-version go together")}
	case query.ID < 0 || query.Subject != "" && query.Version < 1:
		return usageError{errors.New("an ID cannot be negative, and versions count from 1")}
	case message == "":
		return nil
	}
	prefix, err := await(a.ctx, func() ([]byte, error) { return a.readPrefix(message) })
	if err != nil {
		return err
	}
	named, err := audit.QueryOf(prefix)
	if err != nil {
		return fmt.Errorf("--message %s: %w", message, err)
	}
	query.ID, query.GUID = named.ID, named.GUID
	return nil
}

func (a *app) readPrefix(name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(io.LimitReader(os.Stdin, audit.PrefixSize))
	}
	file, err := os.Open(a.flags.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, audit.PrefixSize))
}

func (a *app) showTrace(trace *audit.Trace) error {
	result := &check.Result{Errors: append([]check.Failure{}, trace.Errors...)}
	a.settle(result)
	trace.Errors, trace.ExitCode = result.Errors, result.ExitCode
	return a.printAs(trace, func(out *bytes.Buffer) { report.Trace(out, trace, report.Options{Color: wantsColor(a.stdout.file)}) })
}
