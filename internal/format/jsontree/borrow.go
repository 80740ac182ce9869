package jsontree

import "sync"

// Borrow is Parse for a caller that keeps little of the tree. Once use returns, the values
// serve another text, so use must Clone those that it keeps.
func Borrow(content string, dialect Dialect, use func(*Value)) error {
	spare := stocks.Get().(*stock)
	defer stocks.Put(spare)
	spare.used = 0
	value, err := (&parser{content: content, dialect: dialect, stock: spare}).document()
	if err == nil {
		use(value)
	}
	return err
}

// stock holds values for reuse, with the room for their items and members.
type stock struct {
	values [1024]Value
	used   int
}

var stocks = sync.Pool{New: func() any { return &stock{} }}

// take returns an empty value. The stock may be nil.
func (s *stock) take() *Value {
	if s == nil || s.used == len(s.values) {
		return &Value{}
	}
	value := &s.values[s.used]
	s.used++
	value.Text, value.Items, value.Members = "", value.Items[:0], value.Members[:0]
	return value
}

// Clone copies a value with all that it holds. The receiver may be nil.
func (v *Value) Clone() *Value {
	if v == nil {
		return nil
	}
	clone := &Value{Kind: v.Kind, Text: v.Text, Span: v.Span}
	for _, item := range v.Items {
		clone.Items = append(clone.Items, item.Clone())
	}
	for _, member := range v.Members {
		member.Value = member.Value.Clone()
		clone.Members = append(clone.Members, member)
	}
	return clone
}
