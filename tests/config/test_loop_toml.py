"""loop.toml, and the flags that override it."""

import re
import tomllib
from pathlib import Path

import pytest

from gitaudit.config.loop_toml import (
    Caps,
    PushSettings,
    SandboxSettings,
    Settings,
    parse_settings,
    settings_at,
)
from gitaudit.loop.request import Request
from gitaudit.util.errors import GitauditError


def test_a_file_as_an_editor_on_windows_saves_it():
    saved = (
        '\ufeffAgent = "Claude"\r\nchecks = "make test"\r\n[Caps]\r\ncheck-timeout = "1h30m"\r\n'
    )
    expected = Settings(agent="claude", checks=("make test",), caps=Caps(check_timeout=5400))
    assert parse_settings(saved.encode()) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chekcs = []", "line 1: chekcs is not a setting"),
        (r'tasks = "docs\tasks.md"', "line 1: tasks holds"),
        ("[caps]\niterations = 0", "line 2: caps.iterations must be above 0"),
        ("[caps]\ndollars = inf", "caps.dollars must be above 0"),
        ("[caps]\nhours = nan", "caps.hours must be above 0"),
        ("[caps]\ntimeout = 30", "must be a duration with its unit"),
        ('[push]\nclaim_expires = "0s"', "must be above 0"),
        ('[sandbox]\nprefix = "sbx \'exec"', "quote that is not closed"),
    ],
)
def test_a_wrong_setting_is_named(text, message):
    with pytest.raises(GitauditError, match=message):
        parse_settings(text.encode())


def test_another_agent_drops_the_files_model_and_command():
    filed = Settings(agent="claude", model="opus", command="wrapper", caps=Caps(attempts=9))
    chosen = Request(settings={"agent": "codex"}, caps={"hours": 1}).applied_to(filed)
    assert chosen == Settings(agent="codex", caps=Caps(attempts=9, hours=1))
    assert Request(settings={"command": "sh"}).applied_to(filed).agent is None


def test_the_reference_shows_every_setting_with_its_default():
    page = (Path(__file__).parents[2] / "docs/config.md").read_text()
    (shown,) = re.findall(r"## loop.toml\n.*?```toml\n(.*?)```", page, re.DOTALL)
    assert parse_settings(shown.encode()) == Settings()
    every = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = )", "", shown))
    assert every.keys() == set(Settings._fields)
    for name, table in (("caps", Caps), ("sandbox", SandboxSettings), ("push", PushSettings)):
        assert every[name].keys() == set(table._fields)


def test_one_user_adds_to_the_sandbox_without_a_commit(clone, home):
    clone.commit({".gitaudit/loop.toml": '[sandbox]\nenv = ["TEAM_TOKEN"]\n'})
    own = home / ".config/gitaudit/loop.toml"
    own.parent.mkdir(parents=True)
    own.write_text('[sandbox]\nenv = ["MY_TOKEN"]\nreadable = ["~/sdk"]\n')

    sandbox = settings_at(clone.open()).sandbox

    assert sandbox == SandboxSettings(readable=(f"{home}/sdk",), env=("TEAM_TOKEN", "MY_TOKEN"))


def test_an_empty_list_of_hosts_is_not_an_open_network():
    assert parse_settings(b"[sandbox]\nhosts = []").sandbox.hosts == ()
    assert parse_settings(b"").sandbox.hosts is None
