package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schemagate/schemagate/internal/git/gittest"
	"github.com/schemagate/schemagate/internal/registry/registrytest"
)

// storedFiles releases the shop, and gives the text of its evidence and of a snapshot.
func storedFiles(t *testing.T) (repo *gittest.Repo, texts []string) {
	repo, _ = releasable(t, registrytest.Confluent8, shop())
	evidence, snapshot := filepath.Join(t.TempDir(), "evidence.json"), filepath.Join(t.TempDir(), "snapshot.json")
	run(t, repo, 0, "release", "--evidence", evidence)
	run(t, repo, 0, "pull", "--snapshot", snapshot)
	return repo, []string{contentOf(t, evidence), contentOf(t, snapshot)}
}

func TestStoredFilesVerifyAlikeHoweverTheyAreSaved(t *testing.T) {
	repo, texts := storedFiles(t)
	file := filepath.Join(t.TempDir(), "saved.json")
	for _, text := range texts {
		want := run(t, repo, 0, "verify", putFile(t, file, text)).stdout
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for name, saved := range map[string]string{
			"on Windows":          "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
			"as UTF-16":           utf16,
			"in a half-hour zone": strings.ReplaceAll(text, `Z"`, `+05:30"`),
		} {
			equal(t, "the report on a file saved "+name, run(t, repo, 0, "verify", putFile(t, file, saved)).stdout, want)
		}
	}
}

func TestDamageToAStoredFileIsNamedWithItsLine(t *testing.T) {
	repo, texts := storedFiles(t)
	for _, text := range texts {
		for _, damage := range []struct{ pattern, replacement, says string }{
			{`"id": \d+`, `"id": "1"`, `"id" must be a whole number`},
			{`version": 1`, `version": 1.0`, `version" must be a whole number`},
			{`"time": "[^"]*"`, `"time": "2026-01-01 10:00:00"`, `"2026-01-01 10:00:00" is not a time like`},
			{`"url"`, `// "url"`, "not valid JSON"},
			{`orders-value`, "caf\xe9", "not UTF-8"},
		} {
			at := regexp.MustCompile(damage.pattern).FindStringIndex(text)
			file := putFile(t, filepath.Join(t.TempDir(), "damaged.json"), text[:at[0]]+damage.replacement+text[at[1]:])
			run(t, repo, 2, "verify", file).says(fmt.Sprintf("damaged.json:%d: ", 1+strings.Count(text[:at[0]], "\n")), damage.says)
		}
	}
}
