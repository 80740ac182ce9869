package jsontree_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

func TestClonesOfBorrowedTreesOutliveThem(t *testing.T) {
	texts := []string{`{"a": [1, {"b": null}], "c": "d"}`, `[[], {}, "e", [true]]`, "[" + strings.Repeat(`{"f": 2},`, 2000) + "3]", `4`}
	var clones []*jsontree.Value
	for _, text := range texts {
		if err := jsontree.Borrow(text, jsontree.Dialect{}, func(v *jsontree.Value) { clones = append(clones, v.Clone()) }); err != nil {
			t.Fatal(err)
		}
	}
	for i, text := range texts {
		if want, _ := jsontree.Parse(text, jsontree.Dialect{}); !reflect.DeepEqual(clones[i], want) {
			t.Errorf("%.40s became %.40s", text, clones[i].JSON())
		}
	}
}
