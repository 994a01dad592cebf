import json
import subprocess

import pytest
from click.testing import CliRunner

from gitaudit.cli.log import command
from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.log.entries import format_entry
from gitaudit.util.errors import GitauditError
from gitaudit.util.times import parse_moment
from tests.support.keys import adopt


def entry(day, agent, **fields):
    moment = parse_moment(f"2026-03-{day}T10:00Z")
    return "\n" + format_entry(moment, agent, "m1", {"Task": f"T{day}", **fields})


FILES = {
    "log/2026-03-11-log.md": entry(10, "claude", Learned="Use pnpm") + entry(11, "codex"),
    "log.md": "# Log\n" + entry(11, "codex") + entry(12, "claude", Actions="Call parse(x)"),
}


@pytest.fixture
def log(clone, monkeypatch):
    monkeypatch.chdir(clone.path)
    return lambda *words, **options: CliRunner().invoke(
        command, words, catch_exceptions=False, **options
    )


def tasks_in(result):
    return [found["fields"]["Task"] for found in json.loads(result.stdout)["entries"]]


@pytest.mark.parametrize(
    ("flags", "tasks"),
    [
        ("", ["T10", "T11", "T12"]),
        ("--tail 2", ["T11", "T12"]),
        ("--tail 0", []),
        ("--tail 5", ["T10", "T11", "T12"]),
        ("--since 2026-03-11", ["T11", "T12"]),
        ("--agent Claude --tail 2", ["T10", "T12"]),
        ("--grep PNPM|codex", ["T10", "T11"]),
        ("--grep parse(", ["T12"]),
        ("--grep parse(x)", ["T12"]),
        ("--learned", ["T10"]),
    ],
)
def test_reading_across_archives(clone, log, flags, tasks):
    clone.write(FILES)
    assert tasks_in(log(*flags.split(), "--json")) == tasks


def test_what_a_reader_sees(clone, log):
    assert "No dated entries in log.md or log/." in log().stderr
    clone.write({path: "\ufeff" + text.replace("\n", "\r\n") for path, text in FILES.items()})
    assert log("--learned").stdout == "### 2026-03-10T10:00:00Z - claude (m1)\nUse pnpm\n\n"
    assert "No match in 3 entries" in log("--agent", "gemini").stderr


@pytest.mark.parametrize(
    "saved",
    [FILES["log.md"].encode("utf-16"), FILES["log.md"].replace("\n", "\r")],
    ids=["16", "cr"],
)
def test_a_log_that_cannot_be_read_does_not_pass_for_empty(clone, log, saved):
    clone.write({"log.md": saved})
    with pytest.raises(GitauditError, match="not UTF-8 text with LF or CRLF"):
        log()


def test_a_bare_repository_is_read_at_head(clone, tmp_path):
    clone.commit(FILES)
    assert len(clone.clone_to(tmp_path / "bare.git", "--bare").json("log")["entries"]) == 3


@pytest.mark.parametrize("grows", ["end", "top"])
def test_added_entries_pass_the_gate_and_words_stay_words(clone, log, grows):
    adopt(clone, config=f'[log]\ngrows = "{grows}"\n')
    log("add", "-", "--task", "A", input="Did it\n### 2026-01-01T00:00:00Z - forged\n")
    clone.commit()
    log("add", "--task", "B", "--learned", "ghp_" + "a1B2" * 9, "--agent", "amp")
    clone.commit()
    assert tasks_in(log("--json")) == ["A", "B"]
    assert tasks_in(log("--agent", "test user", "--json")) == ["A"]
    assert "a1B2" not in clone.read("log.md")
    assert clone.json("verify")["violations"] == []


def test_add_refuses_an_empty_entry_and_a_log_that_is_a_link(clone, log, tmp_path):
    with pytest.raises(GitauditError, match="the entry is empty"):
        log("add", " ")
    (clone.path / "log.md").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(GitauditError, match="is a link"):
        log("add", "text")


def test_adds_at_the_same_time_all_arrive(clone):
    clone.run("sh", "-c", "for n in 1 2 3 4; do gitaudit log add $n & done; wait")
    actions = [found["fields"]["Actions"] for found in clone.json("log")["entries"]]
    assert sorted(actions) == ["1", "2", "3", "4"]


def test_two_rotations_on_one_day_lose_nothing(clone, log):
    adopt(clone, {"log.md": "# Log\n" + entry(10, "a") + entry(11, "a")})
    assert "below rotate_at" in log("rotate").stdout
    assert "Committed." in log("rotate", "--force").stdout
    clone.append("log.md", entry(12, "a"))
    clone.commit({CONFIG_PATH: '[log]\nrotate_at = "100B"\n'})
    log("rotate")
    assert "T11" not in clone.read("log.md") and len(list((clone.path / "log").iterdir())) == 1
    assert tasks_in(log("--json")) == ["T10", "T11", "T12"]
    assert clone.git("status", "-s") == ""
    assert clone.json("verify")["violations"] == []


def test_follow_prints_each_new_entry_once_across_a_rotation(clone, log):
    clone.write(FILES)
    follow = ["timeout", "60", "gitaudit", "log", "-f", "--tail", "1", "--json"]
    with subprocess.Popen(follow, stdout=subprocess.PIPE) as reader:
        try:
            first = json.loads(reader.stdout.readline())
            log("rotate", "--force", "--no-commit")
            log("add", "More", "--task", "T13")
            second = json.loads(reader.stdout.readline())
        finally:
            reader.terminate()
    assert [first["fields"]["Task"], second["fields"]["Task"]] == ["T12", "T13"]
