package parallel_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/parallel"
)

func TestMapKeepsTheOrderAndGivesTheFirstError(t *testing.T) {
	squares, err := parallel.Map([]int{1, 2, 3, 4}, func(n int) (int, error) { return n * n, nil })
	if err != nil || !slices.Equal(squares, []int{1, 4, 9, 16}) {
		t.Errorf("got %v, %v", squares, err)
	}
	_, err = parallel.Map([]string{"a", "b", "c"}, func(name string) (int, error) { return 0, errors.New(name) })
	if err == nil || err.Error() != "a" {
		t.Errorf("got %v, want the first item's error", err)
	}
}

func TestAPanicReachesTheCallerWithItsTrace(t *testing.T) {
	crash := func() (int, error) { panic("broken") }
	for name, call := range map[string]func(){
		"Each":  func() { parallel.Each(2, []int{1, 2}, func(int) { _, _ = crash() }) },
		"Start": func() { _, _ = parallel.Start(crash)() },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "broken") || !strings.Contains(cause, "parallel_test.go") {
					t.Errorf("recovered %q", cause)
				}
			}()
			call()
		})
	}
}
