package cli

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) diffCommand() *cobra.Command {
	var flags changeFlags
	command := &cobra.Command{
		Use:   "diff [PATH...]",
		Short: "List every change to the contracts, harmless ones too",
		Long: `Diff lists what changed in each contract, through its references too, and judges nothing.
It compares with the registry's latest versions when a registry is set, and with the git base
when none is or when --against is given.`,
		Example: `  schemagate diff
  schemagate diff --against v1.4.0 contracts/orders
  schemagate diff --registry https://registry.example.com --format json`,
		PreRunE: a.prints("text", "json"),
		RunE: func(command *cobra.Command, paths []string) error {
			flags.offline = flags.offline || flags.against != "" && a.flags.registry == "" && !flags.required
			options, err := a.changeOptions(command, flags, paths)
			if err != nil {
				return err
			}
			if options.Registry != nil {
				options.History = check.NoHistory
			}
			return a.runGate(options, func(gate *check.Gate) (*check.Result, view) {
				result := gate.Diff()
				return result, view{text: func(out *bytes.Buffer, options report.Options) { report.Diff(out, result, options) }}
			})
		},
	}
	flags.register(command)
	return command
}
