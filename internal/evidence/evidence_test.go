package evidence

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/schemagate/schemagate/internal/registry"
)

// frozen is evidence as the first release wrote it. Never edit it: users keep theirs for years.
var frozen = filepath.Join("testdata", "v1.json")

func TestVersion1IsReadWithNothingLost(t *testing.T) {
	statement, err := Read(frozen)
	if err != nil {
		t.Fatal(err)
	}
	if order := statement.Predicate.Contracts[1]; order.ID != 3 || order.Path != "contracts/orders/order.avsc" || order.LastChanged.Author != "Test" {
		t.Errorf("the second contract is %+v", order)
	}
	original, _ := os.ReadFile(frozen)
	again, _ := statement.Predicate.Encode()
	var before, after any
	if json.Unmarshal(original, &before) != nil || json.Unmarshal(again, &after) != nil || !reflect.DeepEqual(before, after) {
		t.Errorf("written again, it is\n%s", again)
	}
}

func TestAddedFieldsAreReadAndALaterVersionIsNot(t *testing.T) {
	original, _ := os.ReadFile(frozen)
	for replacement, readable := range map[string]bool{`"added": {}, "version": 1,`: true, `"version": 2,`: false, ``: false} {
		if _, err := Parse("e.json", bytes.Replace(original, []byte(`"version": 1,`), []byte(replacement), 1)); (err == nil) != readable {
			t.Errorf("with %q, the error is %v", replacement, err)
		}
	}
}

func TestRegistriesAreTheSameByAddressOrCluster(t *testing.T) {
	cluster := func(kafka, group string) registry.Identity {
		return registry.Identity{KafkaCluster: kafka, RegistryCluster: group}
	}
	ours := Registry{URL: "https://a.example.com/sr", Identity: cluster("k1", "one")}
	for other, want := range map[Registry]bool{
		{URL: "https://A.example.com:443/sr/"}:                             true,
		{URL: "https://b.example.com,https://a.example.com/sr"}:            true,
		{URL: "https://a.example.com/sr/contexts/.staging"}:                true,
		{URL: "https://a.example.com/sr", Identity: cluster("new", "one")}: true,
		{URL: "https://b.example.com", Identity: cluster("k1", "one")}:     true,
		{URL: "https://b.example.com", Identity: cluster("k1", "two")}:     false,
		{URL: "https://a.example.com/other"}:                               false,
		{URL: "https://a.example.com:8081/sr"}:                             false,
	} {
		if ours.Same(other) != want || other.Same(ours) != want {
			t.Errorf("%+v: want %v", other, want)
		}
	}
	if (Registry{URL: "https://a"}).Same(Registry{URL: "https://b"}) {
		t.Error("two registries without an identity are taken for one")
	}
}
