package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/git/gittest"
	"github.com/schemagate/schemagate/internal/registry/registrytest"
)

func TestANaturalGuessWorksOrSaysWhatToType(t *testing.T) {
	repo, _ := releasable(t, registrytest.Confluent8, shop())
	evidence := filepath.Join(t.TempDir(), "evidence.json")
	run(t, repo, 0, "check", "--offline").says("no base, as this is the first commit")
	run(t, repo, 2, "release", "--version", "1.0").says(`did you mean "--artifact-version"?`)
	run(t, repo, 0, "release", "--evidence", evidence)
	run(t, repo, 0, "trace", "--id", "1", "--evidence-dir", evidence).says("from evidence")
	run(t, repo, 2, "trace", "1").says("put --id")
	run(t, repo, 2, "trace", "--subject", "orders-value", "--version", "1").says(`did you mean "--schema-version"?`)
}

func TestTheMatrixIsWrittenToReportsInItsOwnFormats(t *testing.T) {
	repo, _ := mainWith(t, shop())
	for _, format := range []string{"text", "markdown", "json", "html"} {
		file := filepath.Join(t.TempDir(), "matrix")
		run(t, repo, 0, "matrix", "--report", format+"="+file).says("Rows read")
		written, _ := os.ReadFile(file)
		equal(t, "the "+format+" report", string(written), run(t, repo, 0, "matrix", "--format", format).stdout)
	}
	run(t, repo, 2, "matrix", "--report", "html=absent/matrix.html").says("cannot write")
	run(t, repo, 2, "matrix", "--report", "sarif="+filepath.Join(t.TempDir(), "matrix")).says("--report takes")
}

func TestAFindingInASharedJSONTypeIsPrintedOnce(t *testing.T) {
	const money = `{"type": "object", "properties": {"cents": {"type": "integer", "description": "old"}}}`
	repo := branched(t, gittest.Files{
		"contracts/money.schema.json": money,
		"contracts/order.schema.json": `{"type": "object", "properties": {"total": {"$ref": "money.schema.json"}}}`,
	})
	write(repo, gittest.Files{"contracts/money.schema.json": strings.Replace(money, "old", "new", 1)})
	run(t, repo, 0, "check").says("subjects: money, order", "passed: 1 note;")
}

func TestAYAMLSchemaIndentedWithTabsIsToldSo(t *testing.T) {
	repo := branched(t, gittest.Files{"contracts/order.schema.yaml": "properties:\n\tid: {}\n"})
	run(t, repo, 3, "check", "--all").says("order.schema.yaml:2:1", "spaces, not tabs")
}
