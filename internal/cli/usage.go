package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schemagate/schemagate/internal/suggest"
)

// usageError is a fault of the command line.
type usageError struct{ error }

func explainFlagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return usageError{err}
	}
	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	// With one dash, the library would repeat the value, which may hold a password.
	if letters, _, _ := strings.Cut(unknown.GetSpecifiedShortnames(), "="); letters != "" {
		return usageError{fmt.Errorf("unknown flag: -%s%s", letters, suggest.DidYouMean("--"+letters, known))}
	}
	// --version stands for --schema-version or --artifact-version, however far apart they are in letters.
	if i := slices.IndexFunc(known, func(flag string) bool { return strings.HasSuffix(flag, "-"+unknown.GetSpecifiedName()) }); i >= 0 {
		return usageError{fmt.Errorf("%w; did you mean %q?", err, known[i])}
	}
	return usageError{fmt.Errorf("%w%s", err, suggest.DidYouMean("--"+unknown.GetSpecifiedName(), known))}
}

// noSuchCommand refuses a word that is none of the command's subcommands.
func noSuchCommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var known []string
	for _, child := range command.Commands() {
		known = append(known, child.Name())
	}
	return usageError{fmt.Errorf("unknown command %q%s", args[0], suggest.DidYouMean(args[0], known))}
}

// arguments marks a wrong number of arguments as a fault of the command line.
func arguments(rule cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if err := rule(command, args); err != nil {
			return usageError{err}
		}
		return nil
	}
}

// notEmpty refuses a flag that was given as "", which would otherwise mean its absence.
func notEmpty(command *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usageError{fmt.Errorf("--%s is empty; is a variable unset?", name)}
		}
	}
	return nil
}

// oneOf checks a flag's value against its choices.
func oneOf(flag, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return usageError{fmt.Errorf("%s takes %s, not %q%s", flag, strings.Join(choices, ", "), value, suggest.DidYouMean(value, choices))}
}

// prints refuses a --format that the command cannot give, before any work is done.
func (a *app) prints(formats ...string) func(*cobra.Command, []string) error {
	return func(*cobra.Command, []string) error {
		return oneOf("--format", cmp.Or(a.flags.format, "text"), formats...)
	}
}
