// Package audit holds evidence, git and a registry against each other, and goes
// from a production ID back to its commit. It writes nothing.
package audit

import (
	"fmt"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/parallel"
	"github.com/schemagate/schemagate/internal/registry"
)

// inquire asks about every item, and returns the errors in the items' order.
func inquire[T any](items []T, ask func(T) error) []error {
	_, errs := parallel.Try(registry.Askers, items, func(item T) (struct{}, error) { return struct{}{}, ask(item) })
	return errs
}

func mismatch(subject, format string, args ...any) *check.Failure {
	return &check.Failure{Class: check.StateFailure, Subject: subject, Message: fmt.Sprintf(format, args...)}
}

func newResult(client *registry.Client) *check.Result {
	result := &check.Result{FormatVersion: check.FormatVersion}
	if client != nil {
		result.Registry = &check.Registry{URL: client.URL()}
	}
	return result
}

// countPassed adds the errors to the result, an outage only once, and returns how many were nil.
func countPassed(result *check.Result, errs ...error) (passed int) {
	known := map[check.Failure]bool{}
	for _, failure := range result.Errors {
		known[failure] = true
	}
	for _, err := range errs {
		if err == nil {
			passed++
		}
		for _, failure := range check.Failures("", err) {
			if !known[failure] {
				known[failure], result.Errors = true, append(result.Errors, failure)
			}
		}
	}
	return passed
}
