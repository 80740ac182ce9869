package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/hook"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) hookCommand() *cobra.Command {
	const example = "  schemagate hook install"
	command := &cobra.Command{
		Use: "hook", Short: "Manage the git pre-commit hook", Example: example,
		Args: noSuchCommand,
		RunE: func(*cobra.Command, []string) error {
			return usageError{errors.New("hook needs a subcommand: install")}
		},
	}
	command.AddCommand(&cobra.Command{
		Use:     "install",
		Short:   "Check staged schemas, offline, before each commit",
		Long:    "Install adds the gate to this clone's pre-commit hook. It respects core.hooksPath, and keeps an existing hook working.",
		Example: example,
		Args:    arguments(cobra.NoArgs),
		RunE:    func(*cobra.Command, []string) error { return a.installHook() },
	})
	return command
}

func (a *app) installHook() error {
	repository, err := git.Open(a.ctx, a.flags.dir, os.Getenv)
	if err != nil {
		return err
	}
	defer repository.Close()
	folder, err := repository.HooksDir()
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	message, err := hook.Install(folder, executable)
	if err == nil {
		fmt.Fprintln(a.stdout, report.Plain(message))
	}
	return err
}
