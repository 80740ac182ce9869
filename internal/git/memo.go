package git

import "sync"

// memo computes the value for each key once.
type memo[V any] struct{ results sync.Map }

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	result, ok := m.results.Load(key)
	if !ok {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(compute))
	}
	return result.(func() (V, error))()
}

// values returns the values that were computed without an error.
func (m *memo[V]) values() []V {
	var values []V
	for _, result := range m.results.Range {
		if value, err := result.(func() (V, error))(); err == nil {
			values = append(values, value)
		}
	}
	return values
}
