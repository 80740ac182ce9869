package cli

import "os"

// ballast is never touched, so it takes no memory, but the garbage collector counts it as live.
var ballast []byte

// spareCollector lets the heap grow by a fixed amount more between collections. Left alone, the
// collector starts at 4 MB and runs a dozen times in a short check; a higher GOGC would multiply a large heap.
func spareCollector() {
	if ballast == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 16<<20)
	}
}
