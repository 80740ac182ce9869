package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schemagate/schemagate/internal/atomicfile"
)

// manCommand serves packaging. Cobra's own generator would add a Markdown engine to every start.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIR", Short: "Write the man pages", Example: "  schemagate man build/man", Hidden: true,
		Args: arguments(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			return writeManPages(args[0], command.Root())
		},
	}
}

func writeManPages(folder string, command *cobra.Command) error {
	roff := strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n.", "\n\\&.", "\n'", "\n\\&'").Replace
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"schemagate %s\"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n%s\n.SH OPTIONS\n",
		strings.ToUpper(manName(command)), versionText(), roff(manName(command)), roff(command.Short), roff(command.UseLine()), roff(cmp.Or(command.Long, command.Short)))
	for _, flags := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			value, usage := pflag.UnquoteUsage(flag)
			if flag.Shorthand != "" {
				value += ", -" + flag.Shorthand + " " + value
			}
			fmt.Fprintf(&page, ".TP\n.B %s\n%s\n", roff(strings.TrimSpace("--"+flag.Name+" "+value)), roff(usage))
		})
	}
	fmt.Fprintf(&page, ".SH EXAMPLES\n.nf\n%s\n.fi\n", roff(command.Example))
	heading := ".SH COMMANDS\n"
	for _, child := range command.Commands() {
		if !child.IsAvailableCommand() {
			continue
		}
		fmt.Fprintf(&page, "%s.TP\n.BR %s (1)\n%s\n", heading, roff(manName(child)), roff(child.Short))
		heading = ""
		if err := writeManPages(folder, child); err != nil {
			return err
		}
	}
	return atomicfile.Write(filepath.Join(folder, manName(command)+".1"), []byte(page.String()))
}

func manName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}
