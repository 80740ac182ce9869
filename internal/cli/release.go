package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/release"
	"github.com/schemagate/schemagate/internal/report"
)

func (a *app) releaseCommand() *cobra.Command {
	var options release.Options
	var makeLatest bool
	command := &cobra.Command{
		Use:   "release [PATH...]",
		Short: "Check the commit again, register its contracts and write evidence",
		Long: `Release registers the contracts of the commit that is checked out, each after those that it
refers to. It checks everything before the first write, writes only what the registry lacks, and
can be run again after any failure. Paths limit it to some contracts and what they refer to.`,
		Example: `  schemagate release --dry-run
  schemagate release --evidence-dir evidence --artifact-version 1.4.0
  schemagate release --env staging --apply-config contracts/orders`,
		PreRunE: a.prints(report.Formats()...),
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if err := notEmpty(command, "evidence", "evidence-dir"); err != nil {
				return err
			}
			if options.EvidenceFile != "" && options.EvidenceDir != "" {
				return usageError{errors.New("give --evidence or --evidence-dir, not both")}
			}
			if options.Client, err = a.requiredClient("release"); err != nil {
				return err
			}
			options.EvidenceFile, options.EvidenceDir = a.flags.path(options.EvidenceFile), a.flags.path(options.EvidenceDir)
			options.Gate, options.ToolVersion, options.Warn = a.gateOptions(paths), versionText(), a.warn
			options.Gate.MakeLatest = makeLatest
			result, root, err := release.Run(a.ctx, options)
			if err == nil {
				a.show(result, view{root: root})
			}
			return err
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "print the plan, and write nothing")
	flags.StringVar(&options.EvidenceFile, "evidence", "", "write the evidence to `FILE`")
	flags.StringVar(&options.EvidenceDir, "evidence-dir", "", "hold the registry against the earlier evidence in `DIR`, and add this release's")
	flags.StringVar(&options.ArtifactVersion, "artifact-version", "", "the `VERSION` of what is being shipped, for the evidence")
	flags.BoolVar(&makeLatest, "make-latest", false, "make a schema that equals an older version the latest again")
	flags.BoolVar(&options.ApplyConfig, "apply-config", false, "set the declared level, JSON policy and mode in the registry")
	return command
}
