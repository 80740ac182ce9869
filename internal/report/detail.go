package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// Past these, a report for people points at the JSON report.
const (
	maxBreaksShown  = 3
	maxWitnessBytes = 600
)

// detail is one labelled line under a finding. Its text is not yet escaped.
type detail struct {
	label, text string
	// code marks text that is a value, not a sentence.
	code bool
}

// details says the same things in the same order for every format that people read.
// A list of subjects keeps within limit bytes.
func (e *entry) details(limit int) []detail {
	details := e.whoIsHurt(limit)
	details = append(details, e.proof()...)
	if e.DataSafe {
		details = append(details, detail{label: "data", text: "safe; the registry's rules refuse this change, but no message is harmed"})
	}
	if e.Fix != "" {
		details = append(details, detail{label: "fix", text: e.Fix})
	}
	if e.Waiver != nil {
		details = append(details, detail{label: "waived", text: waiverWords(e.Waiver)})
	}
	return details
}

// paragraph is the message and its details as plain lines of at most limit bytes each.
func (e *entry) paragraph(limit int) []string {
	lines := []string{plainWithin(e.Message, limit)}
	for _, d := range e.details(limit) {
		lines = append(lines, d.label+": "+plainWithin(d.text, limit))
	}
	return lines
}

func (e *entry) whoIsHurt(limit int) []detail {
	var details []detail
	breaks := e.distinct(func(o occurrence) string { return o.Breaks })
	subjects := e.subjects()
	switch {
	case len(subjects) > 1:
		details = append(details, detail{label: "subjects", text: nameList(subjects, limit)})
	case len(subjects) == 1 && !strings.Contains(e.File+" "+e.Message+" "+e.Breaks, subjects[0]):
		details = append(details, detail{label: "subject", text: subjects[0]})
	}
	for i, text := range breaks {
		if i == maxBreaksShown && len(breaks) > i+1 {
			if consumers := e.distinct(consumerWords); consumers != nil {
				details = append(details, detail{label: "consumers", text: nameList(consumers, limit)})
			}
			return append(details, detail{label: "breaks", text: fmt.Sprintf("%d more, which --format json lists", len(breaks)-i)})
		}
		details = append(details, detail{label: "breaks", text: text})
	}
	return details
}

func consumerWords(o occurrence) string {
	switch {
	case o.Consumer == nil:
		return ""
	case o.Consumer.Owner == "":
		return o.Consumer.Name
	}
	return o.Consumer.Name + " (" + o.Consumer.Owner + ")"
}

// proof shows the first witness that any occurrence has.
func (e *entry) proof() []detail {
	for _, o := range e.occurrences {
		if o.Witness == nil {
			continue
		}
		value := string(o.Witness.Value)
		var compact bytes.Buffer
		if json.Compact(&compact, o.Witness.Value) == nil {
			value = compact.String()
		}
		return []detail{
			{label: "witness", text: clip(value, maxWitnessBytes), code: true},
			{label: "outcome", text: o.Witness.Outcome},
		}
	}
	return nil
}
