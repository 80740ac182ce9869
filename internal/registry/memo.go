package registry

import (
	"context"
	"maps"
	"sync"
)

// memo fetches each fact once, however many ask at the same time. Failures are kept
// too, unless they came from the asker's own context.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	facts map[K]*fact[V]
}

type fact[V any] struct {
	once  sync.Once
	known bool // guarded by the memo's mutex
	value V
	err   error
}

func (m *memo[K, V]) entry(key K) *fact[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.facts == nil {
		m.facts = map[K]*fact[V]{}
	}
	if m.facts[key] == nil {
		m.facts[key] = &fact[V]{}
	}
	return m.facts[key]
}

func (m *memo[K, V]) get(ctx context.Context, key K, fetch func() (V, error)) (V, error) {
	for {
		f := m.entry(key)
		f.once.Do(func() {
			f.value, f.err = fetch()
			m.mu.Lock()
			defer m.mu.Unlock()
			f.known = f.err == nil
			if details(f.err).cause != nil && m.facts[key] == f {
				delete(m.facts, key)
			}
		})
		if details(f.err).cause == nil || ctx.Err() != nil {
			return f.value, f.err
		}
	}
}

// put records a fact that came with another, unless it is known or being fetched.
func (m *memo[K, V]) put(key K, value V) {
	f := &fact[V]{known: true, value: value}
	f.once.Do(func() {})
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.facts == nil {
		m.facts = map[K]*fact[V]{}
	}
	if m.facts[key] == nil {
		m.facts[key] = f
	}
}

// peek returns a fact only if it has been fetched.
func (m *memo[K, V]) peek(key K) (value V, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.facts[key]; f != nil && f.known {
		return f.value, true
	}
	return value, false
}

func (m *memo[K, V]) forget(keys ...K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		delete(m.facts, key)
	}
}

func (m *memo[K, V]) forgetIf(matches func(K) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.facts, func(key K, _ *fact[V]) bool { return matches(key) })
}
