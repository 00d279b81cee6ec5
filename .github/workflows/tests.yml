# The quick tests and the linters. .ci/run also has the tests that need the index, Wine, a browser or a framework.
name: tests

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.x"] # the oldest that is supported, and the newest release
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - name: Install Reproof, and actionlint for the test of the workflows
        run: |
          python -m venv .venv
          .venv/bin/pip install -q -e '.[dev]'
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >> "$GITHUB_PATH"
      - name: Test
        run: .venv/bin/nox -s tests
      - name: Lint
        if: ${{ !cancelled() }}
        run: .venv/bin/nox -s lint
