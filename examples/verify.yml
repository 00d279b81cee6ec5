# Copy this to .github/workflows/. Replace OWNER with the account that holds Reproof, and COMMIT with a commit of it.
name: verify

on: pull_request # never pull_request_target, since the pull request's code runs

permissions:
  contents: read

jobs:
  new-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/reproof/action/verify@COMMIT
