package cli

import (
	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/report"
	"github.com/schemagate/schemagate/internal/schema"
)

func (a *app) compareCommand() *cobra.Command {
	comparison := check.Comparison{Level: schema.DefaultLevel, JSONPolicy: schema.Strict}
	command := &cobra.Command{
		Use:   "compare [OLD...] NEW",
		Short: "Give the same verdict on plain files, oldest first",
		Long: `Compare judges the last file against those before it, with no repository or config.
One file alone is only validated. A file's references are sought under the --root that
contains it, else under its own folder, and under any --root that contains none of the files.`,
		Example: `  schemagate compare old.avsc new.avsc
  schemagate compare v1/order.proto v2/order.proto --root v1 --root v2 --compatibility FULL
  schemagate compare --type avro <(git show main:order.avsc) order.avsc`,
		Args:    arguments(cobra.MinimumNArgs(1)),
		PreRunE: a.prints(report.Formats()...),
		RunE: func(_ *cobra.Command, files []string) error {
			comparison.Dir, comparison.Files, comparison.FailOn = a.flags.dir, files, finding.Severity(a.flags.failOn)
			return a.showWhenDone(func() (*check.Result, view, error) {
				result, err := check.Compare(comparison)
				return result, view{}, err
			})
		},
	}
	flags := command.Flags()
	flags.Var(choice[schema.Level]{&comparison.Level, schema.ParseLevel}, "compatibility", "the `LEVEL`: NONE, BACKWARD, FORWARD, FULL, or one of the last three with _TRANSITIVE")
	flags.Var(choice[schema.JSONPolicy]{&comparison.JSONPolicy, schema.ParseJSONPolicy}, "json-policy", "the registry's `POLICY` for JSON Schema: strict or lenient")
	flags.Var(choice[schema.Type]{&comparison.Type, schema.ParseType}, "type", "the `FORMAT`, where the extension does not tell: avro, protobuf or json")
	flags.StringArrayVar(&comparison.Roots, "root", nil, "a `DIR` in which references are sought (repeatable)")
	completeWith(command, "json-policy", string(schema.Strict), string(schema.Lenient))
	completeWith(command, "type", "avro", "protobuf", "json")
	return command
}
