package cli

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory, but the garbage collector counts it as live.
var ballast []byte

// paceCollector lets a small heap grow further between collections, and a large one less far.
// Left alone, the collector runs a dozen times in a short check, and doubles a monorepo's memory.
func paceCollector() {
	if ballast == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 48<<20)
		debug.SetGCPercent(50)
	}
}
