// Package memo computes each value of a map once, however many goroutines ask.
package memo

import (
	"maps"
	"slices"
	"sync"
)

// Map remembers values and errors by key. The zero value is ready for use.
type Map[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]func() (V, error)
}

// Get returns the key's value, which the first caller's compute supplies.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	entry, ok := m.entries[key]
	if !ok {
		if m.entries == nil {
			m.entries = map[K]func() (V, error){}
		}
		entry = sync.OnceValues(compute)
		m.entries[key] = entry
	}
	m.mu.Unlock()
	return entry()
}

// Values returns the values that were computed without an error, in no order.
func (m *Map[K, V]) Values() []V {
	m.mu.Lock()
	entries := slices.Collect(maps.Values(m.entries))
	m.mu.Unlock()
	var values []V
	for _, entry := range entries {
		if value, err := entry(); err == nil {
			values = append(values, value)
		}
	}
	return values
}

// Has reports whether the key was asked for.
func (m *Map[K, V]) Has(key K) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key] != nil
}
