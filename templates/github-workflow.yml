# Save as .github/workflows/gitaudit.yml, and make its `verify` job a required check.
#
# Set the repository variable GITAUDIT_SOURCE to gitaudit's git URL and a commit that you trust:
#   https://HOST/PATH/gitaudit.git@COMMIT
# GITAUDIT_ROOT_KEY, if set, is the fingerprint of the maintainer who adopted gitaudit.
name: gitaudit

on:
  # With `pull_request`, a pull request could rewrite this file and so pass itself.
  # Its commits are fetched and read below, but never checked out or run.
  pull_request_target:
    types: [opened, synchronize, reopened, edited]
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
    steps:
      - name: Install gitaudit
        run: pipx install "git+${SOURCE:?Set the repository variable GITAUDIT_SOURCE}"

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0

      - name: Verify the pull request by its base's policy
        if: github.event_name != 'push'
        env:
          BASE: refs/remotes/origin/${{ github.event.pull_request.base.ref }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          git remote set-head origin "$DEFAULT_BRANCH"
          git fetch --no-tags origin "$HEAD"
          gitaudit verify --github ${ROOT_KEY:+--root-key "$ROOT_KEY"} --onto "$BASE" "$BASE..$HEAD"

      - name: Verify the default branch
        if: github.event_name == 'push'
        run: |
          git remote set-head origin "$DEFAULT_BRANCH"
          gitaudit verify --github ${ROOT_KEY:+--root-key "$ROOT_KEY"}
