package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/schemagate/schemagate/internal/finding"
)

// State is a step in the life of a field or a contract.
type State string

// The states, in order.
const (
	Active      State = "active"
	Deprecated  State = "deprecated"
	NoNewWrites State = "no-new-writes"
	Removed     State = "removed"
)

// Reached reports whether the state is the other one or a later one. Empty means active.
func (s State) Reached(other State) bool {
	order := []State{Active, Deprecated, NoNewWrites, Removed}
	return slices.Index(order, cmp.Or(s, Active)) >= slices.Index(order, other)
}

// NoticeOff is the Notice of a contract that opts out of an inherited one.
const NoticeOff = time.Duration(-1)

// Lifecycle says where a contract and its fields stand. Its members are inherited one by one.
type Lifecycle struct {
	// Notice is how long a field is deprecated before it may be removed.
	Notice *time.Duration
	// State is that of the whole contract.
	State State
	// Fields holds states by dotted path.
	Fields map[string]FieldState
}

// FieldState is the state that the config gives one field.
type FieldState struct {
	State State
	Place finding.Place
}

// Enforced reports whether removals need notice.
func (l Lifecycle) Enforced() bool { return l.Notice != nil && *l.Notice != NoticeOff }

func lifecycle() kind[Lifecycle] {
	period := duration().shape
	notice := declared(scalar(shape{AnyOf: []shape{period, {Enum: []any{"off", false}}}}, func(text string) (time.Duration, error) {
		if strings.EqualFold(text, "off") || strings.EqualFold(text, "false") {
			return NoticeOff, nil
		}
		return parseDuration(text)
	}))
	fieldState := convert(choice(Active, Deprecated, NoNewWrites, Removed), func(s State) FieldState { return FieldState{State: s} })
	fields := placedTable(fieldState, func(s *FieldState) *finding.Place { return &s.Place })
	full := object("lifecycle",
		field("notice", notice, func(l *Lifecycle) **time.Duration { return &l.Notice },
			"How long a field must be deprecated before it is removed: 90d, 2w, 1y, or off."),
		field("state", choice(Active, Deprecated, NoNewWrites), func(l *Lifecycle) *State { return &l.State },
			"The state of the whole contract. Its retention runs out from when it became no-new-writes."),
		field("fields", fields, func(l *Lifecycle) *map[string]FieldState { return &l.Fields },
			"States by dotted field path, besides the deprecation marks in the schema."),
	)
	return orShort(full, convert(notice, func(period *time.Duration) Lifecycle { return Lifecycle{Notice: period} }))
}
