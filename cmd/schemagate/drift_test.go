package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemagate/schemagate/internal/git/gittest"
	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/registry/registrytest"
	"github.com/schemagate/schemagate/internal/schema"
)

// drifts requires the differences, each as "subject kind" and its name, version and values.
func (o outcome) drifts(want ...string) {
	o.t.Helper()
	var got []string
	for _, d := range o.Drift {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(d.Subject, d.Kind, d.Name, d.Version, d.Actual, d.Expected)), " "))
	}
	equal(o.t, "the drift", strings.Join(got, "; "), strings.Join(want, "; "))
}

func TestDriftOfSettingsEndsWithApplyConfig(t *testing.T) {
	repo, server := releasable(t, registrytest.Confluent8, gittest.Files{
		configFile:                   "version: 1\ndefaults: {subject: \"{stem}\", compatibility: FULL, json_policy: lenient, mode: READWRITE, normalize: false}\n",
		"contracts/note.schema.json": `{"type": "object"}`, orderFile: orderV1,
	})
	runJSON(t, repo, 7, "drift").drifts("note never_released 0", "order never_released 0")
	run(t, repo, 0, "release")
	server.Configure("order", registry.Settings{Level: schema.Full, Normalize: true})
	server.SetMode("order", registry.ReadOnly)
	writesNothing(t, server, func() {
		runJSON(t, repo, 7, "drift").drifts("note setting compatibility 0 BACKWARD FULL", "note setting json_policy 0 strict lenient",
			"order setting normalize 0 true false", "order setting mode 0 READONLY READWRITE")
		run(t, repo, 7, "drift", orderFile).says("order: mode is READONLY in the registry", "2 differences")
	})
	run(t, repo, 0, "release", "--apply-config")
	runJSON(t, repo, 0, "drift").says(`"drift": []`)
}

func TestDriftOfVersionsAndReferences(t *testing.T) {
	repo, server := releasable(t, registrytest.Confluent8, shop())
	server.Seed(moneySubject, avro(record("Money", field("cents", `"int"`))))
	run(t, repo, 0, "release")
	runJSON(t, repo, 0, "drift").drifts("common/money earlier_version 1")
	server.SoftDelete(moneySubject, 1)

	commit(repo, gittest.Files{moneyFile: moneyOptional})
	runJSON(t, repo, 7, "drift").drifts("common/money unreleased_change 0", "orders-value unreleased_change 0")
	run(t, repo, 0, "release", moneyFile)
	runJSON(t, repo, 7, "drift").drifts("orders-value unreleased_change 0", "orders-value reference_behind shop.Money 1 2 3")
	run(t, repo, 0, "release")
	run(t, repo, 0, "drift").says("no drift")

	server.Seed(ordersSubject, avro(orderOptional))
	runJSON(t, repo, 7, "drift").drifts("orders-value not_latest 2", "orders-value unexplained_version 3")
	server.SoftDelete(ordersSubject, 3)
	run(t, repo, 0, "drift")

	// What a shallow clone or a failing registry hides is neither drift nor its absence.
	runJSON(t, repo.Clone("--depth", "1"), 6, "drift", "--registry", server.URL).drifts()
	server.Inject(registrytest.Fault{Match: `^GET /subjects/orders-value/versions\?`, Status: 503})
	runJSON(t, repo, 4, "drift").drifts()
	server.Heal()
	commit(repo, gittest.Files{orderFile: "{"})
	run(t, repo, 3, "drift").says(orderFile)
}

func TestTheFilesOfAVersionedContractExplainItsVersions(t *testing.T) {
	repo, server := releasable(t, registrytest.Confluent8, gittest.Files{
		configFile: "version: 1\ndefaults: {subject: orders-value, versioned: true}\n", "contracts/order/v1.avsc": orderV1, "contracts/order/v2.avsc": orderOptional,
	})
	server.Seed(ordersSubject, avro(orderV1), avro(orderOptional))
	runJSON(t, repo, 0, "drift").drifts()
	run(t, repo, 0, "trace", "--id", "1").says("contracts/order/v1.avsc")
}
