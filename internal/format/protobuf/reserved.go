package protobuf

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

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
