package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/schemagate/schemagate/internal/git/gittest"
)

var updateGuide = flag.Bool("update-guide", false, "write the program's output into the guide")

// TestTheGuideIsTrue follows the guide. A block with file= writes or patches that file, a console
// block is run, and a paragraph that starts with "N days later" lets that time pass.
func TestTheGuideIsTrue(t *testing.T) {
	t.Parallel()
	const page = "../../docs/guide-expand-contract.md"
	data, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	written, repo := strings.ReplaceAll(string(data), "\r\n", "\n"), gittest.New(t)
	repo.Now = time.Now().Add(-time.Hour)
	var codes []string
	step := regexp.MustCompile("(?ms)^```(\\w+)(?: file=(\\S+))?\n(.*?)^```$|^(\\d+) days later")
	actual := step.ReplaceAllStringFunc(written, func(block string) string {
		parts := step.FindStringSubmatch(block)
		language, file, body := parts[1], parts[2], parts[3]
		switch days, _ := strconv.Atoi(parts[4]); {
		case days > 0:
			ageHistory(t, repo, days)
		case language == "console":
			return "```console\n" + runTranscript(t, repo, body, &codes) + "```"
		case language == "diff":
			applyGuideDiff(t, repo, file, regexp.MustCompile(`expires: [\d-]+`).ReplaceAllString(body, "expires: 2999-01-01"))
		default:
			repo.Write(file, body)
		}
		return block
	})
	equal(t, "the run of exit codes", strings.Join(codes, ", "), "check 1, check 0, check 1, check 0, matrix 0, retire 1, check 0, retire 1, retire 0")
	varying := regexp.MustCompile(`\b[0-9a-f]{7}\b|\d{4}-\d\d-\d\d( \d\d:\d\d)?`)
	if *updateGuide {
		err = os.WriteFile(page, []byte(strings.ReplaceAll(actual, "2999-01-01", "2027-03-01")), 0o644)
	} else if varying.ReplaceAllString(actual, "") != varying.ReplaceAllString(written, "") {
		err = fmt.Errorf("the guide is out of date; run this test with -update-guide to make it:\n%s", actual)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// runTranscript runs the lines that start with "$ ", and returns them with what schemagate printed.
func runTranscript(t *testing.T, repo *gittest.Repo, transcript string, codes *[]string) string {
	t.Helper()
	var out strings.Builder
	for line := range strings.Lines(transcript) {
		typed, isCommand := strings.CutPrefix(line, "$ ")
		if !isCommand {
			continue
		}
		out.WriteString(line)
		words := regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(typed, -1)
		if words[0] == "git" {
			repo.Git(words[1:]...)
			continue
		}
		printed, err := command(repo, words[1:]...).CombinedOutput()
		out.Write(printed)
		*codes = append(*codes, fmt.Sprint(words[1], " ", exitCode(err)))
	}
	return out.String()
}

func applyGuideDiff(t *testing.T, repo *gittest.Repo, file, diff string) {
	t.Helper()
	var before, after string
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	content, err := os.ReadFile(repo.Path(file))
	if err != nil || strings.Count(string(content), before) != 1 {
		t.Fatalf("%s does not hold this exactly once (%v):\n%s", file, err, before)
	}
	repo.Write(file, strings.Replace(string(content), before, after, 1))
}

// ageHistory moves every commit into the past, since the clock cannot be moved forward.
func ageHistory(t *testing.T, repo *gittest.Repo, days int) {
	t.Helper()
	stream := regexp.MustCompile(`> \d{10} `).ReplaceAllStringFunc(repo.Git("fast-export", "--all"), func(stamp string) string {
		seconds, _ := strconv.Atoi(strings.Trim(stamp, "> "))
		return fmt.Sprintf("> %d ", seconds-days*24*60*60)
	})
	load := repo.Command("fast-import", "--force", "--quiet")
	load.Stdin = strings.NewReader(stream + "\n")
	if output, err := load.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
