package report

import "testing"

func TestACommandInAHintCanBeCopied(t *testing.T) {
	for text, want := range map[string]string{
		"run `schemagate release --apply-config`, or wait": "run `schemagate release --apply-config`, or wait",
		"run `git fetch origin main` for @all":             "run `git fetch origin main` for `@all`",
	} {
		if got := Prose(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}
