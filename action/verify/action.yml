name: Reproof verify
description: Says whether each test that a pull request adds fails without its change, and passes with it.

inputs:
  base:
    description: The revision without the change. The checkout needs its history, so give it `fetch-depth` 0.
    default: origin/${{ github.base_ref }}
  most-tests:
    description: How many of the new tests to try.
    default: "10"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install Reproof
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/reproof"
        "$RUNNER_TEMP/reproof/bin/python" -I -m pip install -q "$GITHUB_ACTION_PATH/../.."
    - name: Verify the new tests
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        MOST_TESTS: ${{ inputs.most-tests }}
      run: |
        "$RUNNER_TEMP/reproof/bin/python" -I "$GITHUB_ACTION_PATH/verify_new_tests.py"
