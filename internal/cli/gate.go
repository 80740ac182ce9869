package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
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

// surveyOptions open the repository for a command that judges no change.
func (a *app) surveyOptions(flags sourceFlags) (check.Options, error) {
	options := a.gateOptions(nil)
	options.History = check.NoHistory
	err := a.connect(flags, &options)
	return options, err
}
