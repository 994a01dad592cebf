import os
import time

import pytest

from gitaudit.history.selection import Selection
from gitaudit.record import Cost, Stop
from gitaudit.report.build import read_report
from gitaudit.report.compare import compare
from gitaudit.trailers import format_message
from gitaudit.util.times import iso_utc
from tests.support.nights import COMPLETE, DEVELOPER, MAINTAINER, Night, key_file
from tests.support.reports import kinds, report_of, screen, tasks, two_runs_in
from tests.support.repos import Clone


@pytest.fixture
def two_runs(clone):
    return two_runs_in(clone)


def test_totals_leave_unknown_costs_unknown(two_runs):
    report = report_of(two_runs)
    assert report.tally[:7] == (4, 3, 1200, 48, 3.5, True, 1)
    assert (report.commits, report.agent_commits, report.not_landed.cost_usd) == (5, 4, 2)
    assert "~$3.50+ · 1 iteration with no known cost" in screen(report, 200)
    assert report_of(two_runs, task="a").tally.cost_usd == 2


def test_a_tick_is_no_part_of_a_tasks_size(clone):
    with Night(clone) as night:
        night.commit({"tasks.md": "- [ ] A\n", "notes.md": "old\n"})
        files = {"tasks.md": "- [x] A\n", "notes.md": "new\n", "a.py": "a\n"}
        night.iteration("A", files=files, source="tasks.md", stop=COMPLETE)
    assert report_of(clone).tally.diff[:3] == (2, 2, 1)


def test_a_run_that_the_window_cuts_is_marked_and_raises_nothing(clone):
    with Night(clone) as night:
        for task in "ABC":
            night.iteration(task, stop=COMPLETE if task == "C" else None)
    middle = {"since": iso_utc(night.clock - 400), "until": iso_utc(night.clock - 100)}
    for report in (report_of(clone, **middle), report_of(clone, revisions=("main~2..main~1",))):
        assert (tasks(report), report.runs[0].cut, kinds(report)) == (["B"], True, [])
        assert "cut by the window" in screen(report)


def test_an_empty_window_says_where_it_looked_and_when_the_last_run_was(two_runs):
    text = screen(report_of(two_runs, since="1h"), 300)
    assert f"0 commits on main in {two_runs.path}" in text
    assert "The last run, 20260314-bbbb, ended" in text


def test_a_repository_with_no_commits(clone):
    assert "no branch" in screen(report_of(clone, last=1), 300)


def test_a_rebased_iteration_counts_once_and_is_credited_to_its_key(clone):
    with Night(clone) as night:
        night.switch("feature", start := night.head)
        night.iteration("US-01", stop=COMPLETE)
        record = night.record
        night.switch("main", start)
        night.commit({"other": "work"})
        files = {"a.py": "a"} | night.log_files(record, "Build US-01")
        author = "claude <agent@example.com>"
        night.commit(files, format_message(record, "Build US-01"), by=DEVELOPER, author=author)
    both = report_of(clone)
    assert [(each.trust, each.signer) for each in both.iterations] == [("signed", "agent/claude")]
    clone.git("branch", "-D", "feature")
    rebased = report_of(clone)
    assert (rebased.tally.cost_usd, kinds(both), kinds(rebased)) == (1, [], [])
    assert "re-signed by developer/dev" in screen(rebased)


@pytest.mark.parametrize("style", ["git", "forge"])
def test_a_squash_holds_several_records(clone, style):
    with Night(clone) as night:
        night.commit(key_file("forge/host"), by=MAINTAINER)
        night.switch("feature", start := night.head)
        messages = []
        for task in "AB":
            night.iteration(task, stop=COMPLETE if task == "B" else None)
            messages.append(format_message(night.record, f"Build {task}"))
        night.switch("main", start)
        if style == "git":
            body = "".join(f"    {line}\n" for text in messages[::-1] for line in text.split("\n"))
        else:
            body = (
                "".join(f"* {text}\n" for text in messages)
                + "---------\n\nCo-authored-by: A <a@b.c>"
            )
        night.commit({"a.py": "a"}, f"Feature (#1)\n\n{body}", by="forge/host")
    both = report_of(clone)
    assert (tasks(both), both.unverified) == (["A", "B"], [])
    clone.git("branch", "-D", "feature")
    squashed = report_of(clone)
    assert [each.title for each in squashed.unverified[0].iterations] == ["Build A", "Build B"]
    assert (squashed.tally.iterations, squashed.tally.cost_usd, squashed.agent_commits) == (
        0,
        None,
        0,
    )


def test_a_forged_record_is_shown_apart_and_changes_no_total(clone):
    with Night(clone) as night:
        night.iteration("US-01", "blocked", stop=Stop("blocked", 1))
        night.iteration("US-01", iteration=1, cost=Cost(99), by=None)
        night.iteration("US-02", cost=Cost(99), by="agent/stranger", stop=COMPLETE)
    report = report_of(clone)
    assert (report.tally.cost_usd, report.tally.tasks_done) == (1, 0)
    assert sum(len(run.iterations) for run in report.unverified) == 2
    assert report.runs[0].outcome == "blocked"
    assert "Not verified" in screen(report)


def test_records_in_a_repository_without_keys_are_not_verified(clone):
    with Night(clone, adopt=False) as night:
        night.iteration("US-01", stop=COMPLETE)
    report = report_of(clone)
    assert (tasks(report), kinds(report)) == ([], ["unverified"])
    assert report.findings[0].command.endswith(" init")


def test_a_reverted_task_says_so(clone):
    with Night(clone) as night:
        done = night.iteration("US-01", stop=COMPLETE)
        night.commit(message=f"Revert US-01: Build\n\nGitaudit-Reverts: {done}\n")
    assert "reverted: Build US-01" in screen(report_of(clone))


def test_before_adoption_other_tools_are_listed_by_agent_and_task(clone):
    with Night(clone, adopt=False) as night:
        night.commit({"a": "1\n"}, "feat: [US-001] - Start", by=None)
        night.commit({"a": "2\n3\n"}, "feat: [US-001] - Go on", by=None)
        night.commit({"b": "1\n"}, "Fix\n\nCo-Authored-By: Claude <noreply@anthropic.com>", by=None)
        night.commit({"c": "1\n"}, "By hand", by=None)
    report = report_of(clone, everything=True)
    assert (report.commits, report.agent_commits, kinds(report)) == (4, 3, [])
    assert "loop (inferred) · 2 commits · 1 task" in screen(report)
    assert "+3 −1" in screen(report)
    assert report_of(clone, agent="claude").left_out == 2


def test_several_repositories_merge_and_a_second_clone_adds_nothing(two_runs, tmp_path):
    other = Clone.init(tmp_path / "elsewhere" / "work")
    with Night(other, hours_ago=20) as night:
        night.iteration("X", "blocked", stop=Stop("blocked", 1))
    copy = other.clone_to(tmp_path / "copy")
    report = report_of(two_runs, other, copy)
    assert (tasks(report), kinds(report), report.commits) == (list("AAXBC"), ["blocked"], 7)
    assert report.runs[1].repository == str(other.path)
    assert tasks(report_of(two_runs, other, last=2)) == list("XBC")


@pytest.mark.parametrize("option", ["--bare", "--mirror", "--no-checkout"])
def test_any_clone_gives_the_same_story(two_runs, tmp_path, option):
    copy = two_runs.clone_to(tmp_path / "copy", option)
    assert report_of(copy).iterations == report_of(two_runs).iterations


def test_sha256_and_settings_that_mislead(tmp_path):
    clone = Clone.init(tmp_path / "work", "--object-format=sha256")
    with Night(clone) as night:
        night.iteration("US-01", files={'odd "name"\n\té.py': "a\nb\n"}, stop=COMPLETE)
    for setting in ("log.showSignature", "diff.noprefix", "grep.extendedRegexp", "log.follow"):
        clone.git("config", setting, "true")
    report = report_of(clone, last=1)
    assert (report.iterations[0].diff[:3], kinds(report)) == ((1, 2, 0), [])


def test_remote_branches_a_detached_head_and_fetching(two_runs, tmp_path):
    copy = two_runs.clone_to(tmp_path / "copy")
    copy.git("checkout", "-q", "--detach")
    copy.commit({"a": "a"})
    two_runs.git("switch", "-qc", "later")
    two_runs.commit({"b": "b"}, "feat: [US-1] - Later")
    os.utime(copy.path / ".git/refs/remotes/origin/HEAD", (time.time() - 7200,) * 2)
    assert "fetched 2h 00m ago" in screen(report_of(copy))
    fetched = read_report([copy.open()], Selection(), fetch_first=True)
    assert (fetched.commits, len(fetched.other_agents)) == (7, 1)
    assert "fetched just now" in screen(fetched)
    copy.git("remote", "set-url", "origin", tmp_path / "gone")
    failed = read_report([copy.open()], Selection(), fetch_first=True)
    assert ("fetch-failed" in kinds(failed), tasks(failed)) == (True, list("AABC"))


def test_a_bare_clone_that_cannot_fetch_says_so_and_a_mirror_fetches(two_runs, tmp_path):
    bare, mirror = (two_runs.clone_to(tmp_path / kind, f"--{kind}") for kind in ("bare", "mirror"))
    assert kinds(read_report([bare.open()], Selection(), fetch_first=True)) == ["fetch-failed"]
    assert "fetched just now" in screen(read_report([mirror.open()], Selection(), fetch_first=True))


def test_a_shallow_clone_says_what_it_cannot_prove(two_runs, tmp_path):
    assert kinds(report_of(two_runs.clone_to(tmp_path / "one", "--depth=1"))) == ["shallow"]
    deep_enough = report_of(two_runs.clone_to(tmp_path / "three", "--depth=3"), since="12h")
    assert (tasks(deep_enough), kinds(deep_enough)) == (["B", "C"], [])


def test_a_partial_clone_never_fetches_blob_by_blob(clone, tmp_path):
    with Night(clone) as night:
        for number in range(30):
            night.iteration(f"T-{number}", stop=COMPLETE if number == 29 else None)
    clone.git("config", "uploadpack.allowFilter", "true")
    partial = clone.clone_to(tmp_path / "partial", "--filter=blob:none", "--no-checkout")
    assert report_of(partial).iterations == report_of(clone).iterations
    assert len(list(partial.path.glob(".git/objects/pack/*.pack"))) <= 4


def test_a_first_look_reads_only_the_newest_commits(two_runs):
    report = read_report([two_runs.open()], Selection(), newest=1)
    assert (tasks(report), report.runs[0].cut, kinds(report)) == (["C"], True, [])


def test_comparing(two_runs):
    claude, codex = compare(report_of(two_runs), "agent")
    assert (claude.tally.success_rate, claude.tally.cost_per_task) == (0.5, 2)
    assert (codex.tally.success_rate, codex.tally.cost_per_task) == (1, 0.75)
    assert [share.success_rate for share in claude.trend] == [0, 1]
    assert "▁█" in screen(report_of(two_runs), by="model")


def test_a_record_that_only_closes_a_run_gives_its_stop_and_is_no_iteration(clone):
    with Night(clone) as night:
        night.iteration("A")
        night.iteration("B", "interrupted", turns=0, cost=None, stop=Stop("stopped", 1))
    report = report_of(clone)
    assert (tasks(report), report.runs[0].outcome, kinds(report)) == (["A"], "stopped", [])
    assert (report.tally.iterations, report.tally.unknown_cost) == (1, 0)
    for narrower in ({"task": "B"}, {"errors": True}, {"revisions": ("main~1..main",)}):
        assert report_of(clone, **narrower).runs == []
    assert "Its last is 1" in clone.gitaudit("show", f"{night.run}/2", code=64).stderr
    assert "is not a run, task" in clone.gitaudit("show", "B", code=64).stderr
    assert "B interrupted" in clone.gitaudit("show", "HEAD").stdout


def test_a_run_that_died_here_needs_nobody_once_its_task_is_done(clone):
    with Night(clone) as night:
        night.iteration("A", "limit")
        dead = night.run
        night.new_run()
        night.iteration("A", stop=COMPLETE)
    assert kinds(report_of(clone)) == ["no-end"]
    (clone.path / ".git/gitaudit/runs" / dead).mkdir(parents=True)
    assert kinds(report_of(clone)) == []
