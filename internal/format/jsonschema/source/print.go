package source

import "github.com/schemagate/schemagate/internal/format/jsontree"

// Printer writes values so that those it takes for equal have the same text.
type Printer struct {
	SortKeys bool
	// Number respells a number.
	Number func(text string) string
}

// Key identifies a value as validators do: 1 is 1.0, and key order is nothing.
func Key(value *jsontree.Value) string {
	return string(Printer{SortKeys: true, Number: ByValue}.Append(nil, value))
}

// Append appends the value's text.
func (p Printer) Append(out []byte, value *jsontree.Value) []byte {
	switch value.Kind {
	case jsontree.Number:
		return append(out, p.Number(value.Text)...)
	case jsontree.Array:
		out = append(out, '[')
		for _, item := range value.Items {
			out = append(p.Append(out, item), ',')
		}
		return append(out, ']')
	case jsontree.Object:
		members := value.Members
		if p.SortKeys {
			members = SortedMembers(value)
		}
		out = append(out, '{')
		for _, member := range members {
			out = append(p.Append(append(jsontree.AppendQuoted(out, member.Key), ':'), member.Value), ',')
		}
		return append(out, '}')
	}
	return value.AppendJSON(out)
}
