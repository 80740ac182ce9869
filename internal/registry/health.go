package registry

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"sync"
	"time"
)

const (
	// maxStreak is how many requests in a row may fail before the registry counts as
	// down, even though it answers a probe.
	maxStreak = 24
	// maxDenials is how many requests a registry may deny before it has allowed any.
	maxDenials   = 8
	probeTimeout = 5 * time.Second
)

// health tells a registry that fails as a whole from one that has trouble with a
// subject. The first makes every later call fail at once.
type health struct {
	mu       sync.Mutex
	answered bool
	streak   int
	denials  int
	down     *failure
}

func (h *health) outage() *failure {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.down
}

func (h *health) recordAnswer() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answered, h.streak = true, 0
}

// recordFailure returns how far the failure reaches, as far as counting can tell.
func (h *health) recordFailure(f *fault) reach {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f.Status == http.StatusForbidden {
		// Permissions are given by subject, so denials alone prove little.
		if h.denials++; h.answered || h.denials != maxDenials {
			return answer
		}
		return unclear
	}
	// Only failures that took retries make a run slow.
	if f.retry {
		h.streak++
	}
	if h.streak >= maxStreak || f.Class == Auth && !h.answered {
		return everything
	}
	return f.reach
}

// assess decides what a request that failed for good says about the registry.
func (c *connection) assess(ctx context.Context, r *request, f *fault) {
	if f.reach == answer {
		c.health.recordAnswer()
		return
	}
	if c.health.outage() != nil || r.optional && (f.noRoute || f.Status == http.StatusForbidden) {
		return
	}
	if reach := c.health.recordFailure(f); reach == answer || reach == unclear && (c.responds(ctx) || ctx.Err() != nil) {
		return
	}
	c.health.mu.Lock()
	defer c.health.mu.Unlock()
	if c.health.down == nil {
		// Later calls must not take the outage for an answer to their own question.
		c.health.down = &failure{Class: f.Class, Status: f.Status, Code: f.Code, Message: f.Message, Hint: f.Hint}
	}
}

// responds asks, once, a question that concerns no subject and that every product answers.
func (c *connection) responds(ctx context.Context) bool {
	probe := get("/subjects", url.Values{"limit": {"1"}})
	probe.read = openList
	for _, e := range c.endpoints {
		failed := c.attempt(ctx, e, probe, min(c.readTimeout, probeTimeout))
		if failed == nil || failed.Status == http.StatusForbidden && c.health.hasAnswered() {
			return true
		}
	}
	return false
}

func (h *health) hasAnswered() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.answered
}

// openList reads the start of a JSON array.
func openList(decoder *json.Decoder) error {
	token, err := decoder.Token()
	if err == nil && token != json.Delim('[') {
		return replyError("is not a list")
	}
	return err
}
