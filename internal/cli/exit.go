package cli

import (
	"slices"
	"strings"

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
	for _, f := range result.Failing() {
		if f.Kind == finding.Invalid {
			earned = append(earned, exitInvalid)
		} else {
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

// settle gives the result, and the run, the exit code that its findings and errors earn.
func (a *app) settle(result *check.Result) {
	result.ExitCode = exitCodeOf(result)
	if a.interrupt.Err() != nil {
		interrupted := check.Failure{Class: check.InternalFailure, Message: "interrupted"}
		result.Errors = slices.DeleteFunc(result.Errors, func(f check.Failure) bool {
			return f == interrupted || strings.Contains(f.Message, a.interrupt.Err().Error())
		})
		result.Errors, result.ExitCode = append(result.Errors, interrupted), exitInterrupted
	}
	a.exitCode = result.ExitCode
}
