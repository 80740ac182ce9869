package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/registry/registrytest"
)

func TestEveryReportForPeopleTellsWhatTheCommandDid(t *testing.T) {
	repo, _ := releasable(t, registrytest.Confluent8, shop())
	evidence := filepath.Join(t.TempDir(), "evidence.json")
	for _, c := range []struct {
		args           []string
		exit           int
		text, markdown string
	}{
		{[]string{"drift"}, 7, "drift: 2 differences", "## schemagate: drift\n"},
		{[]string{"release", "--dry-run"}, 0, "would register common/money from", "### Plan\n\n- **would register** `common/money` from"},
		{[]string{"release", "--evidence", evidence}, 0, "released: 2 registered", "- **registered** orders-value as version 1, ID 2, from"},
		{[]string{"drift"}, 0, "no drift: 2 subjects", "## schemagate: no drift\n"},
		{[]string{"verify", evidence}, 0, "verified: evidence", "## schemagate: verified\n"},
		{[]string{"release", "--evidence", repo.Path(configFile) + "/x"}, 2, "release failed", "## schemagate: release failed\n"},
	} {
		folder := t.TempDir()
		in := func(name string) string { return filepath.Join(folder, name) }
		repo.Env["GITHUB_ACTIONS"], repo.Env["GITHUB_STEP_SUMMARY"] = "true", in("summary")
		run(t, repo, c.exit, append(c.args, "--report", "text="+in("text"), "--report", "markdown="+in("markdown"))...).says(c.text)
		for name, want := range map[string]string{"text": c.text, "markdown": c.markdown, "summary": c.markdown} {
			if got, err := os.ReadFile(in(name)); err != nil || !strings.Contains(string(got), want) {
				t.Errorf("the %s of %v lacks %q (%v):\n%s", name, c.args, want, err, got)
			}
		}
	}
}
