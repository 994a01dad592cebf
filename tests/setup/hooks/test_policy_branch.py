"""A host takes its policy from the pinned branch, wherever HEAD is moved."""

import pytest

from gitaudit.setup.hooks.hosts import HOSTS
from gitaudit.setup.hooks.install import install_hooks, uninstall_hooks
from tests.support.hooked import snapshot, write_script
from tests.support.keys import UNSIGNED, adopt


@pytest.fixture
def team(clone, host):
    """The host has main, `old` from before the developer's key left, and `bare` with no policy."""
    clone.git("branch", "bare", clone.commit({"first": ""}))
    team = adopt(clone)
    clone.git("branch", "old")
    clone.git("rm", "-rq", ".gitaudit/keys/developer")
    clone.commit()
    return team


def push_all(clone, host):
    clone.git("push", host.path, "main", "old", "bare")


def assert_refused(clone, host, branch, env):
    host.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    clone.git("switch", branch)
    clone.commit({"new": branch}, env=env)
    assert "signature" in clone.run("git", "push", host.path, branch, code=1).output


@pytest.mark.parametrize("kind", HOSTS)
def test_moving_head_revives_no_key_on_any_host(clone, host, team, kind):
    push_all(clone, host)
    before = snapshot(host.path)
    assert "Pinned main as the policy's branch" in install_hooks(host.open(), host=kind)
    runner = host.path / "hooks/pre-receive"
    if drop_in := HOSTS[kind].drop_in:
        write_script(runner, f"exec {drop_in}")
    assert_refused(clone, host, "old", team.developer.env)
    assert install_hooks(host.open(), host=kind) == []
    assert_refused(clone, host, "bare", UNSIGNED)
    assert "HEAD names bare, but the policy comes from main" in host.gitaudit("doctor").stdout
    uninstall_hooks(host.open())
    runner.unlink(missing_ok=True)
    assert snapshot(host.path).keys() == before.keys()


def test_a_host_with_no_pin_gets_one_at_the_next_push(clone, host, team):
    install_hooks(host.open())
    clone.git("push", host.path, "old:main", "old", "bare")
    (host.path / "gitaudit-branch").unlink()  # as 0.2.0 left it
    assert "no branch is pinned" in host.gitaudit("doctor").stdout
    push_all(clone, host)
    assert_refused(clone, host, "old", team.developer.env)


def test_a_rename_refuses_pushes_until_the_new_name_is_pinned(clone, host, team):
    push_all(clone, host)
    install_hooks(host.open())
    host.git("branch", "-m", "main", "trunk")
    clone.commit()
    refused = clone.run("git", "push", host.path, "main:trunk", code=1).output
    assert "install-hooks --branch" in refused
    assert "which is gone" in host.gitaudit("doctor", code=1).stdout
    assert "no branch called" in host.gitaudit("install-hooks", "--branch", "typo", code=64).output
    host.gitaudit("install-hooks", "--branch", "trunk")
    clone.git("push", host.path, "main:trunk")
