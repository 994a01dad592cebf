import os
import subprocess
import sys

import pytest

from gitaudit.commits.user_commit import commit_as_user
from gitaudit.commits.waive import waive
from gitaudit.signing.keyring import Keyring
from gitaudit.signing.programs import run_program
from gitaudit.signing.renewal import renew
from gitaudit.signing.user_key import configured_key, keyring_key
from gitaudit.util.errors import GitauditError
from tests.support.keys import openpgp_key
from tests.support.repos import run


def listed(public):
    return Keyring({"agent/a.asc": public}).keys[0]


@pytest.mark.parametrize(("program", "cause"), [("false", "failed"), ("absent", "not on PATH")])
def test_a_program_that_fails_or_is_missing_is_named(program, cause):
    with pytest.raises(GitauditError, match=f"{program} .*{cause}"):
        run_program(program)


def test_whatever_needs_the_users_gpg_leaves_no_agent_running(clone, home, monkeypatch):
    (home / "elsewhere").mkdir(0o700)
    monkeypatch.setenv("GNUPGHOME", str(home / "elsewhere"))
    key, repo = openpgp_key("user", created=1_700_000_000), clone.open()
    key.configure(clone)
    clone.commit(key.file("maintainer") | {"log.md": "a"})
    edit = clone.commit({"log.md": ""})
    run("gpgconf", "--kill", "all")
    for task in (
        lambda: keyring_key(repo),
        lambda: configured_key(repo),
        lambda: commit_as_user(repo, {"a": b""}, "Add a\n"),
        lambda: waive(repo, edit, "log-append-only", "Why"),
        lambda: renew(repo, listed(key.public), "0"),
    ):
        assert task()
        assert not run("gpg-connect-agent", "--no-autostart", "GETINFO pid", "/bye").stdout


def test_pinentry_is_told_the_terminal_that_is_standard_input():
    program = "from gitaudit.signing.programs import *; print(terminal_for_pinentry()['GPG_TTY'])"
    ends = os.openpty()
    said = subprocess.check_output([sys.executable, "-c", program], stdin=ends[1], text=True)
    assert said.strip() == os.ttyname(ends[1])
    for end in ends:
        os.close(end)
