"""The workflow template: linted, and its own script run on a clone like the runner's."""

import re
import textwrap

import pytest

from gitaudit.util.shipped import shipped
from tests.support.hooked import DOCTORED, LOG
from tests.support.keys import adopt, ssh_key
from tests.support.loops import Project
from tests.support.repos import run
from tests.support.tools import CONDA_BIN

WORKFLOW = shipped("templates/github-workflow.yml")
PULL_REQUEST, SUMMARY, PUSH = map(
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
    env = {"DEFAULT_BRANCH": "main", "BASE_REF": "main"}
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


def test_a_merge_queue_is_judged_by_its_base(clone, host, tmp_path):
    team = adopt(clone, {"log.md": LOG})
    clone.git("push", host.path, "main")
    runner = host.clone_to(tmp_path / "runner")
    assert "\n  merge_group:\n" in WORKFLOW.read_text()
    for files, code in (({"a": "1"}, 0), ({"log.md": DOCTORED}, 1)):
        head = clone.commit(files, env=team.developer.env)
        clone.git("push", host.path, "HEAD:refs/heads/gh-readonly-queue/main/pr-1")
        env = {"DEFAULT_BRANCH": "main", "BASE_REF": "refs/heads/main", "HEAD": head}
        runner.run("bash", "-ec", PULL_REQUEST, env=env, code=code)


def test_the_job_summary_reports_on_the_pull_request_alone(tmp_path):
    project = Project.create(tmp_path / "p", 2)
    project.loop(iterations=1, code=None)
    base = project.git("rev-parse", "HEAD")
    project.loop()
    runner = project.clone_to(tmp_path / "runner")
    runner.git("update-ref", "refs/remotes/origin/base", base)
    summary = tmp_path / "summary"
    env = {"BASE_REF": "base", "HEAD": project.git("rev-parse", "HEAD")}
    env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(summary)}
    runner.run("bash", "-ec", SUMMARY, env=env)
    assert "T-2" in summary.read_text() and "T-1" not in summary.read_text()
