package matrix

import (
	"bytes"
	_ "embed"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/audience"
	"github.com/schemagate/schemagate/internal/check"
	"github.com/schemagate/schemagate/internal/report"
)

//go:embed page.css
var styles string

// escape makes a user's text safe in an element or a quoted attribute.
func escape(text string) string { return html.EscapeString(report.Plain(text)) }

// writeHTML writes one page that loads nothing and runs no script.
func writeHTML(out *bytes.Buffer, m *check.Matrix) {
	fmt.Fprintf(out, `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Who can read what</title>
<style>
%s</style>
</head>
<body>
<header>
<h1>Who can read what</h1>
<p>Rows read, columns write. A letter in a cell leads to its reason. %s</p>
<ul class="legend">
<li><span class="yes">yes</span> reads every message</li>
<li><span class="risk">risk</span> may lose or alter a value</li>
<li><span class="no">no</span> fails or misreads</li>
<li><span class="unknown">unknown</span> reader not known</li>
<li><span class="outside">(…)</span> outside the replay window</li>
</ul>
</header>
<main>
`, styles, escape(source(m)))
	for _, line := range troubles(m) {
		fmt.Fprintf(out, "<p class=\"trouble\"><strong>Incomplete:</strong> %s</p>\n", escape(line))
	}
	sheets, anchors := make([]sheet, len(m.Subjects)), map[string]string{}
	for i, grid := range slices.Backward(m.Subjects) {
		sheets[i], anchors[grid.Subject] = sheetOf(grid), anchorOf(i)
	}
	if len(sheets) > 1 {
		writeOverview(out, sheets)
	}
	out.WriteString("<section>\n<h2>References</h2>\n")
	writeGraph(out, m.References, anchors)
	out.WriteString("</section>\n")
	for i, s := range sheets {
		s.writeSection(out, anchorOf(i))
	}
	out.WriteString("</main>\n</body>\n</html>\n")
}

func anchorOf(subject int) string { return fmt.Sprintf("s%d", subject+1) }

func writeOverview(out *bytes.Buffer, sheets []sheet) {
	out.WriteString(`<section>
<h2>Subjects</h2>
<div class="scroll"><table class="overview">
<tr><th scope="col">Subject</th><th scope="col">Owner</th><th scope="col">Versions</th><th scope="col">Consumers</th><th scope="col">Consumers that break</th></tr>
`)
	for i, s := range sheets {
		var broken []string
		for _, consumer := range s.Consumers {
			if slices.ContainsFunc(consumer.Reads, func(c audience.Cell) bool { return cell{Cell: c}.breaks() }) {
				broken = append(broken, `<span class="no">`+escape(consumer.Name)+"</span>")
			}
		}
		fmt.Fprintf(out, "<tr><th scope=\"row\"><a href=\"#%s\">%s</a></th><td>%s</td><td>%d</td><td>%d</td><td>%s</td></tr>\n",
			anchorOf(i), escape(s.Subject), escape(s.Owner), len(s.Versions)+s.Omitted, len(s.Consumers), strings.Join(broken, " "))
	}
	out.WriteString("</table></div>\n</section>\n")
}

func (s sheet) writeSection(out *bytes.Buffer, anchor string) {
	fmt.Fprintf(out, "<section id=\"%s\">\n<h2>%s</h2>\n<p>%s</p>\n<div class=\"scroll\"><table class=\"grid\">\n", anchor, escape(s.Subject), escape(s.facts()))
	for _, t := range s.tables {
		fmt.Fprintf(out, `<tbody><tr><th scope="col" class="corner">This %s reads what was written with</th>`, t.heading)
		for _, version := range s.Versions {
			fmt.Fprintf(out, `<th scope="col" title="%s">%s</th>`, escape(describeVersion(version)), escape(version.Label))
		}
		out.WriteString("</tr>\n")
		for _, r := range t.rows {
			fmt.Fprintf(out, `<tr><th scope="row">%s <small>%s</small></th>`, escape(r.name), escape(r.detail))
			for _, c := range r.cells {
				c.writeHTML(out, r.name, anchor)
			}
			out.WriteString("</tr>\n")
		}
		out.WriteString("</tbody>\n")
	}
	out.WriteString("</table></div>\n<ul class=\"notes\">\n")
	for i, note := range s.notes {
		fmt.Fprintf(out, "<li id=\"%s-%s\"><b>%[2]s</b> <span>%s <code>%s</code></span></li>\n", anchor, letter(i), escape(note.Message), escape(note.Rule))
	}
	out.WriteString("</ul>\n</section>\n")
}

func (c cell) writeHTML(out *bytes.Buffer, reader, anchor string) {
	title := []string{escape(reader + " reading " + c.Writer + ":")}
	for _, reason := range c.Reasons {
		title = append(title, escape(reason.Message))
	}
	if len(c.Reasons) == 0 {
		title = append(title, "every message is read")
	}
	class, word := string(c.Result), string(c.Result)
	if c.OutsideReplay {
		class, word, title = "outside", "("+word+")", append(title, "outside the replay window")
	}
	fmt.Fprintf(out, `<td class="%s" title="%s">%s`, class, strings.Join(title, "&#10;"), word)
	for _, note := range c.notes[:min(len(c.notes), mostLetters)] {
		fmt.Fprintf(out, ` <a href="#%s-%s">%[2]s</a>`, anchor, letter(note))
	}
	if len(c.notes) > mostLetters {
		out.WriteString(" …")
	}
	out.WriteString("</td>")
}
