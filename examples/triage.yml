# Copy this to .github/workflows/. Replace OWNER with the account that holds Reproof, and COMMIT with a commit of it.
name: triage

on:
  issues:
    types: [opened, edited, labeled]

permissions: {}

concurrency:
  group: triage-${{ github.event.issue.number }}
  cancel-in-progress: true

jobs:
  # The report's code runs here. Give this job no permissions, no secrets and no cache.
  reproduce:
    if: contains(github.event.issue.labels.*.name, 'bug')
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5 # for the package's name, and for the history in which to find the commit
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/reproof@COMMIT

  comment:
    needs: reproduce
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      issues: write
    steps:
      - uses: OWNER/reproof/action/comment@COMMIT
