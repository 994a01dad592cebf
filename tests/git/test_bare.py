"""Bare repositories under `safe.bareRepository=explicit`."""

import pytest

from tests.support.keys import adopt


@pytest.fixture
def host(clone, host):
    adopt(clone)
    clone.git("push", host.path, "main")
    clone.git("config", "--global", "safe.bareRepository", "explicit")
    return host


def test_one_that_is_named_opens(clone, host):
    clone.gitaudit("install-hooks", host.path)
    clone.commit()
    clone.git("push", host.path, "main")
    for command in ("verify", "doctor", "report"):
        clone.gitaudit("-C", host.path, command)
    clone.gitaudit("report", host.path)
    clone.gitaudit("uninstall-hooks", host.path)
    assert not (host.path / "hooks/pre-receive").exists()


@pytest.mark.parametrize("command", ["verify", "report", "install-hooks"])
def test_one_that_is_only_the_current_folder_does_not(host, command):
    assert "gitaudit -C ." in host.gitaudit(command, code=64).output
