package cli

import (
	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) checkCommand() *cobra.Command {
	var flags changeFlags
	var all bool
	var depth string
	depths := []string{string(check.FullHistory), string(check.BaseHistory), string(check.NoHistory)}
	command := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Check changed contracts against git history and the registry",
		Long: `Check judges every contract that the change touches against all of its earlier versions:
those in git always, and those in a registry when one is set. Paths limit it to some
contracts and to those that refer to them.`,
		Example: `  schemagate check
  schemagate check --against origin/main --report sarif=schemagate.sarif
  schemagate check --staged --offline
  SCHEMA_REGISTRY_URL=https://registry.example.com schemagate check --require-registry`,
		PreRunE: a.prints(report.Formats()...),
		RunE: func(command *cobra.Command, paths []string) error {
			if err := oneOf("--history", depth, depths...); err != nil {
				return err
			}
			options, err := a.changeOptions(command, flags, paths)
			if err != nil {
				return err
			}
			options.All, options.History = all, check.Depth(depth)
			return a.runGate(options, func(gate *check.Gate) (*check.Result, view) { return gate.Check(), view{} })
		},
	}
	flags.register(command)
	command.Flags().BoolVar(&all, "all", false, "hold untouched contracts to the same standard as changed ones")
	command.Flags().StringVar(&depth, "history", depths[0], "the `DEPTH` of git history that counts: full, base or none")
	command.Flags().BoolVar(&flags.noServerCheck, "no-server-check", false, "read the registry's versions, but do not ask for its verdict")
	completeWith(command, "history", depths...)
	return command
}
