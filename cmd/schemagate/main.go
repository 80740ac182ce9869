// Command schemagate gates changes to Avro, Protobuf and JSON Schema event contracts.
package main

import (
	"os"

	"github.com/schemagate/schemagate/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr))
}
