name: Release contracts

on:
  push:
    branches: [main]
    paths: [contracts/**, schemagate.yaml]
  workflow_dispatch:

permissions: {}

# One release at a time, and none stopped halfway.
concurrency:
  group: release-contracts
  cancel-in-progress: false

jobs:
  release:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # Holds the registry's address and write credentials. Restrict it to main.
    environment: schema-registry
    permissions:
      contents: write # to push the evidence branch
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go install ./cmd/schemagate

      - name: Fetch earlier evidence
        id: evidence
        run: .github/scripts/evidence-branch open "$RUNNER_TEMP/evidence"

      - name: Register the contracts
        env:
          SCHEMA_REGISTRY_URL: ${{ vars.SCHEMA_REGISTRY_URL }}
          SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO: ${{ secrets.SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO }}
        run: schemagate release --timeout 15m --evidence-dir "$RUNNER_TEMP/evidence" --artifact-version "$(git describe --tags --always)"

      # A release that failed may still have registered something.
      - name: Store the evidence
        id: store
        if: always() && steps.evidence.outcome == 'success'
        run: .github/scripts/evidence-branch store "$RUNNER_TEMP/evidence"

      - name: Keep evidence that could not be pushed
        if: always() && steps.store.outcome == 'failure'
        uses: actions/upload-artifact@v4
        with:
          name: evidence-${{ github.run_attempt }}
          path: ${{ runner.temp }}/evidence
