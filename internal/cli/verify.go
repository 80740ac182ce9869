package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/audit"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/evidence"
	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/jsonfile"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) verifyCommand() *cobra.Command {
	var offline bool
	command := &cobra.Command{
		Use:   "verify FILE",
		Short: "Hold evidence or a snapshot against git and the registry",
		Long: `Given a release's evidence, verify checks its digests against git, and each version and ID against
the registry. Given a snapshot from pull, it proves that every ID means the same schema in the
registry, such as a restored or standby one. Any mismatch exits 7. It checks no signature.`,
		Example: `  schemagate verify evidence/20260301T101500Z-9f2c41d07be2-k3x7q2ma.json
  schemagate verify snapshot.json --registry https://standby.example.com`,
		Args:    arguments(cobra.ExactArgs(1)),
		PreRunE: a.prints(report.Formats()...),
		RunE: func(_ *cobra.Command, files []string) error {
			return a.showWhenDone(func() (*check.Result, view, error) {
				result, err := a.verify(a.flags.path(files[0]), offline)
				return result, view{}, err
			})
		},
	}
	command.Flags().BoolVar(&offline, "offline", false, "hold evidence against git alone")
	return command
}

func (a *app) verify(file string, offline bool) (*check.Result, error) {
	data, err := jsonfile.Read(file)
	if err != nil {
		return nil, err
	}
	if registry.IsSnapshot(data) {
		return a.verifySnapshot(file, data, offline)
	}
	statement, err := evidence.Parse(file, data)
	if errors.Is(err, evidence.ErrNotEvidence) {
		err = fmt.Errorf("%w, nor a snapshot", err)
	}
	if err != nil {
		return nil, err
	}
	var client *registry.Client
	if !offline {
		if client, err = a.requiredClient("verify without --offline"); err != nil {
			return nil, err
		}
	}
	repository, err := git.Open(a.ctx, a.flags.dir, os.Getenv)
	if errors.Is(err, git.ErrNoRepository) {
		err = &git.Error{Message: err.Error(), Hint: "run it in a clone of the repository that was released"}
	}
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	return audit.VerifyEvidence(a.ctx, statement, repository, client), nil
}

func (a *app) verifySnapshot(file string, data []byte, offline bool) (*check.Result, error) {
	if offline {
		return nil, usageError{errors.New("a snapshot can be held only against a registry, so --offline leaves nothing to verify")}
	}
	snapshot, err := registry.DecodeSnapshot(file, data)
	if err != nil {
		return nil, err
	}
	client, err := a.requiredClient("verify")
	if err != nil {
		return nil, err
	}
	return audit.VerifySnapshot(a.ctx, file, snapshot, client), nil
}
