package cli

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	ballastSize = 48 << 20
	// leastGrowth is in percent. Left alone, the collector doubles a monorepo's memory.
	leastGrowth = 50
	mostGarbage = 200 << 20
)

// ballast is never touched, so it takes no memory, but the garbage collector counts it as live.
// Without it, the collector runs a dozen times in a short check.
var ballast []byte

func paceCollector() {
	if ballast != nil || os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	ballast = make([]byte, ballastSize)
	debug.SetGCPercent(leastGrowth)
	go func() {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
		for range time.Tick(100 * time.Millisecond) {
			metrics.Read(heap)
			debug.SetGCPercent(growth(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
		}
	}()
}

// growth says by how many percent the heap may grow before it is collected. A run that
// has made much garbage gets more room, or it would spend its time marking the same data.
func growth(live, allocated uint64) int {
	live = max(live, ballastSize)
	garbage := min(3*(live-ballastSize), allocated/4, mostGarbage)
	return max(leastGrowth, int(100*garbage/live))
}
