name: Liza check
description: Judge a branch by Liza's gates, with annotations and a job summary. It runs the branch's code.
inputs:
  base:
    description: What to compare with. The default is the pull request's target, or else the default branch.
    required: false
  test-cmd:
    description: The command that runs the tests. The default is that of liza.toml, or else the detected one.
    required: false
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false # The project's tests keep the Python that the job chose.
    - name: Install Liza
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/liza"
        "$RUNNER_TEMP/liza/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Check the change
      shell: bash
      env: # A branch's name is a stranger's text, so it is never written into the script.
        LIZA_CHECK_BASE: ${{ inputs.base || format('origin/{0}', github.base_ref || github.event.repository.default_branch) }}
        LIZA_CHECK_TEST_CMD: ${{ inputs.test-cmd }}
      run: |
        "$RUNNER_TEMP/liza/bin/liza" check HEAD --format=github --base="$LIZA_CHECK_BASE" --test-cmd="$LIZA_CHECK_TEST_CMD"
