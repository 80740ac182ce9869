package cli

import (
	"context"
	"time"

	"github.com/schemagate/schemagate/internal/check"
)

func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = check.Crashed(cause)
	}
}

// await returns the outcome of work that writes nothing. At Ctrl-C or the time
// limit the work has a moment to report what it has, and is then abandoned.
func await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	const grace = 500 * time.Millisecond
	var outcome, none T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer recoverInto(&err)
		outcome, err = work()
	}()
	abandon := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { close(abandon) }) })()
	select {
	case err := <-done:
		return outcome, err
	case <-abandon:
		return none, ctx.Err()
	}
}

// showWhenDone awaits work and shows its result.
func (a *app) showWhenDone(work func() (*check.Result, view, error)) error {
	var v view
	result, err := await(a.ctx, func() (result *check.Result, err error) {
		result, v, err = work()
		return result, err
	})
	if err == nil {
		a.show(result, v)
	}
	return err
}
