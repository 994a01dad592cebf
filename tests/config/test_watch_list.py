"""The shim skips Python by the watch list, so the list must cover all that could be refused."""

import os
from contextlib import chdir

import pytest

from gitaudit.cli.hook import pre_commit
from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.config.watch_list import WATCH_FILE
from tests.support.gate import staged

CONFIG = """
[[generated]]
name = "all"
paths = ["**/*.pb.go", "app/[id]/?.ts", "café", "out/v?/api", "deep/er/file", "thé/file"]
"""
LINKS = ("deep", "thé")


def test_every_guarded_spelling_reaches_the_rules(clone):
    clone.commit({".gitaudit/config.toml": CONFIG})
    clone.gitaudit("install-hooks")
    clone.git("commit", "--allow-empty", "-m", "Write the list")
    first_line = clone.read(".git/gitaudit-watch").split("\n")[0]
    assert first_line == clone.git("rev-parse", "HEAD:.gitaudit/config.toml")
    for path in ("a.pb.go", "x/y/A.PB.GO", "app/[id]/é.ts", "CAFÉ/menu", "out/v1/api/x", *LINKS):
        if path in LINKS:
            os.symlink("elsewhere", clone.path / path)
        else:
            clone.write({path: "by hand"})
        clone.git("add", "-A")
        assert "generated-path" in clone.run("git", "commit", "-m", "Edit", code=1).stderr, path
        clone.git("reset", "--hard")


@pytest.mark.parametrize("readable", [True, False])
def test_pre_commit_gets_no_fast_path_while_the_policy_cannot_be_read(clone, readable):
    clone.commit({CONFIG_PATH: "protected = []" if readable else "protcted = []"})
    assert staged(clone) == (set() if readable else {"policy-change"})
    assert not (clone.path / ".git" / WATCH_FILE).exists(), "the gate itself writes nothing"
    with chdir(clone.path):
        assert pre_commit([]) == (0 if readable else 1)
    assert (clone.path / ".git" / WATCH_FILE).exists() is readable
