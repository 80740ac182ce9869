package cli

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) retireCommand() *cobra.Command {
	var flags sourceFlags
	command := &cobra.Command{
		Use:   "retire SUBJECT",
		Short: "List what still blocks the retirement of a subject",
		Long: `Retire lists the consumers of a subject, the schemas that refer to it here and in the registry,
and a retention that has not run out. It exits 0 if there are none and 1 otherwise. It deletes nothing.`,
		Example: `  schemagate retire orders.v1-value
  schemagate retire orders.v1-value --require-registry --format json`,
		Args:    arguments(cobra.ExactArgs(1)),
		PreRunE: a.prints(report.Formats()...),
		RunE: func(_ *cobra.Command, subjects []string) error {
			options, err := a.surveyOptions(flags)
			if err != nil {
				return err
			}
			return a.runGate(options, func(gate *check.Gate) (*check.Result, view) {
				retirement := gate.Retire(subjects[0])
				if len(retirement.Subjects) == 0 {
					return retirement.Result, view{}
				}
				return retirement.Result, view{text: func(out *bytes.Buffer, options report.Options) { report.Retirement(out, retirement, options) }}
			})
		},
	}
	flags.register(command)
	return command
}
