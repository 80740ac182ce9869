package config

import (
	"cmp"
	"maps"
	"reflect"
)

// Merge returns the settings with the declared members of over in their place.
// Rules and lifecycle merge by key. A subject is named in one way only, so declaring Subjects
// clears an inherited topic and strategy, and the other way round.
func (s Settings) Merge(over Settings) Settings {
	if over.Subjects != nil {
		s.Topics, s.Strategy = nil, ""
	}
	if over.Topics != nil || over.Strategy != "" {
		s.Subjects = nil
	}
	over.Rules = mergeByKey(s.Rules, over.Rules)
	over.Lifecycle.Notice, over.Lifecycle.State = cmp.Or(over.Lifecycle.Notice, s.Lifecycle.Notice), cmp.Or(over.Lifecycle.State, s.Lifecycle.State)
	over.Lifecycle.Fields = mergeByKey(s.Lifecycle.Fields, over.Lifecycle.Fields)
	// By reflection, so that a new setting cannot be forgotten here.
	merged, declared := reflect.ValueOf(&s).Elem(), reflect.ValueOf(&over).Elem()
	for i := range declared.NumField() {
		if member := declared.Field(i); !member.IsZero() {
			merged.Field(i).Set(member)
		}
	}
	return s
}

func mergeByKey[V any](under, over map[string]V) map[string]V {
	if over == nil {
		return under
	}
	merged := make(map[string]V, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}
