name: Contracts

# No path filter: a required check that is skipped by one never reports.
on:
  pull_request:
  merge_group:

# No secret and no write permission, so it is the same for forks.
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: ./
