name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: fuzzer-inputs
          path: crash-*
          if-no-files-found: ignore
