package protobuf

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// roster holds the members of a message or enum, and finds them by number and name.
type roster struct {
	written []*member
	// numbered is sorted. Of members that share a number it holds the last, as the registry does.
	numbered []*member
	required []*member

	// Most comparisons never ask for a name, so the indexes are built on demand.
	namesOnce, jsonNamesOnce sync.Once
	names, jsonNames         map[string]*member
}

// index must be called once written is complete.
func (r *roster) index() {
	for _, m := range r.written {
		if m.label == required {
			r.required = append(r.required, m)
		}
	}
	ascending := true
	for i := 1; i < len(r.written); i++ {
		ascending = ascending && r.written[i-1].number < r.written[i].number
	}
	if ascending {
		r.numbered = r.written
		return
	}
	sorted := slices.Clone(r.written)
	slices.Reverse(sorted)
	slices.SortStableFunc(sorted, func(a, b *member) int { return cmp.Compare(a.number, b.number) })
	r.numbered = slices.CompactFunc(sorted, func(a, b *member) bool { return a.number == b.number })
}

func (r *roster) number(number int32) *member {
	i, found := slices.BinarySearchFunc(r.numbered, number, func(m *member, n int32) int { return cmp.Compare(m.number, n) })
	if !found {
		return nil
	}
	return r.numbered[i]
}

func (r *roster) named(name string) *member {
	r.namesOnce.Do(func() {
		r.names = make(map[string]*member, len(r.written))
		for _, m := range r.written {
			r.names[m.name] = m
		}
	})
	return r.names[name]
}

// jsonNamed finds the first field with that key in Protobuf JSON.
func (r *roster) jsonNamed(name string) *member {
	r.jsonNamesOnce.Do(func() {
		r.jsonNames = make(map[string]*member, len(r.written))
		for _, m := range slices.Backward(r.written) {
			r.jsonNames[m.jsonName()] = m
		}
	})
	return r.jsonNames[name]
}

// greatestNumber is what max means in a range.
func (d *declaration) greatestNumber() int32 {
	if d.isEnum() {
		return math.MaxInt32
	}
	return int32(protowire.MaxValidNumber)
}

// index readies a complete declaration for look-up.
func (d *declaration) index() {
	d.members.index()
	var ranges []numberRange
	for _, statement := range d.reserved {
		ranges = append(ranges, statement.ranges...)
		for _, name := range statement.names {
			if d.reservedNames == nil {
				d.reservedNames = map[string]bool{}
			}
			d.reservedNames[name] = true
		}
	}
	slices.SortFunc(ranges, compareRanges)
	for _, next := range ranges {
		last := len(d.reservedNumbers) - 1
		switch {
		case next.first > next.last:
		case last >= 0 && int64(next.first) <= int64(d.reservedNumbers[last].last)+1:
			d.reservedNumbers[last].last = max(d.reservedNumbers[last].last, next.last)
		default:
			d.reservedNumbers = append(d.reservedNumbers, next)
		}
	}
}

func compareRanges(a, b numberRange) int {
	return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.last, b.last))
}

// reservation returns the reserved range that holds the number.
func (d *declaration) reservation(number int32) (numberRange, bool) {
	i, _ := slices.BinarySearchFunc(d.reservedNumbers, number, func(r numberRange, n int32) int { return cmp.Compare(r.last, n) })
	if i == len(d.reservedNumbers) || d.reservedNumbers[i].first > number {
		return numberRange{}, false
	}
	return d.reservedNumbers[i], true
}

func (d *declaration) reserves(number int32) bool {
	_, found := d.reservation(number)
	return found
}

func (r numberRange) String() string {
	if r.first == r.last {
		return fmt.Sprint(r.first)
	}
	return fmt.Sprintf("%d to %d", r.first, r.last)
}
