"""The backlog keeps up with the commits of other loops."""

import pytest

from gitaudit.loop.schedule.backlog import Backlog
from tests.support.loops import (
    HONEST,
    Project,
    checklist,
)


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work")


def test_another_loops_iterations_are_taken_in_without_reading_history(project, monkeypatch):
    project.commit({"tasks.md": checklist(3)})
    backlog, start = Backlog(project.open(), "tasks.md"), project.head
    project.loop(f"[ $GITAUDIT_TASK = T-1 ] && {{ {HONEST}; }}", iterations=2, code=1)
    afresh = Backlog(project.open(), "tasks.md")
    monkeypatch.delattr(Backlog, "read_history")
    backlog.read_new_commits(start, project.head)
    assert (backlog.tasks.tasks, backlog.last_attempts) == (
        afresh.tasks.tasks,
        afresh.last_attempts,
    )
    assert [task.id for task in backlog.tasks.left] == ["T-2", "T-3"]
