package config

import (
	"maps"
	"reflect"
)

// Merge returns the settings with the declared members of over in their place.
// Rules merge by key. A subject is named in one way only, so declaring Subjects
// clears an inherited topic and strategy, and the other way round.
func (s Settings) Merge(over Settings) Settings {
	if over.Subjects != nil {
		s.Topics, s.Strategy = nil, ""
	}
	if over.Topics != nil || over.Strategy != "" {
		s.Subjects = nil
	}
	if s.Rules != nil && over.Rules != nil {
		rules := maps.Clone(s.Rules)
		maps.Copy(rules, over.Rules)
		over.Rules = rules
	}
	// By reflection, so that a new setting cannot be forgotten here.
	merged, declared := reflect.ValueOf(&s).Elem(), reflect.ValueOf(&over).Elem()
	for i := range declared.NumField() {
		if member := declared.Field(i); !member.IsZero() {
			merged.Field(i).Set(member)
		}
	}
	return s
}
