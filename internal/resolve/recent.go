package resolve

import (
	"cmp"
	"sync"
)

// recentBytes is how much text a generation holds: the whole history of several ordinary contracts.
const recentBytes = 256 << 10

// recent holds the last texts that were parsed in passing. A consumer's reader is
// most often one of the versions that the contract's history has just led through.
type recent struct {
	mu         sync.Mutex
	young, old map[blob]*Parsed
	youngBytes int
}

func (r *recent) get(key blob) *Parsed {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.young[key], r.old[key])
}

func (r *recent) put(key blob, parsed *Parsed) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young == nil || r.youngBytes > recentBytes {
		r.young, r.old, r.youngBytes = map[blob]*Parsed{}, r.young, 0
	}
	if r.young[key] == nil {
		r.young[key], r.youngBytes = parsed, r.youngBytes+len(parsed.Text.Content)
	}
}
