"""Every command that takes an address, against every kind of address."""

import json
from contextlib import chdir

import pytest
from click.testing import CliRunner

from gitaudit.cli import main
from gitaudit.history.address import find_commit, latest_run, locate
from gitaudit.runs import folders
from gitaudit.util.errors import GitauditError
from gitaudit.views.dashboard.pages import Pages
from tests.support.live_runs import live_run
from tests.support.loops import Project
from tests.support.nights import COMPLETE, Night

WHOLE_RUN = ["run", "prefix", "suffix", "latest", "LATEST"]
ONE_ITERATION = ["task", "iteration", "suffix/1", "latest/1", "commit", "revision"]


def addresses(run, task, commit):
    return {
        "run": run,
        "prefix": run[:-1],
        "suffix": run[-4:],
        "latest": "latest",
        "LATEST": "LATEST",
        "task": task.lower(),
        "iteration": f"{run}/1",
        "suffix/1": f"{run[-4:]}/1",
        "latest/1": "latest/1",
        "row": f"{run}/1/1",
        "commit": commit[:10],
        "revision": "HEAD",
    }


@pytest.fixture
def project(tmp_path):
    """Two runs of one iteration each. Every address names the second."""
    project = Project.create(tmp_path / "work")
    for task in ("T-1", "T-2"):
        project.loop("echo x > $GITAUDIT_TASK; echo '<promise>DONE</promise>'", task)
    project.run_id = project.records()[-1].run
    project.addresses = addresses(project.run_id, "T-2", project.head)
    return project


def gitaudit(clone, *words):
    """Run a command in this process, which is much quicker than starting hundreds."""
    with chdir(clone.path):
        result = CliRunner().invoke(
            main.gitaudit, words, catch_exceptions=False, standalone_mode=False
        )
    return result.stdout


@pytest.mark.slow
def test_every_reader_takes_every_address(project):
    def data(*words):
        return json.loads(gitaudit(project, *words, "--json"))

    run, iteration = project.run_id, f"{project.run_id}/1"
    web = Pages(project.open(), "token")
    for kind, typed in project.addresses.items():
        expected = run if kind in WHOLE_RUN else f"{iteration}/1" if kind == "row" else iteration
        assert str(locate(project.open(), typed).address) == expected, "explore and viewer"
        shown = data("show", typed)
        assert shown.get("name", shown.get("address")) == ("T-2" if kind == "task" else expected)
        assert "DONE" in gitaudit(project, "show", "--raw", typed)
        for command in (["outline"], ["search", "done"]):
            for words in (["--run", typed], [typed]):
                assert [each["name"] for each in data(*command, *words)["read"]] == [iteration]
        for command in ("report", "runs"):
            assert [each["id"] for each in data(command, "--run", typed)["runs"]] == [run]
        assert json.loads(gitaudit(project, "follow", "--json", typed).split("\n")[0])["run"] == run
        assert data("comment", "add", "--person", typed, kind)["address"] == expected
        assert kind in [each["text"] for each in data("comment", "list", typed)["comments"]]
        if kind not in WHOLE_RUN:
            assert iteration in gitaudit(project, "label", "set", "--person", typed, "solved=yes")
            assert [each["address"] for each in data("label", "list", typed)["labels"]] == [
                iteration
            ]
            assert json.loads(gitaudit(project, "label", "export", typed))["address"] == iteration
        assert web.run_named(typed) == run


@pytest.mark.slow
def test_revert_and_waive_take_every_address(project):
    done = project.head
    for typed in project.addresses.values():
        assert find_commit(project.open(), typed) == done
        with pytest.raises(GitauditError, match=f"{done[:10]}.* has no violation|^HEAD has no"):
            gitaudit(project, "waive", typed, "signature", "--reason", "Why")
        assert "Reverted T-2" in gitaudit(project, "revert", typed)
        project.git("reset", "--hard", done)
    with pytest.raises(GitauditError, match="finished 0 tasks"):
        gitaudit(project, "revert", project.start)


def test_stop_and_steer_take_every_address_of_a_live_run(clone):
    with live_run(clone) as events:
        with Night(clone) as night:
            night.new_run(events.run)
            night.iteration("US-01")
        folders.create_iteration(clone.open().common_dir, events.run, 1)
        (clone.path / ".git/gitaudit-loop").mkdir()
        events.emit("iteration_started", iteration=2, task="US-02")
        for typed in [*addresses(events.run, "US-01", night.head).values(), "US-02"]:
            assert events.run in gitaudit(clone, "steer", "--run", typed, "Slowly")
            assert events.run in gitaudit(clone, "stop", typed)
        with pytest.raises(GitauditError, match="names no live run"):
            gitaudit(clone, "stop", "US-03")


def test_latest_goes_by_time_whatever_a_run_is_called(clone):
    common_dir = clone.open().common_dir
    folders.create_iteration(common_dir, "20200101-000000-aaaa", 1)
    with Night(clone) as night:
        night.new_run("1042")
        night.iteration("US-01")
    assert latest_run([clone.open()]) == "1042"
    folders.create_iteration(common_dir, newer := folders.create_run(common_dir), 1)
    assert latest_run([clone.open()]) == newer
    assert clone.json("report", "--run", "latest")["runs"] == []


def test_a_task_wins_over_a_run_except_after_the_run_flag(clone):
    with Night(clone) as night:
        night.new_run("12")
        night.iteration("US-01")
        night.new_run("13")
        night.iteration("12")
    assert str(locate(clone.open(), "12").address) == "13/1"
    assert [run["id"] for run in clone.json("report", "--run", "12")["runs"]] == ["12"]


def test_latest_says_what_became_of_a_run_with_no_record_and_of_no_other(clone):
    with live_run(clone) as events:
        folders.create_iteration(clone.open().common_dir, events.run, 1)
    [finding] = clone.json("report", "--run", "latest")["attention"]
    assert f"{events.run} stopped (crashed)" in finding["message"]
    with Night(clone, hours_ago=-1) as night:
        night.iteration("US-01", stop=COMPLETE)
    report = clone.json("report", "--run", "latest")
    assert ([run["id"] for run in report["runs"]], report["attention"]) == ([night.run], [])
