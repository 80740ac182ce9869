package main

import (
	"testing"

	"github.com/schemagate/schemagate/internal/git/gittest"
)

const (
	orderFile = "contracts/orders/order.avsc"
	moneyFile = "contracts/common/money.avsc"

	needsDefault = "avro/field-needs-default"
)

var (
	idField = field("id", `"string"`)

	orderV1       = record("Order", idField)
	orderOptional = record("Order", idField, field("currency", `"string", "default": "EUR"`))
	orderRequired = record("Order", idField, field("currency", `"string"`))

	orderWithMoney = record("Order", idField, field("total", `"shop.Money"`))
	moneyV1        = record("Money", field("cents", `"long"`))
	moneyOptional  = record("Money", field("cents", `"long"`), field("currency", `"string", "default": "EUR"`))
	moneyRequired  = record("Money", field("cents", `"long"`), field("currency", `"string"`))
)

// orderWithValue is an order whose field "value" has the given type.
func orderWithValue(typeAndMore string) string {
	return record("Order", idField, field("value", typeAndMore))
}

// branched commits the files on main and checks out a new branch.
func branched(t *testing.T, files gittest.Files) *gittest.Repo {
	t.Helper()
	t.Parallel()
	repo := gittest.New(t)
	commit(repo, files)
	repo.Git("checkout", "-q", "-b", "feature")
	return repo
}

func write(repo *gittest.Repo, files gittest.Files) {
	for name, content := range files {
		if content == "" {
			repo.Remove(name)
		} else {
			repo.Write(name, content)
		}
	}
}

func commit(repo *gittest.Repo, files gittest.Files) string {
	write(repo, files)
	return repo.Commit("Change the contracts")
}

// mainWith commits each set of files on main in turn, and returns the hashes.
func mainWith(t *testing.T, commits ...gittest.Files) (*gittest.Repo, []string) {
	t.Helper()
	t.Parallel()
	repo := gittest.New(t)
	var hashes []string
	for _, files := range commits {
		hashes = append(hashes, commit(repo, files))
	}
	return repo, hashes
}

// configFor declares the order's subject, with more settings as YAML flow entries.
func configFor(settings string) string {
	return "version: 1\ncontracts:\n  - {files: " + orderFile + ", subject: orders-value, " + settings + "}\n"
}

// waiver is the config's entry that accepts a finding.
func waiver(fingerprint, expires string) string {
	return "waivers:\n  - {fingerprint: \"" + fingerprint + "\", reason: never produced, owner: payments, expires: " + expires + "}\n"
}
