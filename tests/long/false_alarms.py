"""Counts the agents' commits in real clones that would be refused for holding a secret.

Usage: python -m tests.long.false_alarms CLONE...
"""

import random
import sys

from gitaudit.git.repo import Repo
from gitaudit.leaks.known import KnownSecrets
from gitaudit.leaks.scan import find_leaks

MAX_COMMITS = 1000
BY_AN_AGENT = "co-authored-by:.*(claude|copilot|cursor|aider|amp|codex)"


def measure(path):
    repo = Repo.open(path)
    options = ("--no-merges", "--min-parents=1", "-i", "-E", f"--grep={BY_AN_AGENT}")
    commits = repo.text("log", *options, "--format=%H", "HEAD").split()
    random.Random(1).shuffle(commits)
    sample = commits[:MAX_COMMITS]
    known = KnownSecrets()
    refused = 0
    for commit in sample:
        if leaks := find_leaks(repo, known, f"{commit}^", commit):
            refused += 1
            print(f"  {commit[:8]}: {leaks[0]}")
    print(f"{path}: {refused} of {len(sample):,} commits refused")


if __name__ == "__main__":
    for clone in sys.argv[1:]:
        measure(clone)
