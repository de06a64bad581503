name: ruleproof
description: Check a game's rules against its contracts, with annotations and a summary of what a pull request changed.

inputs:
  arguments:
    description: Targets and flags for `ruleproof check`, one a line or with spaces between. Quote as in a shell.
    default: ""
  against:
    description: The commit or branch to compare with. Leave it empty to compare with none.
    # A pull request is checked as a merge commit, whose first parent can be newer than the event's base.sha.
    default: ${{ startsWith(github.ref, 'refs/pull/') && format('{0}^1', github.sha) || github.base_ref }}
  accept-losses:
    description: Whether a lost promise or proof may pass.
    default: ${{ contains(github.event.pull_request.labels.*.name, 'accept-rule-losses') }}
  working-directory:
    description: The folder to run in.
    default: .
  python-version:
    description: The Python that runs the rules.
    default: "3.11"
  requirements:
    description: A pip requirements file, if the rules import other packages.
    default: ""
  cache:
    description: Whether to keep verdicts between runs. Only a push, or a scheduled or manual run, saves them.
    default: "true"

outputs:
  reports:
    description: A folder that holds ruleproof.html, .md, .json, .xml and .sarif.
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - name: Install ruleproof
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        REQUIREMENTS: ${{ inputs.requirements }}
      run: |
        # The job's own environment is left alone, and in a container Python cannot find its library without this.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -m venv "$RUNNER_TEMP/ruleproof-venv"
        "$RUNNER_TEMP/ruleproof-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH" ${REQUIREMENTS:+-r "$REQUIREMENTS"}
    - id: cache
      name: Restore earlier verdicts
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        # Machine code is left out: it is quick to make, and the next runner may have another processor.
        path: ${{ runner.temp }}/ruleproof-cache/ruleproof/verdicts
        # An entry cannot be changed, so each run saves under a new key and restores the latest.
        key: ruleproof-${{ runner.os }}-${{ inputs.python-version }}-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}-${{ strategy.job-index }}
        restore-keys: ruleproof-${{ runner.os }}-${{ inputs.python-version }}-${{ github.job }}-
    - id: check
      name: Check the rules
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        ARGUMENTS: ${{ inputs.arguments }}
        AGAINST: ${{ inputs.against }}
        ACCEPT: ${{ inputs.accept-losses }}
        CACHE: ${{ inputs.cache }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        # In a container the checkout belongs to another user, and git would refuse to read it.
        n=${GIT_CONFIG_COUNT:-0}
        export "GIT_CONFIG_KEY_$n=safe.directory" "GIT_CONFIG_VALUE_$n=$GITHUB_WORKSPACE" "GIT_CONFIG_COUNT=$((n + 1))"
        reports=$(mktemp -d "$RUNNER_TEMP/ruleproof-XXXXXX")
        echo "reports=$reports" >> "$GITHUB_OUTPUT"
        # xargs undoes the quoting, and runs nothing that the text holds.
        xargs printf '%s\n' <<< "$ARGUMENTS" > "$RUNNER_TEMP/ruleproof-arguments"
        flags=(--format github)
        while IFS= read -r argument; do
          if [ -n "$argument" ]; then flags+=("$argument"); fi
        done < "$RUNNER_TEMP/ruleproof-arguments"
        for extension in html md json xml sarif; do flags+=(--report "$reports/ruleproof.$extension"); done
        if [ -n "$AGAINST" ]; then
          # actions/checkout fetches one commit alone, and the comparison needs the history back to the merge base.
          head=$(git rev-parse HEAD)
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
            if [ "$AGAINST" = "$head^1" ]; then depth=--deepen=1; else depth=--unshallow; fi
            git fetch --quiet --no-recurse-submodules "$depth" origin "$head"
          fi
          name=${AGAINST%%[~^]*}
          if ! git rev-parse --verify --quiet --end-of-options "$name^{commit}" > /dev/null; then
            if git fetch --quiet --no-recurse-submodules -- origin "${name#origin/}"; then
              AGAINST=$(git rev-parse FETCH_HEAD)${AGAINST#"$name"}
            fi
          fi
          if base=$(git merge-base --end-of-options "$AGAINST" HEAD 2> /dev/null); then AGAINST=$base; fi
          git submodule --quiet foreach --recursive \
            'git rev-parse --is-shallow-repository | grep -q false || git fetch --quiet --unshallow'
          flags+=(--against "$AGAINST")
        fi
        if [ "$ACCEPT" = true ]; then flags+=(--accept-losses); fi
        if [ "$CACHE" != true ]; then flags+=(--no-cache); fi
        XDG_CACHE_HOME="$RUNNER_TEMP/ruleproof-cache" "$RUNNER_TEMP/ruleproof-venv/bin/ruleproof" check "${flags[@]}"
    - name: Save the verdicts
      # A pull request's rules could forge a verdict for a later run, so no event that may check one saves anything.
      if: >-
        !cancelled() && steps.cache.outputs.cache-primary-key && steps.check.outputs.reports &&
        contains(fromJSON('["push", "schedule", "workflow_dispatch"]'), github.event_name)
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/ruleproof-cache/ruleproof/verdicts
        key: ${{ steps.cache.outputs.cache-primary-key }}
