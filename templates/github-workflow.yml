# Save as .github/workflows/gitaudit.yml, and make its `verify` job a required check.
#
# Set the repository variable GITAUDIT_SOURCE to gitaudit's git URL and a commit that you trust:
#   https://HOST/PATH/gitaudit.git@COMMIT
# GITAUDIT_ROOT_KEY, if set, is the fingerprint of the maintainer who adopted gitaudit.
#
# In a public repository GitHub blocks `pull_request_target`, so no pull request can pass, until an
# admin allows this file its three events under Settings > Actions > Policies.
name: gitaudit

on:
  # With `pull_request`, a pull request could rewrite this file and so pass itself.
  # Its commits are fetched and read below, but never checked out or run.
  pull_request_target:
    types: [opened, synchronize, reopened, edited]
  # A merge queue waits for this. A pull request joins the queue only once it has passed above.
  merge_group:
  push:

permissions:
  contents: read

jobs:
  verify:
    # A push has another name, so that it can never stand in for the required check.
    name: ${{ github.event_name == 'push' && 'verify-history' || 'verify' }}
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 10
    env:
      SOURCE: ${{ vars.GITAUDIT_SOURCE }}
      ROOT_KEY: ${{ vars.GITAUDIT_ROOT_KEY }}
      DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      BASE_REF: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
      HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
    steps:
      - name: Install gitaudit
        run: pipx install "git+${SOURCE:?Set the repository variable GITAUDIT_SOURCE}"

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          # Left to itself, it would check out the queued pull requests.
          ref: ${{ github.event_name == 'merge_group' && github.event.merge_group.base_ref || '' }}

      - name: Verify the pull request by its base's policy
        if: github.event_name != 'push'
        run: |
          BASE="refs/remotes/origin/${BASE_REF#refs/heads/}"
          git remote set-head origin "$DEFAULT_BRANCH"
          git fetch --no-tags origin "$HEAD"
          gitaudit verify --github ${ROOT_KEY:+--root-key "$ROOT_KEY"} --onto "$BASE" "$BASE..$HEAD"

      - name: Put the pull request's report in the job summary
        if: ${{ !cancelled() && github.event_name == 'pull_request_target' }}
        continue-on-error: true
        # GitHub drops a summary of over 1 MiB.
        run: |
          gitaudit report "refs/remotes/origin/$BASE_REF..$HEAD" -o "$RUNNER_TEMP/report.md"
          head -c 1000000 "$RUNNER_TEMP/report.md" >> "$GITHUB_STEP_SUMMARY"

      - name: Verify the default branch
        if: github.event_name == 'push'
        run: |
          git remote set-head origin "$DEFAULT_BRANCH"
          gitaudit verify --github ${ROOT_KEY:+--root-key "$ROOT_KEY"}
