package git

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/git/gittest"
	"github.com/schemagate/schemagate/internal/schema"
)

func TestReadingAheadNeverChangesAnAnswer(t *testing.T) {
	t.Parallel()
	g := gittest.New(t)
	var many []string
	for i := range 2*maxRequests + 1 {
		many = append(many, fmt.Sprint("version ", i))
	}
	large := strings.Repeat("a", maxAheadBytes/2+1)
	histories := map[string][]string{
		"many":          many,
		"past a budget": {"first", "second", large + "1", large + "2", "last"},
		"oversized":     {"first", "second", strings.Repeat("a\n", schema.MaxFileSize), "last"},
	}
	g.Import(func(yield func(gittest.Files) bool) {
		for name, versions := range histories {
			for _, content := range versions {
				yield(gittest.Files{name: content})
			}
		}
	})
	eachReader(t, g, func(t *testing.T, r *Repository) {
		history := must(r.History(must(r.Head()), []string{"."}))
		for name, versions := range histories {
			changes := must(history.Changes(name))
			missing := Change{New: strings.Repeat("1", len(changes[0].New))}
			for _, ahead := range [][]Change{changes, append([]Change{changes[0], missing}, changes[1:]...)} {
				release := r.ReadAhead(ahead)
				for i, change := range changes[:len(changes)-1] {
					want := versions[len(versions)-1-i]
					if got := string(must(r.ReadBlob(change.New))); got != want[:min(len(want), schema.MaxFileSize+1)] {
						t.Errorf("%s: version %d reads %.20q", name, i, got)
					}
				}
				if _, err := r.ReadBlob(missing.New); err == nil {
					t.Errorf("%s: a missing blob was read", name)
				}
				release()
				for id := range r.batch.ahead.Range {
					t.Errorf("%s: %s is still held", name, id)
				}
			}
		}
	})
}

func TestAHugeBlobIsNotUnpacked(t *testing.T) {
	t.Parallel()
	g := gittest.New(t)
	g.Write("huge", strings.Repeat("a", maxUnpacked+1))
	g.CommitFile("small", "small")
	g.Commit("Add")
	eachReader(t, g, func(t *testing.T, r *Repository) {
		for kind, files := range threeTrees(r) {
			data := must(files.ReadFile("huge"))
			equal(t, kind+": the length", len(data), schema.MaxFileSize+1)
			equal(t, kind+": whether it was read", data[0] == 'a', kind != "commit")
			equal(t, kind+": the next file", string(must(files.ReadFile("small"))), "small")
		}
	})
}
