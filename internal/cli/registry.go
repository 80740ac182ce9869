package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/jsonfile"
	"github.com/schemagate/schemagate/internal/registry"
)

// client returns the registry's client, or nil where no URL is set.
func (a *app) client() (*registry.Client, error) {
	options := registry.Options{
		URL: a.flags.registry, ClientConfig: a.flags.path(a.flags.clientConfig), UserAgent: "schemagate/" + versionText(), Warn: a.warn,
	}
	if a.flags.debug {
		options.Debug = a.stderr
	} else if isTerminal(a.stderr) {
		options.Progress = func(done, total int) { showProgress(a.stderr, done, total) }
	}
	client, err := registry.New(options)
	if client == nil && err == nil && options.ClientConfig != "" {
		// A secret that did not arrive leaves an empty file.
		err = &check.Failure{Class: check.ConfigFailure, Message: options.ClientConfig + " has no schema.registry.url, and no other URL is set",
			Hint: "add it, set SCHEMA_REGISTRY_URL, or pass --offline to use no registry"}
	}
	return client, err
}

// requiredClient is client for work that is impossible without a registry.
func (a *app) requiredClient(needer string) (*registry.Client, error) {
	client, err := a.client()
	if client == nil && err == nil {
		err = &check.Failure{Class: check.ConfigFailure, Message: needer + " needs a registry, and no URL is set",
			Hint: "set SCHEMA_REGISTRY_URL or pass --registry; in CI, see that the secret reaches this job"}
	}
	return client, err
}

func showProgress(terminal *os.File, done, total int) {
	const clearLine = "\r\x1b[K"
	if done < total {
		fmt.Fprintf(terminal, "%sreading the registry: %d of %d subjects\r", clearLine, done, total)
	} else {
		fmt.Fprint(terminal, clearLine)
	}
}

// sourceFlags choose what stands for the registry in a command that only reads.
type sourceFlags struct {
	offline, required, noServerCheck bool
	snapshot                         string
}

func (s *sourceFlags) register(command *cobra.Command) {
	command.Flags().BoolVar(&s.offline, "offline", false, "use no network, even if a registry is set")
	command.Flags().StringVar(&s.snapshot, "snapshot", "", "read the registry's state from a `FILE` written by pull, with no network")
	command.Flags().BoolVar(&s.required, "require-registry", false, "exit 2 if no registry is set")
}

// connect fills in the registry that the flags ask for, if any.
func (a *app) connect(s sourceFlags, options *check.Options) error {
	if s.snapshot != "" {
		snapshot, err := a.readSnapshot(s.snapshot)
		if err == nil {
			options.Registry, options.Snapshot = snapshot, s.snapshot
		}
		return err
	}
	var client *registry.Client
	var err error
	switch {
	case s.offline && s.required:
		err = usageError{errors.New("--offline and --require-registry contradict each other")}
	case s.required:
		client, err = a.requiredClient("--require-registry")
	case !s.offline:
		client, err = a.client()
	}
	if client != nil {
		options.Registry = client
	}
	if !s.noServerCheck {
		options.Server = client
	}
	return err
}

func (a *app) readSnapshot(name string) (*registry.Snapshot, error) {
	data, err := jsonfile.Read(a.flags.path(name))
	if err != nil {
		return nil, err
	}
	return registry.DecodeSnapshot(name, data)
}
