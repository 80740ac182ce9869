package suggest

import (
	"slices"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{
		"owner", "key", "json_policy", "compatibility", "avro/field-needs-default", "größe",
		"orders-value", "orders-key", "orders-v2-value", "orders-v3-value", "owner",
	}
	for word, want := range map[string][]string{
		"onwer":               {"owner"},
		"kye":                 {"key"},
		"jsonPolicy":          {"json_policy"},
		"JSON-POLICY":         {"json_policy"},
		"compatibilyty":       {"compatibility"},
		"compat":              {"compatibility"},
		"field-needs-default": {"avro/field-needs-default"},
		"grösse":              {"größe"},
		"orders":              {"orders-key", "orders-value", "orders-v2-value"},
		"banana":              nil,
		"k":                   nil,
		"":                    nil,
	} {
		if got := Nearest(word, known); !slices.Equal(got, want) {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestDidYouMean(t *testing.T) {
	known := []string{"topic", "type"}
	if got := DidYouMean("topics", known); got != `; did you mean "topic"?` {
		t.Errorf("got %q", got)
	}
	if got := DidYouMean("owner", known); got != "" {
		t.Errorf("got %q for a word that is near nothing", got)
	}
}
