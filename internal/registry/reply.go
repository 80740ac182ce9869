package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// maxReplySize bounds one reply, after decompression.
	maxReplySize = 32 << 20
	// maxReplyValues bounds it too, since three bytes of text can take forty once they are decoded.
	maxReplyValues = 1_500_000
	// Past largeReplySize, replies are read one at a time, so that their buffers do not add up.
	largeReplySize = 2 << 20
	maxErrorSize   = 1 << 20
	// leastProgress is how much of a reply ends a silence, so that a trickle cannot hold a run up.
	leastProgress = 4 << 10
)

// limitError names the limit that a reply passed.
type limitError string

func (e limitError) Error() string { return "sent a reply larger than the limit of " + string(e) }

// tally measures JSON text as it arrives.
type tally struct {
	size, values      int
	inString, escaped bool
}

func (t *tally) add(text []byte) error {
	t.size += len(text)
	for _, char := range text {
		switch {
		case t.escaped:
			t.escaped = false
		case char == '"':
			t.inString = !t.inString
		case t.inString:
			t.escaped = char == '\\'
		case char == ',':
			t.values++
		}
	}
	switch {
	case t.size > maxReplySize:
		return limitError(fmt.Sprintf("%d MiB", maxReplySize>>20))
	case t.values > maxReplyValues:
		return limitError(fmt.Sprintf("%d values", maxReplyValues))
	}
	return nil
}

// replyBody bounds a body, and remembers why reading it failed.
type replyBody struct {
	ctx    context.Context
	conn   *connection
	source io.Reader
	// watchdog ends the request after a silence as long as patience.
	watchdog *time.Timer
	patience time.Duration

	tally tally
	// nextProgress is the size at which the watchdog is put off again.
	nextProgress int
	hasTurn      bool
	err          error
}

// Read fills the buffer, since a json.Decoder scans white space again after every read.
func (b *replyBody) Read(buffer []byte) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = b.source.Read(buffer[filled:])
		if b.err = b.tally.add(buffer[filled : filled+n]); b.err != nil {
			return 0, b.err
		}
		if filled += n; b.tally.size >= b.nextProgress {
			b.nextProgress = b.tally.size + leastProgress
			b.watchdog.Reset(b.patience)
		}
		if b.tally.size > largeReplySize && !b.hasTurn && err == nil {
			err = b.awaitTurn()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.err = err
	}
	return filled, err
}

func (b *replyBody) awaitTurn() error {
	b.watchdog.Stop() // this silence is ours
	defer b.watchdog.Reset(b.patience)
	select {
	case b.conn.largeReply <- struct{}{}:
		b.hasTurn = true
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
	if passed := b.conn.oversized.Load(); passed != nil {
		return *passed
	}
	return nil
}

func (b *replyBody) release() {
	if b.hasTurn {
		<-b.conn.largeReply
	}
}

// refuseOversized gives up on the whole registry, and on the large replies that wait their turn.
func (c *connection) refuseOversized(e endpoint, passed limitError) *fault {
	c.oversized.Store(&passed)
	f := &fault{failure: failure{Class: Network, Status: http.StatusOK}, reach: everything, delivered: true}
	f.explain(hintURL, "%s %v", e.peer(), passed)
	return f
}

// replyError says what a well-formed reply lacks.
type replyError string

func (e replyError) Error() string { return string(e) }

// foreignReply explains a 200 that is no use. It never repeats the body.
func foreignReply(e endpoint, err error) *fault {
	f := &fault{failure: failure{Class: Network, Status: http.StatusOK}, reach: unclear, delivered: true}
	problem, known := errors.AsType[replyError](err)
	if _, isJSON := errors.AsType[*json.UnmarshalTypeError](err); isJSON {
		problem = "is not what the API describes"
	} else if !known {
		problem = "is not JSON"
	}
	f.explain(hintURL, "%s does not answer as a schema registry: its reply %s", e.peer(), problem)
	return f
}
