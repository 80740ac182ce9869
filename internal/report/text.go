package report

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/schema"
)

// style is a terminal's code for a colour or weight.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "1;36"
)

// These keep a huge name or doc, or a thousand subjects, from flooding the terminal.
const (
	maxLineBytes  = 8000
	maxNamesBytes = 400
)

type textPrinter struct {
	out *bytes.Buffer
	Options
}

func renderText(out *bytes.Buffer, result *check.Result, options Options) error {
	p := textPrinter{out, options}
	if headline, facts := ownClosing(result); headline != "" {
		p.problems(result)
		p.driftNotes(result.Drift)
		if result.Release != nil {
			p.release(result)
		}
		p.verdict(result.ExitCode == 0, headline, facts)
		return nil
	}
	entries := entriesOf(result)
	s := summarize(result, entries)
	p.entries(entries)
	p.waivers(waiverLines(result, entries))
	p.failures(s.failures)
	p.levels(result)
	p.rollouts(result)
	if options.ErrorsOnly {
		out.Truncate(len(bytes.TrimSuffix(out.Bytes(), []byte("\n")))) // the blank line after the last error
	} else {
		p.verdict(s.verdict == passed, s.headline(), s.facts())
	}
	return nil
}

// paint makes text safe and colours it. Everything that is printed passes through it or Plain.
func (p textPrinter) paint(s style, text string) string {
	if !p.Color {
		return Plain(text)
	}
	return "\x1b[" + string(s) + "m" + Plain(text) + "\x1b[0m"
}

func (p textPrinter) entries(entries []*entry) {
	for _, e := range entries {
		p.entry(e)
	}
}

func (p textPrinter) entry(e *entry) {
	color := e.style()
	fmt.Fprintf(p.out, "%s %s %s %s\n", p.paint(bold, p.place(e.Place)+":"), p.paint(color, e.label()+":"),
		plainWithin(e.Message, maxLineBytes), p.paint(faint, "["+e.Rule+"]"))
	if source, ok := excerptOf(e.Place); ok {
		lines := source.lines()
		fmt.Fprintf(p.out, "  %s\n", lines[0])
		if source.marks != "" {
			fmt.Fprintf(p.out, "  %s%s\n", strings.TrimSuffix(lines[1], source.marks), p.paint(color, source.marks))
		}
	}
	for _, d := range e.details(maxLineBytes) {
		p.detail(d.label, d.text)
	}
	p.out.WriteByte('\n')
}

func (e *entry) style() style {
	switch {
	case e.Waiver != nil || e.Severity == finding.Note:
		return cyan
	case e.Severity == finding.Error:
		return red
	}
	return yellow
}

func (p textPrinter) place(place finding.Place) string {
	if place.File == "" {
		return "schemagate"
	}
	if p.Paths != nil {
		place.File = p.Paths(place.File)
	}
	return place.String()
}

func (p textPrinter) detail(label, text string) {
	fmt.Fprintf(p.out, "  %s %s\n", p.paint(bold, label+":"), plainWithin(text, maxLineBytes))
}

func (p textPrinter) waivers(lines []string) {
	if lines != nil {
		fmt.Fprintf(p.out, "%s\n%s\n\n", p.paint(faint, waiverAdvice), strings.Join(lines, "\n"))
	}
}

func (p textPrinter) failures(failures []check.Failure) {
	for _, f := range failures {
		p.failure(f)
	}
}

// failure keeps the lines of a message apart, as it may list several faults of a config.
func (p textPrinter) failure(f check.Failure) {
	lines := strings.Split(strings.TrimSpace(failureWords(f)), "\n")
	fmt.Fprintf(p.out, "%s %s\n", p.paint(red, failureLabel(f)+":"), plainWithin(lines[0], maxLineBytes))
	for _, line := range lines[1:] {
		fmt.Fprintf(p.out, "  %s\n", plainWithin(line, maxLineBytes))
	}
	for line := range strings.Lines(f.Hint) {
		p.detail("hint", strings.TrimSpace(line))
	}
	p.out.WriteByte('\n')
}

// levels says where each level came from, for the subjects whose settings were read from a registry.
func (p textPrinter) levels(result *check.Result) {
	subjects := map[string][]string{}
	for _, subject := range result.Subjects {
		settings := subject.RegistrySettings
		if settings == nil {
			continue
		}
		words := fmt.Sprintf("%s, from %s", subject.Level, subject.LevelFrom)
		if subject.LevelFrom != settings.From {
			words += fmt.Sprintf("; the registry has %s, from %s", settings.Level, settings.From)
		}
		if subject.Type == schema.JSON {
			words += fmt.Sprintf(", with the %s JSON policy", settings.JSONPolicy)
		}
		if settings.Normalize {
			words += ", normalized"
		}
		subjects[words] = append(subjects[words], subject.Subject)
	}
	for _, words := range slices.Sorted(maps.Keys(subjects)) {
		fmt.Fprintf(p.out, "%s %s\n", Plain("level of "+nameList(subjects[words], maxNamesBytes)+":"), Plain(words))
	}
}

func (p textPrinter) rollouts(result *check.Result) {
	for _, r := range rolloutsOf(result) {
		heading := "rollout of " + nameList(r.subjects, maxNamesBytes) + ":"
		if result.FilesOnly {
			heading = "rollout:"
		}
		fmt.Fprintf(p.out, "%s %s\n", Plain(heading), r.words)
	}
}

// problems prints the findings and errors of a command that has a closing line of its own.
func (p textPrinter) problems(result *check.Result) {
	entries := entriesOf(result)
	p.entries(entries)
	p.waivers(waiverLines(result, entries))
	for _, failure := range result.Errors {
		if strings.Contains(failure.Message, failure.Subject+" ") {
			failure.Subject = ""
		}
		p.failure(failure)
	}
}

func (p textPrinter) verdict(good bool, headline string, facts ...string) {
	color := red
	if good {
		color = green
	}
	fmt.Fprintf(p.out, "%s %s\n", p.paint(color, headline+":"), Plain(joinFilled("; ", facts...)))
}
