package jsonschema

import (
	"sync"
	"weak"
)

// cached is sync.OnceValue. Unless it is to be kept, the collector may take the value while nobody
// uses it, and it is then built again: a long history would otherwise hold the models of every version.
func cached[T any](keep bool, build func() *T) func() *T {
	if keep {
		return sync.OnceValue(build)
	}
	var mutex sync.Mutex
	var held weak.Pointer[T]
	return func() *T {
		mutex.Lock()
		defer mutex.Unlock()
		value := held.Value()
		if value == nil {
			value = build()
			held = weak.Make(value)
		}
		return value
	}
}
