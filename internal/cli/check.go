package cli

import (
	"bytes"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/report"
)

// gateOptions are the options that the shared flags give.
func (a *app) gateOptions(paths []string) check.Options {
	return check.Options{
		Dir: a.flags.dir, Getenv: os.Getenv, Config: a.flags.config, Env: a.flags.env, Paths: paths,
		FailOn: finding.Severity(a.flags.failOn), Now: time.Now(),
	}
}

// changeFlags say which change is meant, and what it is held against.
type changeFlags struct {
	sourceFlags
	against string
	staged  bool
}

func (c *changeFlags) register(command *cobra.Command) {
	c.sourceFlags.register(command)
	command.Flags().StringVar(&c.against, "against", "", "the git `REF` that the change is measured from (default: what CI names, else the default branch)")
	command.Flags().BoolVar(&c.staged, "staged", false, "read what a commit would hold now, not the work tree")
}

func (a *app) changeOptions(command *cobra.Command, flags changeFlags, paths []string) (check.Options, error) {
	if err := notEmpty(command, "against"); err != nil {
		return check.Options{}, err
	}
	options := a.gateOptions(paths)
	options.Against = flags.against
	if flags.staged {
		options.Candidate = check.Staged
	}
	err := a.connect(flags.sourceFlags, &options)
	return options, err
}

// runGate opens the repository and shows what run makes of it.
func (a *app) runGate(options check.Options, run func(*check.Gate) (*check.Result, view)) error {
	paceCollector()
	return a.showWhenDone(func() (*check.Result, view, error) {
		gate, err := check.Open(a.ctx, options)
		if err != nil {
			return nil, view{}, err
		}
		defer gate.Close()
		result, v := run(gate)
		v.root = gate.Root
		return result, v, nil
	})
}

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
