"""The installer's and the gate's main paths on the newest git, in each storage format."""

import os
import shutil

import pytest

from tests.support.hooked import (
    LOG,
    assert_guards_the_log,
    assert_refuses_a_doctored_log,
    commit_through_hooks,
    snapshot,
)
from tests.support.keys import UNSIGNED, adopt
from tests.support.repos import Clone
from tests.support.tools import CONDA_BIN

pytestmark = pytest.mark.real


@pytest.mark.parametrize("hooks_path", [None, ".husky/_"])
@pytest.mark.parametrize(
    "formats", [(), ("--ref-format=reftable",), ("--ref-format=reftable", "--object-format=sha256")]
)
def test_from_install_to_verify(tmp_path, monkeypatch, formats, hooks_path):
    monkeypatch.setenv("PATH", str(CONDA_BIN), prepend=os.pathsep)
    assert shutil.which("git") == str(CONDA_BIN / "git")
    clone = Clone.init(tmp_path / "work", *formats)
    host = Clone.init(tmp_path / "host.git", "--bare", *formats)
    team = adopt(clone, {"log.md": LOG})
    if hooks_path:
        clone.git("config", "core.hooksPath", hooks_path)
    before = snapshot(host.path)
    clone.gitaudit("install-hooks", ".", host.path)
    clone.git("push", host.path, "main")

    commit_through_hooks(clone, {"a": "1"})
    assert_guards_the_log(clone)
    entries = [f"\n### 2026-03-1{day}T02:00:00Z - ann\n\nWords.\n" for day in "56"]
    clone.git("switch", "-qc", "side")
    commit_through_hooks(clone, {"log.md": LOG + entries[1]}, env=team.developer.env)
    clone.git("switch", "-q", "main")
    commit_through_hooks(clone, {"log.md": LOG + entries[0]})
    clone.git("merge", "--no-edit", "side")
    assert clone.read("log.md") == LOG + "".join(entries)
    clone.git("push", host.path, "main", "side")

    assert_refuses_a_doctored_log(clone, host.path)
    clone.commit({"a": "2"}, env=UNSIGNED)
    for options in ((), ("--no-verify",)):
        assert "signature" in clone.run("git", "push", *options, host.path, "main", code=1).output
    assert host.json("verify")["violations"] == []
    host.gitaudit("uninstall-hooks")
    assert snapshot(host.path)["config"] == before["config"]
    assert not (host.path / "hooks/pre-receive").exists()
