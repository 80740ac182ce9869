// Package parallel runs one function over many items.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Each calls do for every item.
func Each[T any](workers int, items []T, do func(T)) {
	Times(workers, len(items), func(i int) { do(items[i]) })
}

// Times calls do with each number below count. A panic in a worker is raised
// again in the caller, where it can be recovered.
func Times(workers, count int, do func(int)) {
	if count == 1 {
		do(0)
		return
	}
	var (
		next    atomic.Int64
		group   sync.WaitGroup
		crashed atomic.Pointer[string]
	)
	for range min(workers, count) {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					crashed.Store(new(withTrace(cause)))
				}
			}()
			for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
				do(int(i))
			}
		})
	}
	group.Wait()
	if cause := crashed.Load(); cause != nil {
		panic(*cause)
	}
}

// Start runs do in the background, and returns a function that waits for its result. A panic is raised there.
func Start[T any](do func() (T, error)) func() (T, error) {
	result := sync.OnceValues(func() (T, error) {
		defer func() {
			if cause := recover(); cause != nil {
				panic(withTrace(cause))
			}
		}()
		return do()
	})
	go func() {
		defer func() { _ = recover() }() // the next call of result panics again
		_, _ = result()
	}()
	return result
}

func withTrace(cause any) string { return fmt.Sprintf("%v\n%s", cause, debug.Stack()) }

// Try returns the result and the error for every item, in order.
func Try[T, R any](workers int, items []T, do func(T) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	Times(workers, len(items), func(i int) { results[i], errs[i] = do(items[i]) })
	return results, errs
}

// Map returns the result for every item in order, or the first item's error.
func Map[T, R any](items []T, do func(T) (R, error)) ([]R, error) {
	return MapOf(runtime.GOMAXPROCS(0), items, do)
}

// MapOf is Map with a given number of workers.
func MapOf[T, R any](workers int, items []T, do func(T) (R, error)) ([]R, error) {
	results, errs := Try(workers, items, do)
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}
