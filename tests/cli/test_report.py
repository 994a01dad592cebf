"""`report`, `runs` and `show`, through the installed command."""

import os
import pty
import subprocess

import click
import pytest

from gitaudit.cli.report import command
from gitaudit.record import Cost, Stop
from gitaudit.trailers import format_message
from tests.support.nights import COMPLETE, Night
from tests.support.reports import hostile_night


@pytest.fixture
def night(clone):
    with Night(clone) as night:
        night.new_run("20260314-aaaa")
        night.iteration("US-01", cost=Cost(5), stop=COMPLETE)
        night.new_run("20260314-bbbb")
        night.iteration("US-02", "blocked", reason="no key", stop=Stop("blocked", 1))
    return night


def test_strict_exits_1_only_when_something_needs_attention(clone, night):
    assert "US-02 is blocked: no key" in clone.gitaudit("report", "--strict", code=1).stdout
    assert "Nothing needs you" in clone.gitaudit("report", "--strict", "main~1").stdout


def test_a_task_that_did_not_land_has_its_title_in_every_format(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": "- [ ] US-02: Take payment\n"})
        night.new_run()
        night.iteration("US-02", "blocked", reason="no key", source="tasks.md")
    for output_format in ("terminal", "markdown", "csv", "json", "html"):
        assert "Take payment" in clone.gitaudit("report", "--format", output_format).stdout


def test_the_contracts_fields(clone, night):
    report = clone.json("report", "--since", "12h")
    totals = {"commits": 3, "agent_commits": 2, "iterations": 2, "tasks_done": 1, "cost_usd": 6}
    assert (report["schema"], report["totals"]) == (1, report["totals"] | totals)
    assert [(item["kind"], item["commit"]) for item in report["attention"]] == [
        ("blocked", night.head)
    ]
    assert [(run["id"][-4:], run["stop"]) for run in report["runs"]] == [
        ("aaaa", "complete"),
        ("bbbb", "blocked"),
    ]


def test_a_report_that_fails_midway_leaves_the_earlier_file(clone, night, monkeypatch):
    def fail(*_):
        yield "Half"
        raise KeyboardInterrupt

    monkeypatch.setattr("gitaudit.views.report.markdown.markdown_lines", fail)
    clone.write({"night.md": "Yesterday\n"})
    with pytest.raises(click.Abort):
        command.main([str(clone.path), "-o", str(clone.path / "night.md")], standalone_mode=False)
    assert clone.read("night.md") == "Yesterday\n"


def test_a_step_too_short_to_show_is_left_out(clone):
    with Night(clone) as night:
        night.iteration("A", steps={"Reading": 0.0}, stop=COMPLETE)
        message = format_message(night.record._replace(iteration=2, task="B"), "B")
        night.commit({}, message.replace("Reading=0.0s", "Reading=0.04s"))
    assert clone.json("report")["totals"]["steps"] == {}
    assert "Time:" not in clone.gitaudit("report").stdout


def test_a_file_name_chooses_the_format_and_paths_choose_repositories(clone, night, tmp_path):
    outside = type(clone)(tmp_path)
    outside.gitaudit("report", "work", "-o", "night.MD")
    assert outside.read("night.MD").startswith("## Agent report: work")
    assert "contradicts" in outside.gitaudit("report", "--json", "--format", "csv", code=64).stderr


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_in_a_terminal_and_never_an_agents_escapes(clone, variables, coloured):
    hostile_night(clone)
    reader, terminal = pty.openpty()
    with subprocess.Popen(
        ["gitaudit", "report"], cwd=clone.path, stdout=terminal, env=os.environ | variables
    ):
        os.close(terminal)
        output = b""
        while b"other agent tools" not in output:
            output += os.read(reader, 65536)
    os.close(reader)
    assert (b"\x1b[" in output) == coloured
    assert b"\x1b]" not in output and b"\x1b[2J" not in output
    assert b"[red]" in output


def test_runs_sort(clone, night):
    assert [run["id"][-4:] for run in clone.json("runs")["runs"]] == ["bbbb", "aaaa"]
    lines = clone.gitaudit("runs", "--sort", "cost").stdout.splitlines()
    assert ["aaaa" in lines[1], "$5.00" in lines[1], "blocked, 1 task left" in lines[2]] == [
        True
    ] * 3


def test_comments_appear_in_the_report_and_in_show(clone, night):
    clone.gitaudit("comment", "add", f"{night.run}/1", "Ask Ada <b>now</b>")
    for arguments in (["report"], ["report", "--json"], ["show", "US-02"], ["show", night.run]):
        assert "Ask Ada <b>now</b>" in clone.gitaudit(*arguments).stdout
    for form in ("markdown", "html"):
        assert "Ask Ada &lt;b&gt;now" in clone.gitaudit("report", "--format", form).stdout
