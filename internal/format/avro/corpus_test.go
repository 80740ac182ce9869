package avro_test

import (
	"fmt"
	"testing"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/format/avro"
	"github.com/schemagate/schemagate/internal/format/formattest"
	"github.com/schemagate/schemagate/internal/schema"
)

func TestCorpusVerdicts(t *testing.T) { formattest.RunVerdicts(t, avro.Engine{}, "avro") }

func TestCorpusTags(t *testing.T) { formattest.RunTags(t, avro.Engine{}, "avro") }

func TestCorpusWitnessRate(t *testing.T) {
	rejected, proved, safe := 0, 0, 0
	for _, c := range formattest.Corpus(t, "generated-avro") {
		candidate, history, err := c.Link(t, avro.Engine{})
		if err != nil || len(history) != 1 {
			continue
		}
		for _, level := range []schema.Level{schema.Backward, schema.Forward} {
			if c.Strict[level].Accepts {
				continue
			}
			rejected++
			witnessed, dataSafe := false, true
			for _, f := range formattest.Judge(candidate, history, level, "") {
				if f.Kind == finding.Compatibility {
					witnessed = witnessed || f.Prove != nil && f.Prove() != nil
					dataSafe = dataSafe && f.DataSafe
				}
			}
			switch {
			case witnessed:
				proved++
			case dataSafe:
				safe++
			default:
				t.Logf("%s has no witness at %s", c.ID, level)
			}
		}
	}
	fmt.Printf("generated-avro.jsonl: %d of %d rejected pairs have a witness; %d more harm no message\n", proved, rejected, safe)
	if proved*100 < 98*(rejected-safe) {
		t.Error("fewer than 98% of the harmful pairs have a witness")
	}
}
