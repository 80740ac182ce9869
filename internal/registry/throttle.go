package registry

import (
	"context"
	"sync"
	"time"
)

const (
	// maxInFlight bounds the requests that are under way at once.
	maxInFlight = 8
	// Askers is how many goroutines keep a client busy, when each also works on what it gets.
	Askers = 2 * maxInFlight
	// calmReplies is how many replies without a 429 win back one request in flight.
	calmReplies = 50
)

// throttle bounds concurrency. A 429 halves the bound and pauses every request.
type throttle struct {
	mu       sync.Mutex
	limit    int
	inFlight int
	calm     int
	resume   time.Time
	// freed is closed and replaced when a request ends.
	freed chan struct{}
}

func newThrottle() *throttle { return &throttle{limit: maxInFlight, freed: make(chan struct{})} }

// enter waits for a turn, and reports false if the context ends first.
func (t *throttle) enter(ctx context.Context) bool {
	for ctx.Err() == nil {
		t.mu.Lock()
		pause, freed := time.Until(t.resume), t.freed
		admitted := pause <= 0 && t.inFlight < t.limit
		if admitted {
			t.inFlight++
		}
		t.mu.Unlock()
		switch {
		case admitted:
			return true
		case pause > 0:
			sleep(ctx, pause)
		default:
			select {
			case <-freed:
			case <-ctx.Done():
			}
		}
	}
	return false
}

func (t *throttle) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inFlight--
	if t.calm++; t.calm >= calmReplies {
		t.calm, t.limit = 0, min(t.limit+1, maxInFlight)
	}
	close(t.freed)
	t.freed = make(chan struct{})
}

func (t *throttle) backOff(pause time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.calm, t.limit = 0, max(t.limit/2, 1)
	if resume := time.Now().Add(pause); resume.After(t.resume) {
		t.resume = resume
	}
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
