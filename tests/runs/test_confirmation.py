import os
import pty

import pytest

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.runs.confirmation import confirm, find_unconfirmed
from tests.support.keys import UNSIGNED, adopt, ssh_key

KEYLESS = '[push]\nunsigned = "allow"\n'
DONE = 'echo x > x; echo "<promise>DONE</promise>"'


def waiting(clone):
    return {each.setting: each.commit.id for each in find_unconfirmed(clone.open(), "HEAD")}


@pytest.mark.parametrize(
    ("setting", "text"),
    [
        ("notify", 'notify = "x"'),
        ("command", 'command = "x"'),
        ("copy", 'copy = [".env"]'),
        ("sandbox.env", '[sandbox]\nenv = ["TOKEN"]'),
        ("sandbox.prefix", '[sandbox]\nprefix = "env"'),
    ],
)
def test_a_setting_waits_until_it_is_confirmed_whoever_edits_the_file_later(clone, setting, text):
    adopt(clone, config=KEYLESS)
    commit = clone.commit({LOOP_PATH: text}, env=ssh_key("stranger").env)
    clone.commit({LOOP_PATH: f'checks = ["true"]\n{text}'})
    assert waiting(clone) == {setting: commit}
    confirm(find_unconfirmed(clone.open(), "HEAD"))
    clone.commit({LOOP_PATH: text}, env=UNSIGNED)
    assert waiting(clone) == {}


def test_what_a_person_signed_or_adopted_needs_nothing_until_it_is_loosened(clone):
    clone.commit({LOOP_PATH: 'notify = "x"'}, env=UNSIGNED)
    team = adopt(clone, config=KEYLESS)
    clone.git("switch", "-c", "side")
    clone.commit({LOOP_PATH: 'notify = "x"\n[sandbox]\nhosts = []'}, env=team.developer.env)
    clone.git("switch", "main")
    clone.git("merge", "--no-ff", "--no-edit", "side", env=UNSIGNED)
    assert waiting(clone) == {}
    removal = clone.commit({LOOP_PATH: None}, env=UNSIGNED)
    assert waiting(clone) == {"sandbox.hosts": removal}


@pytest.mark.parametrize(("config", "expected"), [(KEYLESS, {"notify"}), ("format = 1\n", set())])
def test_in_a_shallow_clone_only_a_strict_policy_vouches(clone, tmp_path, config, expected):
    adopt(clone, {LOOP_PATH: 'notify = "x"'}, config=config)
    clone.commit()
    assert waiting(clone.clone_to(tmp_path / "shallow", "--depth=1")).keys() == expected


def test_run_uses_nothing_unconfirmed(clone, tmp_path):
    adopt(clone, {"tasks.md": "- [ ] T-1: One\n"}, config=KEYLESS)
    told = tmp_path / "told"
    commit = clone.commit({LOOP_PATH: f'notify = "touch {told}"'}, env=UNSIGNED)
    for words in (["run", "--command", DONE, "--detach"], ["confirm"]):
        refusal = clone.gitaudit(*words, code=64).stderr
        assert f"notify = 'touch {told}'" in refusal and f"confirm {commit[:12]}" in refusal
    assert not told.exists()
    clone.gitaudit("confirm", commit[:12])
    clone.gitaudit("run", "--command", DONE)
    assert told.exists()


@pytest.mark.parametrize(("answer", "left"), [(b"\n", {"notify"}), (b"y\n", set())])
def test_a_terminal_is_asked_and_the_default_is_no(clone, answer, left):
    adopt(clone, config=KEYLESS)
    clone.commit({LOOP_PATH: 'notify = "x"'}, env=UNSIGNED)
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    clone.run("sh", "-c", 'gitaudit confirm <"$0" 2>"$0"', os.ttyname(theirs), code=None)
    os.close(theirs)
    os.close(ours)
    assert waiting(clone).keys() == left
