package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemagate/schemagate/internal/git/gittest"
)

// BenchmarkTwelveConsumersOfEachContract reports how much CPU time 12,000 consumers add to
// `check --all` on 1,000 contracts of 20 versions. Of each contract's twelve, four run
// an old release, four share a reader file and four list only what they use.
func BenchmarkTwelveConsumersOfEachContract(b *testing.B) {
	workload := gittest.Workload{Files: 1000, Versions: 20, Commits: 2000, Folders: 50}
	without := gittest.Generate(b, workload)
	with := without.Clone()
	with.Git("tag", "v1", "HEAD~300")
	with.Write(configFile, "include: teams/*.yaml\n")
	for team := range 12 {
		var entries strings.Builder
		for file := range workload.Files {
			reader := [...]string{"{ref: v1}", fmt.Sprintf("{file: readers/event%05d.avsc}", file), "{}"}[team%3]
			fmt.Fprintf(&entries, "  - {name: service%d, owner: team%[1]d, subject: event%05d, reader: %s, uses: [id, field%[1]d]}\n", team, file, reader)
		}
		with.Write(fmt.Sprintf("teams/team%d.yaml", team), "consumers:\n"+entries.String())
	}
	for file := range workload.Files {
		with.Write(fmt.Sprintf("readers/event%05d.avsc", file), gittest.AvroRecord(file, 14))
	}
	with.Commit("Declare the consumers")
	cpu := func(repo *gittest.Repo) time.Duration {
		cmd := command(repo, "check", "--all", "--against", "HEAD")
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	cpu(without) // the first run builds the history index
	cpu(with)
	var plain, declared time.Duration
	for b.Loop() {
		plain, declared = plain+cpu(without), declared+cpu(with)
	}
	b.ReportMetric(plain.Seconds()/float64(b.N), "cpu-s-without")
	b.ReportMetric(100*float64(declared-plain)/float64(plain), "%-added")
}
