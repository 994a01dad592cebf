"""The workflow template: linted, and its own script run on a clone like the runner's."""

import re
import textwrap

import pytest

from gitaudit.util.shipped import shipped
from tests.support.hooked import DOCTORED, LOG
from tests.support.keys import adopt, ssh_key
from tests.support.repos import run
from tests.support.tools import CONDA_BIN

WORKFLOW = shipped("templates/github-workflow.yml")
PULL_REQUEST, PUSH = map(
    textwrap.dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", WORKFLOW.read_text())
)


@pytest.mark.real
def test_actionlint_passes():
    assert run(CONDA_BIN / "actionlint", WORKFLOW).output == ""


def test_the_command_prints_it():
    assert run("gitaudit", "install-hooks", "--print-workflow").stdout == WORKFLOW.read_text()


def test_a_pull_request_is_judged_by_its_base(clone, host, tmp_path):
    team = adopt(clone, {"log.md": LOG})
    clone.git("push", host.path, "main")
    runner = host.clone_to(tmp_path / "runner")
    env = {"DEFAULT_BRANCH": "main", "BASE": "refs/remotes/origin/main"}
    env["ROOT_KEY"] = team.maintainer.fingerprint

    def check(files, signer, code):
        clone.git("switch", "-q", "--detach", "main")
        head = clone.commit(files, env=signer.env)
        clone.git("push", "--force", host.path, "HEAD:refs/pull/1/head")
        return runner.run("bash", "-ec", PULL_REQUEST, env={**env, "HEAD": head}, code=code).stdout

    assert "::error" not in check({"a": "1"}, team.developer, 0)
    assert re.search("::error .*log-append-only", check({"log.md": DOCTORED}, team.developer, 1))
    stranger = ssh_key("stranger")
    assert re.search("::error .*signature", check(stranger.file("maintainer"), stranger, 1))
    assert runner.git("status", "--porcelain") == ""
    runner.run("bash", "-ec", PUSH, env=env)
