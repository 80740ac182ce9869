package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/schemagate/schemagate/internal/git/gittest"
)

// BenchmarkOneChangeInALongHistory checks one edited file among 1,000 contracts
// with 20 versions each, in 20,000 commits, and reports its time as a multiple of
// `git log`'s. "first" has no history index yet.
func BenchmarkOneChangeInALongHistory(b *testing.B) {
	workload := gittest.Workload{Files: 1000, Versions: 20, Commits: 20_000, Folders: 50}
	repo := gittest.Generate(b, workload)
	repo.Write(workload.Path(500), gittest.AvroRecord(500, 20))
	started := time.Now()
	repo.Git("log", "--first-parent", "--raw", "--", "contracts")
	gitLog := time.Since(started)

	for _, name := range []string{"first", "later"} {
		b.Run(name, func(b *testing.B) {
			var peak int64
			for b.Loop() {
				if name == "first" {
					if err := os.RemoveAll(filepath.Join(repo.Dir, ".git", "schemagate")); err != nil {
						b.Fatal(err)
					}
				}
				cmd := command(repo, "check")
				if output, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, output)
				}
				peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(gitLog), "x-git-log")
			b.ReportMetric(float64(peak)/1024, "peak-MB")
		})
	}
}
