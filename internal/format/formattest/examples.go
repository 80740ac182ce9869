package formattest

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// RunExamples checks each rule of an engine against its example: the rule fires
// on new/, its advice in fixed/ passes, and the near miss in near/ leaves it silent.
func RunExamples(t *testing.T, engine schema.Engine) {
	for _, rule := range engine.Rules() {
		t.Run(rule.ID, func(t *testing.T) {
			archive, err := txtar.ParseFile(filepath.Join(Root(t), "internal", "rules", "examples", rule.ID+".txtar"))
			if err != nil {
				t.Fatal(err)
			}
			for _, folder := range []string{"new", "fixed", "near"} {
				findings := runExample(t, engine, archive, folder)
				fires := slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Rule == rule.ID })
				fails := slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error })
				if fires != (folder == "new") || fails && folder == "fixed" {
					t.Errorf("%s/ gives:%s", folder, Describe(findings))
				}
			}
		})
	}
}

// runExample judges a folder against older/ and old/, where the example has them.
func runExample(t *testing.T, engine schema.Engine, archive *txtar.Archive, folder string) []finding.Finding {
	level, policy := schema.Backward, schema.Strict
	for line := range strings.Lines(string(archive.Comment)) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case "compatibility":
			level = schema.Level(value)
		case "json_policy":
			policy = schema.JSONPolicy(value)
		}
	}
	var history []schema.Schema
	for _, earlier := range []string{"older", "old"} {
		if version := exampleVersion(archive, earlier); version.Main != "" {
			history = append(history, MustLink(t, engine, version, schema.LinkOptions{Lenient: true}))
		}
	}
	version := exampleVersion(archive, folder)
	if version.Main == "" {
		t.Fatalf("the example has no %s/", folder)
	}
	candidate, faults := Link(t, engine, version, schema.LinkOptions{})
	if candidate == nil {
		return faults
	}
	return everything(candidate, history, level, policy)
}

func exampleVersion(archive *txtar.Archive, folder string) Version {
	version := Version{Files: Texts{}}
	if folder != "new" {
		breaking := exampleVersion(archive, "new")
		maps.Copy(version.Files, breaking.Files)
		delete(version.Files, breaking.Main)
	}
	for _, file := range archive.Files {
		if name, ok := strings.CutPrefix(file.Name, folder+"/"); ok {
			version.Files[name] = string(file.Data)
			if version.Main == "" {
				version.Main = name
			}
		}
	}
	return version
}
