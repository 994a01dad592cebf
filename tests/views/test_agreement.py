"""After a random night of the real loop, every view must say what really happened.

`Truth` is kept by the test as it tells the agent what to do. It never reads a record.
"""

import asyncio
import csv
import json
import random
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest
from markupsafe import Markup

from gitaudit.views.dashboard.pages import Pages
from tests.support.exploring import exploring
from tests.support.loops import Project, wait_for
from tests.support.repos import Clone

TASKS = [f"T-{number}" for number in range(1, 6)]
SIGNALS = {"done": "DONE", "blocked": "BLOCKED:no key", "decide": "DECIDE:which?", "unfinished": ""}
NAMES = {"decide": "needs a decision"}
WIDE = {"COLUMNS": "250"}


@dataclass
class RunTruth:
    branch: str
    state: str = "running"
    attempts: list = field(default_factory=list)


@dataclass
class Attempt:
    task: str
    result: str
    usd: float | None


def cost_of(attempts):
    known = [each.usd for each in attempts if each.usd]
    return f"${sum(known):.2f}{'+' * (len(known) < len(attempts))}" if known else None


def done_in(attempts):
    return sum(each.result == "done" for each in attempts)


class Truth:
    """Plays a night in a project, and remembers what it did."""

    def __init__(self, tmp_path, seed):
        self.random = random.Random(seed)
        self.project = Project.create(tmp_path / "shop", tasks=len(TASKS))
        self.script = tmp_path / "agent.sh"
        self.worktree = seed % 2 == 1
        self.branch = "gitaudit/main" if self.worktree else "main"
        self.runs = {}
        self.under_way = []

    @property
    def attempts(self):
        return [each for run in self.runs.values() for each in run.attempts]

    @property
    def standings(self):
        results = {task: [] for task in TASKS}
        for each in self.attempts:
            results[each.task].append(each.result)
        return {
            task: found[-1]
            if found[-1:] in (["done"], ["blocked"], ["decide"])
            else ("reverted" if "reverted" in found else "open")
            for task, found in results.items()
        }

    @property
    def left(self):
        return [task for task, standing in self.standings.items() if standing != "done"]

    def run(self):
        names = [self.random.choice(self.left)] if self.random.random() < 0.5 else []
        caps = {"iterations": self.random.randint(1, 4), "keep_going": self.random.random() < 0.5}
        self.project.loop(
            f". {self.script}",
            *names,
            agent="claude",
            code=None,
            on_event=self._direct,
            worktree=self.worktree,
            **caps,
        )

    def _direct(self, event):
        if event["kind"] == "run_started":
            self.runs[event["run"]] = self.current = RunTruth(self.branch)
        elif event["kind"] == "iteration_started":
            result = self.random.choice(["done", "done", *SIGNALS])
            usd = self.random.choice([None, 0.25, 0.5, 1.5])
            self.current.attempts.append(Attempt(event["task"], result, usd))
            said = f"<promise>{SIGNALS[result]}</promise>" if SIGNALS[result] else "Later."
            output = {"type": "result", "result": said} | ({"total_cost_usd": usd} if usd else {})
            work = 'echo "$GITAUDIT_RUN" >> "$GITAUDIT_TASK.txt"'
            self.script.write_text(f"{work}; echo '{json.dumps(output)}'")
        elif event["kind"] == "iteration_ended":
            assert event["status"] == self.current.attempts[-1].result, event.get("reason")
        elif event["kind"] == "run_ended":
            stop = str(event["stop"])
            partly = stop == "complete" and self.left
            self.current.state = "done as asked" if partly else NAMES.get(stop, stop)

    def revert(self):
        if done := [each for each in self.attempts if each.result == "done"]:
            attempt = self.random.choice(done)
            self.checkout.gitaudit("revert", attempt.task)
            attempt.result = "reverted"

    @property
    def checkout(self):
        """The work tree that has the night's branch."""
        listed = self.project.git("worktree", "list", "--porcelain")
        return Clone(
            re.search(rf"worktree (.*)\n.*\nbranch refs/heads/{self.branch}$", listed, re.M)[1]
        )

    def start(self, stack, task, branch):
        """Start a run that stays in its first iteration."""
        where = [] if branch == "main" else ["--worktree", "--branch", branch]
        mark = self.script.with_name(f"started {task}")
        command = f'echo "$GITAUDIT_RUN" > "{mark}"; sleep 600'
        stack.enter_context(self.project.started(task, "--command", command, *where))
        wait_for(lambda: mark.exists() and mark.read_text().endswith("\n"))
        self.runs[mark.read_text().strip()] = RunTruth(branch)
        self.under_way.append(task)


def cells(line):
    return re.split(r" {2,}", line.strip())


def words(html):
    return Markup(html).striptags()


def html_row(page, name):
    row = re.search(rf'<tr id="{name}.*?</tr>', page, re.S)[0]
    return [words(cell) for cell in re.findall(r"<td.*?</td>", row, re.S)]


def check_tasks(truth, clone, pages):
    standings = truth.standings
    listed = {each["id"]: each for each in clone.json("tasks")["tasks"]}
    assert {task: each["standing"] for task, each in listed.items()} == standings
    table = {cells(line)[0]: cells(line) for line in clone.gitaudit("tasks").stdout.split("\n")}
    overview = pages.overview()
    for task, standing in standings.items():
        attempts = [each for each in truth.attempts if each.task == task]
        names = ["open", "next"] if standing == "open" else [NAMES.get(standing, standing)]
        names = ["under way"] if task in truth.under_way else names
        assert table[task][1] in names
        assert table[task][2:4] == [str(len(attempts) or "-"), cost_of(attempts) or "-"]
        _, state, _, cost = html_row(overview, f"task-{task}")
        assert state.removesuffix(" unfinished") in names and cost == (cost_of(attempts) or "")
        if attempts:
            shown = clone.gitaudit("show", task, "--no-diff", env=WIDE).stdout
            heading = shown.split("\n")[0]
            assert cost_of(attempts) in heading.split(" · ") or not (
                cost_of(attempts) or "$" in heading
            )
            assert len(re.findall(f"^✓ {task} ", shown, re.M)) == done_in(attempts)

    counts = Counter(standings.values())
    held_up = {task: each for task, each in standings.items() if each in ("blocked", "decide")}
    status = clone.json("status", code=None)
    assert status["tasks"] == {
        "done": counts["done"],
        "open": counts["open"] + counts["reverted"],
        "blocked": len(held_up),
        "needs_human": len(held_up),
    }
    if not status["alive"]:
        assert {each["task"]: each["standing"] for each in status["held_up"]} == held_up
    assert (
        f"{counts['done']} done, {status['tasks']['open']} open, {len(held_up)} blocked"
        in words(pages.live(status["run"]))
    )
    for window in (["--all"], ["--last", "1"]):
        report = clone.json("report", *window)
        raised = report["attention"] + report["attention_outside"]
        waiting = [(each["task"], each["kind"]) for each in raised if each["kind"] in SIGNALS]
        assert sorted(waiting) == sorted(held_up.items())


def check_totals(truth, clone, pages):
    done, cost = done_in(truth.attempts), cost_of(truth.attempts)
    totals = clone.json("report", "--all")["totals"]
    assert (totals["tasks_done"], totals["iterations"]) == (done, len(truth.attempts))
    assert totals["cost_partial"] == (cost or "").endswith("+")
    report = clone.gitaudit("report", "--all", env=WIDE).stdout
    assert report.startswith("shop · ") and "<h1>shop</h1>" in pages.overview()
    [line] = re.findall(r"^\d+ tasks? done.*", report, re.M)
    assert line.startswith(f"{done} task") and (cost is None or cost in line.split(" · "))
    page = pages.report(everything=True)
    assert re.findall("<b>(.*?)</b>", page.partition('id="totals"')[2])[:3:2] == [
        str(done),
        cost or "–",
    ]
    verdict = re.search(r"(\d+) things? needs? you|Nothing needs you", report)
    assert verdict[0] in words(page)
    items = re.findall(r"^  [■✗!?] (.*)", report.split("\n\n")[1], re.M)
    assert len(items) <= int(verdict[1] or 0)
    items = [item for item in items if "with no checks" not in item]  # a fault of the run
    about = Counter(task for item in items for task in re.findall(r"^T-\d", item))
    assert max(about.values(), default=1) == 1


async def explored(clone):
    async with exploring(clone, size=(250, 40)) as explorer:
        session = explorer.app.session
        await explorer.until(lambda: session.store.is_loaded)
        session.store.poll()
        await explorer.settle()
        screen = session.screen
        return {
            row.id: {column.title: column.cell(row).plain for column in screen.columns}
            for row in screen.rows()
        }


def check_runs(truth, clone, pages):
    table = [cells(line) for line in clone.gitaudit("runs", env=WIDE).stdout.splitlines()]
    table = {row[0]: row for row in table[1:]}
    sheet = {
        row["id"]: row
        for row in csv.DictReader(clone.gitaudit("runs", "--csv").stdout.splitlines())
    }
    listed = {each["id"]: each for each in clone.json("runs")["runs"]}
    explorer = asyncio.run(explored(clone))
    report = clone.gitaudit("report", "--all", env=WIDE).stdout
    page = pages.runs(everything=True)
    assert set(truth.runs) == set(table) == set(sheet) == set(listed) == set(explorer)
    for run, expected in truth.runs.items():
        state, branch, done = expected.state, expected.branch, str(done_in(expected.attempts))
        cost = cost_of(expected.attempts) or "–"
        named = rf"{state}(, \d+ tasks? left)?"
        shown = clone.gitaudit("show", run, env=WIDE).stdout
        assert listed[run]["live"] == (state == "running")
        assert (sheet[run]["repository"], sheet[run]["branch"]) == ("shop", branch)
        assert any(re.fullmatch(named, cell) for cell in table[run]) and branch in table[run]
        row = explorer[run]
        assert (row["status"].removeprefix("! "), row["branch"]) == (state, branch)
        if not expected.attempts:
            assert f"Run {run} is still running here" in report
            assert f"Run {run}" in shown and "running" in shown
            assert "running" in html_row(page, f"starting{run}")
            continue
        assert sheet[run]["tasks_done"] == row["done"] == done
        assert sheet[run]["cost_partial"].lower() == str(cost.endswith("+")).lower()
        assert cost in table[run] and row["cost"] == cost
        for text in (report, shown):
            assert re.search(rf"^Run {run} · [^·]* · {named} · {branch} · ", text, re.M)
        _, _, outcome, page_done, _, _, page_cost = html_row(page, f"run{run}")
        assert re.match(named, outcome) and (page_done, page_cost) == (done, cost)

    live = [run for run, expected in truth.runs.items() if expected.state == "running"]
    status = clone.json("status", code=None)
    said = clone.gitaudit("status", code=None).stdout
    current = truth.runs[status["run"]]
    assert sorted(each["run"] for each in [status, *status.get("also_live", [])]) == (
        live or [max(truth.runs)]
    )
    assert said.startswith(f"Run {status['run']}: {current.state}\n")
    assert all(run in said for run in live)
    assert status.get("merged_into", status["branch"]) == current.branch
    assert re.search(r"Cost +(\S+)", said)[1] == (cost_of(current.attempts) or "unknown")
    assert not [each for each in clone.json("report", "--all")["attention"] if each["run"] in live]


def check(truth, clone):
    pages = Pages(clone.open(), "token")
    for checker in (check_tasks, check_totals, check_runs):
        checker(truth, clone, pages)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_every_view_tells_the_same_truth(tmp_path, seed):
    truth = Truth(tmp_path, seed)
    project = truth.project
    for _ in range(4):
        if truth.left:
            truth.run()
        if truth.random.random() < 0.4:
            truth.revert()
    if truth.worktree:
        project.git("branch", "a-copy", truth.branch)
    check(truth, project)
    if truth.worktree:
        check(truth, truth.checkout)
        project.git("merge", "--ff-only", truth.branch)
        for run in truth.runs.values():
            run.branch = "main"
        check(truth, project)
    with ExitStack() as stack:
        for task, branch in zip(truth.left, ("main", "beside"), strict=False):
            truth.start(stack, task, branch)
        check(truth, project)
