// Package report renders a check.Result, one function for each format.
//
// It decides nothing: what fails the gate is the Result's to say. Names, docs and
// source lines come from users, and stay text in every format.
package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
)

// Options holds what a report needs besides the result.
type Options struct {
	// Color turns on terminal colours in text.
	Color bool
	// Version is schemagate's own.
	Version string
	// Rules supplies the descriptions of the rules that findings name.
	Rules []finding.Rule
	// ErrorsOnly leaves the closing line out of text.
	ErrorsOnly bool
	// Paths turns a repository path into the one that text shows. It may be nil.
	Paths func(repoPath string) string
}

type format struct {
	name   string
	render func(out *bytes.Buffer, result *check.Result, options Options) error
}

func formats() []format {
	return []format{
		{"text", renderText},
		{"json", renderJSON},
		{"github", renderGitHub},
		{"markdown", renderMarkdown},
		{"sarif", renderSARIF},
		{"junit", renderJUnit},
		{"gitlab", renderGitLab},
	}
}

// Formats lists the names that Write accepts.
func Formats() []string {
	var names []string
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

// Write renders the result in the named format, with one write to w.
func Write(w io.Writer, format string, result *check.Result, options Options) error {
	for _, f := range formats() {
		if f.name != format {
			continue
		}
		var out bytes.Buffer
		if err := f.render(&out, result, options); err != nil {
			return fmt.Errorf("cannot render the %s report: %w", format, err)
		}
		_, err := out.WriteTo(w)
		return err
	}
	return fmt.Errorf("unknown format %q: use one of %s", format, strings.Join(Formats(), ", "))
}
