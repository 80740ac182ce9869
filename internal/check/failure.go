package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/git"
	"github.com/schemagate/schemagate/internal/registry"
)

// Failures says what class of trouble an error is; joined errors give one failure each.
// What is neither git's nor the registry's is usage, configuration or local I/O.
func Failures(subject string, err error) []Failure {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var failures []Failure
		for _, part := range joined.Unwrap() {
			failures = append(failures, Failures(subject, part)...)
		}
		return failures
	}
	if err == nil {
		return nil
	}
	failure := Failure{Class: ConfigFailure, Subject: subject, Message: err.Error()}
	if known, ok := errors.AsType[*Failure](err); ok {
		failure.Class, failure.Hint, failure.Subject = known.Class, known.Hint, cmp.Or(known.Subject, subject)
	} else if missing, ok := errors.AsType[*git.Error](err); ok {
		failure.Class, failure.Hint = GitFailure, missing.Hint
	} else if remote, ok := errors.AsType[*registry.Error](err); ok {
		failure.Class, failure.Hint = classOf(remote), remote.Hint
	} else if errors.Is(err, context.DeadlineExceeded) {
		failure = Failure{Class: NetworkFailure, Message: "the run took longer than its time limit", Hint: "raise --timeout"}
	}
	return []Failure{failure}
}

func classOf(err *registry.Error) Class {
	switch err.Class {
	case registry.Auth:
		return AuthFailure
	case registry.Config, registry.NotCovered:
		return ConfigFailure
	case registry.NotPermitted:
		return StateFailure
	}
	return NetworkFailure
}

// Crashed describes a recovered panic. Call it from the deferred function, while the stack is still there.
func Crashed(cause any) *Failure {
	return &Failure{
		Class: InternalFailure, Message: fmt.Sprintf("schemagate crashed, which is a bug: %v", cause),
		Hint: "please report it with the file and this trace:\n" + strings.ReplaceAll(string(debug.Stack()), "\t", "  "),
	}
}

// Failed returns the result of a run that could not start.
func Failed(err error) *Result {
	return &Result{FormatVersion: FormatVersion, Errors: Failures("", err)}
}

func (g *Gate) fail(subject string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failures = append(g.failures, Failures(subject, err)...)
}

// Failures lists the trouble so far. A cause that several subjects share is given once, without a subject.
func (g *Gate) Failures() []Failure {
	g.mu.Lock()
	defer g.mu.Unlock()
	sorted := slices.Clone(g.failures)
	slices.SortStableFunc(sorted, func(a, b Failure) int { return cmp.Compare(a.Subject, b.Subject) })
	var failures []Failure
	seen := map[string]int{}
	for _, failure := range sorted {
		if i, repeated := seen[failure.Message]; !repeated {
			seen[failure.Message] = len(failures)
			failures = append(failures, failure)
		} else if failures[i].Subject != failure.Subject {
			failures[i].Subject = ""
		}
	}
	return failures
}
