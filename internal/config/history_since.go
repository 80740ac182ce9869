package config

import (
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/schemagate/schemagate/internal/finding"
)

// DateAdvice says how history_since takes a date.
const DateAdvice = "write a date as year, month and day, like 2027-03-01"

// otherDate leaves out 2020.01.31, 20.01.31 and 20200131, which are common as tags.
var otherDate = lazyRegexp(`^(\d{1,4}[-/]\d\d?[-/]\d{1,4}(T.*)?|\d\d?\.\d\d?\.\d{4}|\d{1,4}[-/.][A-Za-z]{3,9}[-/.]\d{1,4})$`)

// LooksLikeDate reports whether a history_since that names no revision was meant as a date.
// The text alone cannot tell, since 31/01/2020 is a valid name for a tag.
func LooksLikeDate(since string) bool { return otherDate().MatchString(since) }

func historyStart() kind[string] {
	return textual(parseRevisionOrDate).then(func(d *decoder, node *yaml.Node, since *string) {
		if d.historyStarts == nil {
			d.historyStarts = map[string]finding.Place{}
		}
		if _, seen := d.historyStarts[*since]; !seen {
			d.historyStarts[*since] = d.place(node)
		}
	})
}

func parseRevisionOrDate(text string) (string, error) {
	if dateSyntax().MatchString(text) {
		_, err := parseDate(text)
		return text, err
	}
	if _, err := parseRevision(text); err != nil {
		return "", fmt.Errorf("%w; %s", err, DateAdvice)
	}
	return text, nil
}
