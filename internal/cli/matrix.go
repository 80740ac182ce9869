package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/atomicfile"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/matrix"
)

func (a *app) matrixCommand() *cobra.Command {
	var flags sourceFlags
	var last uint16
	command := &cobra.Command{
		Use:   "matrix [SUBJECT]",
		Short: "Show which versions and consumers can read which versions",
		Long: `Matrix shows every version and every declared consumer as a reader against every version as a
writer, with the reason for each cell that is not a plain yes. It judges no change, so a cell that
says no does not alter its exit code. --format and --report take text, markdown, json or html.`,
		Example: `  schemagate matrix orders-value
  schemagate matrix --report html=matrix.html`,
		PersistentPreRunE: func(*cobra.Command, []string) error { return a.start(matrix.Formats()) },
		Args:              arguments(cobra.MaximumNArgs(1)),
		PreRunE:           a.prints(matrix.Formats()...),
		RunE: func(_ *cobra.Command, subjects []string) error {
			return a.showMatrix(flags, strings.Join(subjects, ""), int(last))
		},
	}
	flags.register(command)
	command.Flags().Uint16Var(&last, "last", 25, "show only the newest `N` versions of a subject; 0 for all")
	return command
}

func (a *app) showMatrix(flags sourceFlags, subject string, last int) error {
	options, err := a.surveyOptions(flags)
	if err != nil {
		return err
	}
	m, err := await(a.ctx, func() (*check.Matrix, error) {
		gate, err := check.Open(a.ctx, options)
		if err != nil {
			return nil, err
		}
		defer gate.Close()
		return gate.Matrix(subject, last)
	})
	if err != nil {
		return err
	}
	a.settle(m.Result)
	for _, destination := range a.flags.reports {
		format, file, _ := strings.Cut(destination, "=")
		if err := atomicfile.Write(a.flags.path(file), matrix.Render(m, format, false)); err != nil {
			a.flags.reports = nil // the error's report must not replace those written so far
			return err
		}
	}
	a.stdout.print(matrix.Render(m, a.flags.format, wantsColor(a.stdout.file)))
	if a.exitCode != exitPass && !isTerminal(a.stdout.file) {
		fmt.Fprintln(a.stderr, "error: the matrix is incomplete; it says why")
	}
	return nil
}
