name: Reproof triage
description: >-
  Reproduces and bisects the issue that started the workflow, and leaves a comment and a repro in an artifact.
  It runs a stranger's code, so give its job no permissions and no secrets. action/comment posts the comment.

inputs:
  package:
    description: The package that the reports are about. By default, that of the checkout or of the report.
    default: ""
  seconds:
    description: The time for one report.
    default: "600"
  max-download:
    description: The gigabytes that one report may download.
    default: "4"

outputs:
  verdict:
    description: reproduced, different or untestable.
    value: ${{ steps.triage.outputs.verdict }}
  newest:
    description: The verdict on the newest release. It is empty if that was not run.
    value: ${{ steps.triage.outputs.newest }}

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
        "$RUNNER_TEMP/reproof/bin/python" -I -m pip install -q "$GITHUB_ACTION_PATH"
    - name: Triage the issue
      id: triage
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
        TIME_BUDGET: ${{ inputs.seconds }}
        DOWNLOAD_BUDGET: ${{ inputs.max-download }}
      run: |
        "$RUNNER_TEMP/reproof/bin/python" -I "$GITHUB_ACTION_PATH/action/triage_issue.py"
    - uses: actions/upload-artifact@v7
      with:
        name: reproof-triage
        path: ${{ runner.temp }}/reproof-triage
        overwrite: true
        retention-days: 30
