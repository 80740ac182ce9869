package avro_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/avro"
	"github.com/schemagate/schemagate/internal/format/formattest"
	"github.com/schemagate/schemagate/internal/schema"
)

func TestWhatPassesIsReadCorrectly(t *testing.T) {
	silent := 0
	for seed := range uint64(1500) {
		g := newGenerator(seed)
		before := g.text()
		var samples []string
		for range 8 {
			samples = append(samples, g.sample(g.root, 6, false))
		}
		for range 1 + g.IntN(3) {
			g.edit()
		}
		writer, reader := stored(t, before), stored(t, g.text())
		if len(compare(reader, writer, finding.Backward)) > 0 {
			continue
		}
		silent++
		for _, sample := range samples {
			message, err := writer.Write([]byte(sample))
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			sent, _ := writer.Read(writer, message)
			if got, err := reader.Read(writer, message); err != nil || !keeps(sent, got) {
				t.Fatalf("seed %d: %v is read as %v, %v\n%s\n%s", seed, sent, got, err, before, g.text())
			}
		}
	}
	if silent < 300 {
		t.Errorf("only %d changes passed", silent)
	}
}

// keeps reports whether every value that both sides name arrived, allowing for promotion.
func keeps(sent, got any) bool {
	switch sent := sent.(type) {
	case map[string]any:
		members, ok := got.(map[string]any)
		for key, value := range sent {
			if other, kept := members[key]; kept && !keeps(value, other) {
				return false
			}
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(sent, items, keeps)
	case int64:
		return got == any(sent) || got == any(float64(sent))
	case string:
		return got == any(sent) || reflect.DeepEqual(got, []byte(sent))
	}
	return reflect.DeepEqual(sent, got)
}

func FuzzCompare(f *testing.F) {
	for seed := range uint64(40) {
		g := newGenerator(seed)
		before := g.text()
		g.edit()
		g.edit()
		f.Add(before, g.text())
	}
	f.Add(order(fieldOf("v", decimalOf(9, 2), `"default":""`)), `{"protocol":"P","types":[`+order(fieldOf("w", "Order", `"default":{}`))+`]}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		formattest.Link(t, avro.Engine{}, files(first), schema.LinkOptions{Normalize: true})
		a, _ := formattest.Link(t, avro.Engine{}, files(first), lenient)
		b, _ := formattest.Link(t, avro.Engine{}, files(second), lenient)
		if a == nil || b == nil {
			return
		}
		for _, found := range compare(a, stored(t, first), finding.Backward) {
			if found.Kind == finding.Compatibility && found.Rule != "avro/ambiguous-alias" {
				t.Errorf("a schema cannot read itself: %s", found.Message)
			}
		}
		backward, forward := compare(b, a, finding.Backward), compare(a, b, finding.Forward)
		if !slices.Equal(codes(backward), codes(forward)) {
			t.Errorf("backward:%s\nforward:%s", formattest.Describe(backward), formattest.Describe(forward))
		}
		summary(slices.Concat(backward, forward, b.Review(a)))
		a.Outline()
		republish(t, a, true)
	})
}

func codes(findings []finding.Finding) []string {
	var codes []string
	for _, f := range findings {
		if f.Kind == finding.Compatibility {
			codes = append(codes, f.RegistryCode)
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func FuzzSample(f *testing.F) {
	for seed := range uint64(20) {
		g := newGenerator(seed)
		f.Add(g.text(), g.sample(g.root, 4, false))
	}
	f.Add(decimalOf(9, 2), "12.5")
	f.Add(logicalOf("long", "timestamp-nanos"), `"2024-05-17T09:30:00Z"`)
	f.Fuzz(func(t *testing.T, text, sample string) {
		s, _ := formattest.Link(t, avro.Engine{}, files(text), lenient)
		if s == nil {
			return
		}
		_, _ = s.Read(s, []byte(sample)) // any bytes may fail, but must not panic
		if message, err := s.Write([]byte(sample)); err == nil {
			if _, err := s.Read(s, message); err != nil {
				t.Errorf("a schema cannot read what it wrote: %v", err)
			}
		}
	})
}
