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
	// Past largeReplySize, replies are read one at a time, so that their buffers do not add up.
	largeReplySize = 2 << 20
	maxErrorSize   = 1 << 20
)

var errTooLarge = fmt.Errorf("sent a reply larger than the limit of %d MiB", maxReplySize>>20)

// replyBody bounds a body, and remembers why reading it failed.
type replyBody struct {
	ctx    context.Context
	conn   *connection
	source io.Reader
	// watchdog ends the request after a silence as long as patience.
	watchdog *time.Timer
	patience time.Duration

	size    int
	hasTurn bool
	err     error
}

// Read fills the buffer, since a json.Decoder scans white space again after every read.
func (b *replyBody) Read(buffer []byte) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var n int
		n, err = b.source.Read(buffer[filled:])
		b.watchdog.Reset(b.patience)
		filled, b.size = filled+n, b.size+n
		if b.size > maxReplySize {
			filled, err = 0, errTooLarge
		} else if b.size > largeReplySize && !b.hasTurn && err == nil {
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
	refused := b.conn.oversized.Load()
	defer b.watchdog.Reset(b.patience)
	select {
	case b.conn.largeReply <- struct{}{}:
		b.hasTurn = true
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
	if b.conn.oversized.Load() > refused {
		return errTooLarge
	}
	return nil
}

func (b *replyBody) release() {
	if b.hasTurn {
		<-b.conn.largeReply
	}
}

// refuseOversized gives up on the whole registry, and on the large replies that wait their turn.
func (c *connection) refuseOversized(e endpoint) *fault {
	c.oversized.Add(1)
	f := &fault{failure: failure{Class: Network, Status: http.StatusOK}, reach: everything, delivered: true}
	f.explain(hintURL, "%s %v", e.peer(), errTooLarge)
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
