# Did a new release fix or revive any of our bugs? docs/matrix.md explains the comparison.
name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

jobs:
  matrix:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    env:
      REPROOF_CACHE_LIMIT: "8" # gigabytes: a runner's disk is small
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Reproof, and Wine for the repros that need Windows
        run: |
          python -m pip install .
          sudo apt-get update -q
          sudo apt-get install -qy --no-install-recommends wine wine64

      - name: Fetch the last results
        uses: actions/cache/restore@v5
        with:
          path: earlier.json
          key: matrix-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: matrix-
      - name: Run the newest releases, and each repro's pinned one
        id: matrix
        run: |
          compare=()
          if [ -f earlier.json ]; then compare=(--compare earlier.json); fi
          code=0
          reproof matrix --newest 2 --max-download 30 --out matrix "${compare[@]}" || code=$?
          if [ -f matrix/summary.md ]; then cat matrix/summary.md >> "$GITHUB_STEP_SUMMARY"; fi
          # The file also carries each release's last judged verdict from night to night.
          # After an error it is not replaced, so the next night is compared with the last whole result.
          case "$code" in
            0 | 1 | 125) cp matrix/results.json earlier.json && echo "whole=true" >> "$GITHUB_OUTPUT" ;;
          esac
          exit "$code"
      - name: Keep the results for the next night
        if: ${{ !cancelled() && steps.matrix.outputs.whole }}
        uses: actions/cache/save@v5
        with:
          path: earlier.json
          key: matrix-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Publish the page
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: matrix
          path: matrix
