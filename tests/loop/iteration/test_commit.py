"""What an iteration's commit holds."""

import pytest

from gitaudit.agents.events import Outcome
from gitaudit.loop.iteration.commit import Attempt, build_record
from gitaudit.loop.iteration.log_entry import Summary
from gitaudit.loop.manual_commit import ManualIteration, commit_iteration
from gitaudit.loop.result import Result
from gitaudit.loop.revert import revert_task
from gitaudit.record import Stop
from tests.support.loops import HONEST, Project, checklist, notices

pytestmark = pytest.mark.slow

TICK_OWN_TASK = "sed -i.bak 's/\\[ \\] T-2/[x] T-2/' tasks.md; rm tasks.md.bak"


@pytest.mark.parametrize(
    ("autocrlf", "committed", "on_disk"),
    [
        ("true", "\r\n", "\r\n"),
        ("true", "\n", "\r\n"),
        ("true", "\n", "\n"),
        ("input", "\r\n", "\r\n"),
        ("input", "\n", "\r\n"),
        ("input", "\n", "\n"),
        ("false", "\r\n", "\r\n"),
        ("false", "\n", "\n"),
    ],
)
def test_a_tick_changes_one_line_whatever_the_line_endings(tmp_path, autocrlf, committed, on_disk):
    tasks = checklist(3)
    project = Project.create(tmp_path / "work", files={"tasks.md": tasks.replace("\n", committed)})
    project.git("config", "core.autocrlf", autocrlf)
    project.write({"tasks.md": tasks.replace("\n", on_disk)})
    project.git("add", "tasks.md")

    def assert_ticked(*ids):
        expected = tasks.replace("\n", committed)
        for task in ids:
            expected = expected.replace(f"[ ] {task}", f"[x] {task}")
        assert project.open().objects.blob("HEAD:tasks.md") == expected.encode()
        assert project.git("status", "--porcelain") == ""

    project.loop(HONEST, "T-1")
    assert_ticked("T-1")
    assert "Undid" not in notices(project.loop(f"{TICK_OWN_TASK}; {HONEST}", "T-2"))
    assert_ticked("T-1", "T-2")
    project.write({"code": "new\n"})
    commit_iteration(project.open(), ManualIteration("T-3", "done", "aider", Summary()))
    assert_ticked("T-1", "T-2", "T-3")
    revert_task(project.open(), "tasks.md", "T-1", "It is slow", keep_code=False)
    assert_ticked("T-2", "T-3")


@pytest.mark.parametrize("agent_started", [True, False])
def test_only_a_record_whose_agent_never_started_merely_closes_its_run(agent_started):
    attempt = Attempt("run", 2, "T-1", None, "aider", 0, Outcome(turns=0))
    record = build_record(attempt._replace(agent_started=agent_started), Result("interrupted"))
    assert record._replace(stop=Stop("stopped", 1)).only_closes is not agent_started
