# always_run, because pre-commit does not match deleted files and a deleted contract is a finding.
- id: schemagate
  name: schemagate
  description: Check the staged Avro, Protobuf and JSON Schema contracts against git history.
  entry: schemagate check --staged --offline
  language: golang
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"

- id: schemagate-system
  name: schemagate
  description: The same check, with the schemagate that is on PATH.
  entry: schemagate check --staged --offline
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
