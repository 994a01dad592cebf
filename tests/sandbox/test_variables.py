import os
import sys

import pytest

from gitaudit.config.loop_toml import SandboxSettings
from gitaudit.sandbox.wrapper import Sandbox, open_sandbox
from gitaudit.trailers import parse_records
from gitaudit.util.secrets import secret_variables
from tests.support.repos import run
from tests.support.sandboxed import inside, write

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")

SECRETS = {
    "ANTHROPIC_API_KEY": "the-agents-login",
    "DATABASE_URL": "postgres://app:hunter2hunter2@db.example/app",
    "DEPLOY_TOKEN": "for-production",
    "TEST_TOKEN": "for-the-tests",
}
PRINT = "echo $ANTHROPIC_API_KEY $DATABASE_URL $DEPLOY_TOKEN $TEST_TOKEN"


@pytest.fixture(autouse=True)
def secrets(monkeypatch, home):
    for name in secret_variables(os.environ):
        monkeypatch.delenv(name)
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)


@linux_only
def test_no_process_inside_holds_a_withheld_secret(clone):
    seen = inside(clone, env=("TEST_TOKEN",))(
        "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    ).stdout
    assert [name for name, value in SECRETS.items() if value in seen] == ["TEST_TOKEN"]


def test_a_prefix_keeps_its_secrets_and_the_command_after_it_does_not(clone):
    prefix = ("sh", "-c", 'echo $DEPLOY_TOKEN; exec "$@"', "sh")
    done = inside(clone, prefix=prefix, env=("test_*",))(PRINT)
    assert done.stdout == "for-production\nfor-the-tests\n"


def test_secrets_are_withheld_with_no_sandbox_too(clone, monkeypatch):
    monkeypatch.setattr(sys, "platform", "freebsd")
    sandbox = open_sandbox(clone.open(), SandboxSettings())
    assert sandbox.kind == "none" and "sandbox-runtime" in sandbox.problem
    assert run(*sandbox.wrap(["sh", "-c", PRINT])).stdout == "\n"
    assert run(*Sandbox().wrap(["sh", "-c", PRINT])).stdout.split() == list(SECRETS.values())


def test_a_package_manager_keeps_its_registry_and_finds_its_variables_set(clone, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://token@packages.example/simple")
    clone.write({".npmrc": "//r.example/:_authToken=${DEPLOY_TOKEN}\n"})
    done = inside(clone, prefix=("env",))('echo "$PIP_INDEX_URL [${DEPLOY_TOKEN-unset}]"')
    assert done.stdout == "https://packages.example/simple []\n"


@pytest.fixture
def project(clone):
    settings = 'checks = ["test -e done"]\n[sandbox]\nenv = ["TEST_TOKEN"]\n'
    clone.commit({"tasks.md": "- [ ] T-1: One\n", ".gitaudit/loop.toml": settings})
    clone.gitaudit("init", "--ssh")
    return clone


@linux_only
def test_only_the_agent_has_its_login_and_every_view_says_what_was_withheld(project, home):
    write(home / ".claude/.credentials.json", "subscription")
    agent = (
        'test "$ANTHROPIC_API_KEY$DEPLOY_TOKEN" = the-agents-login && '
        "grep -q subscription ~/.claude/.credentials.json && touch done && "
        "echo '<promise>DONE</promise>' # as claude would"
    )
    check = 'test "$ANTHROPIC_API_KEY$TEST_TOKEN" = for-the-tests -a ! -e ~/.claude -a -e done'
    output = " ".join(project.gitaudit("run", "--command", agent, "--check", check).stdout.split())
    assert "Secrets withheld: DATABASE_URL, DEPLOY_TOKEN." in output
    assert "The agent gets ANTHROPIC_API_KEY; the checks do not." in output
    assert "set `readable` for a path in your home folder, or `env` for a withheld" in output
    [iteration] = project.json("report")["runs"][0]["iterations"]
    assert (iteration["status"], iteration["sandbox"]) == ("done", "bubblewrap")
    assert iteration["withheld"] == ["DATABASE_URL", "DEPLOY_TOKEN"]
    assert iteration["refused_hosts"] == []
    assert "withheld    DATABASE_URL, DEPLOY_TOKEN" in project.gitaudit("show", "T-1").stdout
    assert "withholds ANTHROPIC_API_KEY, DATA" in project.gitaudit("doctor", code=None).stdout


@linux_only
def test_gitaudit_commit_records_its_sandbox_and_points_to_the_settings(project):
    project.write({"work": ""})
    assert "`env` for a withheld variable" in project.gitaudit("commit", "T-1", code=1).stderr
    project.write({"done": ""})
    project.gitaudit("commit", "T-1")
    [record] = parse_records(project.git("log", "-1", "--format=%B")).records
    assert record.sandbox == "bubblewrap"
    assert record.withheld == ("ANTHROPIC_API_KEY", "DATABASE_URL", "DEPLOY_TOKEN")
