package cli

import (
	"slices"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
)

// The exit codes. Scripts depend on them, so they never change.
const (
	exitPass        = 0
	exitRejected    = 1
	exitUsage       = 2
	exitInvalid     = 3
	exitNetwork     = 4
	exitAuth        = 5
	exitGit         = 6
	exitState       = 7
	exitBug         = 70
	exitInterrupted = 130
)

// exitCodeOf picks the code that wins, so that 4 means that everything but the registry passed.
func exitCodeOf(result *check.Result) int {
	var earned []int
	for _, failure := range result.Errors {
		earned = append(earned, exitCodeOfClass(failure.Class))
	}
	findings := slices.Clone(result.Findings)
	for _, subject := range result.Subjects {
		findings = append(findings, subject.Findings...)
	}
	for _, f := range findings {
		switch {
		case !result.Fails(f):
		case f.Kind == finding.Invalid:
			earned = append(earned, exitInvalid)
		default:
			earned = append(earned, exitRejected)
		}
	}
	for _, code := range []int{exitBug, exitUsage, exitInvalid, exitRejected, exitState, exitGit, exitAuth, exitNetwork} {
		if slices.Contains(earned, code) {
			return code
		}
	}
	return exitPass
}

func exitCodeOfClass(class check.Class) int {
	switch class {
	case check.ConfigFailure:
		return exitUsage
	case check.NetworkFailure:
		return exitNetwork
	case check.AuthFailure:
		return exitAuth
	case check.GitFailure:
		return exitGit
	case check.StateFailure:
		return exitState
	}
	return exitBug
}
