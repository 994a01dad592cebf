"""Replays real agents' commits, each against its parent, and counts those that would be flagged.

Usage: python -m tests.long.replayed_commits CLONE CHECK PATTERN
PATTERN chooses commits by their author or message. CLONE must have what CHECK needs installed, in
ignored folders. It is left at the last commit that was run.
"""

import re
import sys
from collections import Counter

from gitaudit.config.config_toml import Config
from gitaudit.config.loop_toml import Settings
from gitaudit.git.repo import Repo
from gitaudit.loop.iteration.checks import CheckSetup, run_checks
from gitaudit.loop.iteration.replay import replay_old_tests
from gitaudit.loop.result import Result
from gitaudit.replay.plan import plan_replay
from gitaudit.sandbox.wrapper import open_project_sandbox


def outcome_of(setup, commit):
    repo = setup.repo
    base = repo.text("rev-parse", f"{commit}^").strip()
    tree = repo.objects.commit(commit).tree
    if not plan_replay(repo, base, tree, setup.settings.checks):
        return "no second run"
    repo.text("checkout", "--force", "--detach", commit)
    replay = replay_old_tests(setup, base, tree, Result("done")).replay
    if replay.outcome == "failed" and not run_checks(setup).done:
        return "its own tests fail"
    return replay.summary


def measure(path, check, pattern):
    repo = Repo.open(path)
    settings = Settings(checks=(check,))
    sandbox = open_project_sandbox(repo, settings, Config())
    assert sandbox.kind != "none", "Strangers' tests run only in a sandbox."
    setup = CheckSetup(repo, settings, sandbox)
    log = repo.text("log", "-z", "--no-merges", "--min-parents=1", "--format=%H %an%n%B", "origin")
    counts = Counter()
    for commit in [entry[:40] for entry in log.split("\0") if re.search(pattern, entry)]:
        outcome = outcome_of(setup, commit)
        counts[re.split(r":| \(", outcome)[0]] += 1
        print(f"  {commit[:8]} {outcome}", flush=True)
    print(f"{path}: {counts.total()} commits: {dict(counts.most_common())}")


if __name__ == "__main__":
    measure(*sys.argv[1:])
