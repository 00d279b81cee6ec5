name: Reproof comment
description: Posts the comment that Reproof's triage left in an artifact, or updates the one from an earlier run.

inputs:
  token:
    description: A token that may write to issues.
    default: ${{ github.token }}
  author:
    description: The login that the token posts as. Only a comment of this author is ever changed.
    default: github-actions[bot]

runs:
  using: composite
  steps:
    - uses: actions/download-artifact@v7
      with:
        name: reproof-triage
        path: ${{ runner.temp }}/reproof-triage
    - name: Post the comment
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
        AUTHOR: ${{ inputs.author }}
      run: python3 -I "$GITHUB_ACTION_PATH/post_comment.py"
