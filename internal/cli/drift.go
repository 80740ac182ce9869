package cli

import (
	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/audit"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) driftCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "drift [PATH...]",
		Short: "List where the registry differs from the commit",
		Long: `Drift compares the commit that is checked out with the registry: declared level, JSON policy and
mode against the effective ones, versions that no commit explains, contracts and changes that were
never released, and references behind their subject. Any of them exits 7. It writes nothing.`,
		Example: `  schemagate drift
  schemagate drift --env production --format json`,
		PreRunE: a.prints(report.Formats()...),
		RunE: func(_ *cobra.Command, paths []string) error {
			client, err := a.requiredClient("drift")
			if err != nil {
				return err
			}
			options := a.gateOptions(paths)
			options.Candidate, options.History, options.Registry, options.Server = check.Committed, check.NoHistory, client, client
			return a.runGate(options, func(gate *check.Gate) (*check.Result, view) {
				return audit.Drift(a.ctx, gate), view{}
			})
		},
	}
}
