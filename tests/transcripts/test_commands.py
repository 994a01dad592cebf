"""`outline`, `search`, `show` and `prune`, as a user calls them."""

import os
import time

import pytest

from gitaudit.runs import folders
from gitaudit.runs.events import EventLog
from gitaudit.transcripts.writer import TranscriptWriter
from tests.support.captures import FOLDER, capture
from tests.support.live_runs import live_run
from tests.support.loops import HONEST, Project
from tests.support.nights import Night
from tests.support.repos import Clone
from tests.support.terminals import terminal
from tests.support.transcripts import leave_run

DAY = 86400


@pytest.fixture
def runs(clone):
    git_dir = clone.path / ".git"
    return (
        leave_run(git_dir, "codex", ("A", "failed", "tool_error"), ("A", "done", "complete")),
        leave_run(git_dir, "claude", ("B", "done", "complete"), ("C", "limit", "credit")),
    )


def iterations(answer):
    return [row["address"].rpartition("/")[0] for row in answer["rows"]]


def test_outline_lists_the_newest_run_and_names_what_it_read(clone, runs):
    lines = clone.gitaudit("outline").stdout.splitlines()
    assert lines[0] == f"{runs[1]}/1 · B · Greet · claude · done"
    assert lines[3].split()[0::2] == [f"{runs[1]}/1/3", "tool_call", "/repo/README.md"]
    assert lines[12].endswith("$0.0243")
    assert lines[-1] == f"Read 2 transcripts of run {runs[1]}, in {clone.path}/.git/gitaudit/runs."


def test_an_address_from_outline_expands_with_show(clone, runs):
    _, write, _ = clone.json("outline", "latest/1", "--kind", "tool-call")["rows"]
    assert (write["text"], write["tool"]) == ("Write /repo/greet.py", "Write")
    assert '    return f"Hello, {name}!"' in clone.gitaudit("show", write["address"]).stdout
    assert "def greet" in clone.json("show", write["address"])["text"]


def test_show_raw_gives_the_original_stream(clone, runs):
    shown = clone.gitaudit("show", "--raw", f"{runs[0]}/2")
    assert shown.stdout.encode() == capture("codex/complete")
    assert f"{runs[0]}/2" in shown.stderr


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [(1, 1), (1, 2)]),
        (["--all"], [(0, 1), (0, 2), (1, 1), (1, 2)]),
        (["--task", "a"], [(0, 1), (0, 2)]),
        (["--errors", "--last", "2"], [(0, 1), (1, 2)]),
        (["--agent", "codex", "--since", "1h"], [(0, 1), (0, 2)]),
        (["--until", "1h"], []),
        (["--agent", "codex"], [(0, 1), (0, 2)]),
        (["--last", "1", "--task", "a"], [(0, 1), (0, 2)]),
    ],
)
def test_search_takes_the_selection_flags(clone, runs, flags, expected):
    answer = clone.json("search", "your task", *flags)
    assert iterations(answer) == [f"{runs[run]}/{number}" for run, number in expected]


def test_a_selection_and_an_address_mean_what_they_do_in_a_report(tmp_path):
    project = Project.create(tmp_path / "work")
    project.gitaudit("run", "--command", "echo '<promise>BLOCKED:why</promise>'", code=2)
    project.gitaudit("run", "T-2", "--command", HONEST)

    def read(*words):
        return [each["name"] for each in project.json("outline", *words)["read"]]

    for flags in (["--errors"], ["--task", "t-1"], ["--task", "T-2"], ["--agent", "codex"], []):
        runs = project.json("report", "--last", "1", *flags, code=None)["runs"]
        assert read("--last", "1", *flags) == [f"{run['id']}/1" for run in runs]
    assert read("HEAD") == read("latest") == read("--task", "T-2") != read("--errors")


def test_an_iteration_that_a_crash_cut_off_is_an_error(clone):
    git_dir = str(clone.path / ".git")
    with live_run(clone) as events:
        events.emit("iteration_started", iteration=1, task="A")
        TranscriptWriter(folders.create_iteration(git_dir, events.run, 1), "claude").close()
        assert clone.json("outline", "--errors")["read"] == []
    assert (
        f"{events.run}/1 · A · claude · interrupted" in clone.gitaudit("outline", "--errors").stdout
    )
    assert "crashed" in clone.gitaudit("follow", "latest").stderr


def test_latest_is_one_run_for_every_command(clone, runs):
    """Else a comment on a row of ours would land on the run that was fetched after it."""
    with Night(clone, hours_ago=-1) as night:
        night.iteration("US-01")
    theirs = clone.json("comment", "add", "--person", "latest/1/3", "Why?")["address"].split("/")[0]
    assert theirs not in runs
    for call in (["outline", "latest"], ["show", "latest/1/3"], ["follow", "latest"]):
        assert f"no run {theirs}" in clone.gitaudit(*call, code=64).stderr


def test_wide_letters_do_not_wrap_a_row(tmp_path):
    (tmp_path / "said").write_text("日本語" * 60)
    with terminal(
        ["env", "COLUMNS=200", "NO_COLOR=1", "gitaudit", "outline", "said"], tmp_path
    ) as screen:
        screen.seconds_until(r"output +(?:日本語){29}(?:日|日本)?…\r\n")


def test_limit_counts_matches_and_says_that_there_are_more(clone, runs):
    answer = clone.json("search", "your task", "--all", "--limit", "2", "--context", "1")
    assert [row.get("match", False) for row in answer["rows"]] == [True, False] * 2
    assert (answer["matches"], answer["truncated"]) == (2, True)


def test_no_match_says_where_it_looked(clone, runs):
    said = clone.gitaudit("search", "unicorn").stdout
    assert f"No match for 'unicorn' in 2 transcripts of run {runs[1]}" in said
    assert "--all" in said


def test_with_no_run_it_names_the_folder(clone):
    assert f"{clone.path}/.git/gitaudit/runs" in clone.gitaudit("outline").stdout


def test_loose_streams_need_no_repository(tmp_path):
    outside, text = Clone(tmp_path), capture("gemini/complete").decode()
    [row] = outside.json("search", "<promise>complete", "-", input=text)["rows"]
    assert (row["address"], row["kind"]) == ("stdin:17", "model")
    [row] = outside.json("search", "unittest", FOLDER / "codex/complete.jsonl")["rows"]
    assert "python3 -m unittest -q" in outside.gitaudit("show", row["address"]).stdout
    assert outside.gitaudit("show", "--raw", "-", input=text).stdout == text


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (["search", "--regex", "("], "not a regular expression"),
        (["search", " "], "the pattern is empty"),
        (["search", "x", "--kind", "banana"], "'banana' is not one of prompt"),
        (["outline", "missing.json"], "missing.json is neither a file nor a run"),
        (["outline", "latest/9"], "Its last is 2"),
        (["outline", "latest", "--last", "2"], "--run and --last choose runs"),
        (["outline", "2"], "matches 2 runs"),
        (["outline", "-", "--errors"], "a stream file belongs to none"),
        (["show", "latest/1/999"], "has no row 999"),
        (["prune"], "--older-than 30d"),
    ],
)
def test_a_wrong_call_names_its_cause(clone, runs, call, cause):
    assert cause in clone.gitaudit(*call, code=64).stderr


def test_prune_deletes_what_is_old_and_not_live(clone, runs, tmp_path):
    git_dir = str(clone.path / ".git")
    live = leave_run(git_dir, "claude", ("D", "done", "complete"))
    old = [folders.iteration_folder(git_dir, run, 1) for run in (runs[0], live)]
    for folder in old:
        os.utime(f"{folder}/transcript.txt", (time.time() - 40 * DAY,) * 2)
    (tmp_path / "mine.png").write_text("not the agent's")
    os.symlink(tmp_path, f"{old[0]}/screenshots/elsewhere")

    with EventLog(folders.run_folder(git_dir, live)):
        assert "Would delete 1" in clone.gitaudit("prune", "--older-than=30d", "--dry-run").stdout
        assert clone.json("prune", "--older-than", "30d")["pruned"] == [f"{runs[0]}/1"]

    assert os.listdir(old[0]) == []
    assert (tmp_path / "mine.png").exists()
    assert len(clone.json("search", "your task", "--all")["rows"]) == 4
    assert "pruned" in clone.gitaudit("outline", f"{runs[0]}/1", code=64).stderr
