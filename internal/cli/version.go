package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is stamped by the release build.
var version string

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  schemagate version",
		Args: arguments(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			line := "schemagate %s\n"
			if a.flags.format == "json" {
				line = "{\"version\": %q}\n"
			}
			fmt.Fprintf(a.stdout, line, versionText())
			return nil
		},
	}
}
