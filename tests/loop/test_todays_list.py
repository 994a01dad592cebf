"""A night that carries unmerged work takes the user's task list as it is today."""

import pytest

from tests.support.loops import DONE, HONEST, NO_SANDBOX, Project, checklist, notices
from tests.support.reports import report_of

pytestmark = pytest.mark.slow

NIGHT = "gitaudit/main"
CHECKED = f'checks = ["true"]\n{NO_SANDBOX}'
ONE_FILE = f'echo "$GITAUDIT_TASK" >> shared.txt; {DONE}'
TICKETS = {"tasks.md": None} | {f"tickets/US-{n}.md": f"# US-{n}: Story {n}\n" for n in (1, 2, 3)}


def started(tmp_path, tasks):
    """A project whose first task is done on a night that is not merged."""
    project = Project.create(tmp_path / "app", tasks, CHECKED)
    project.loop(ONE_FILE, "T-1", worktree=True)
    return project


def refusal(project):
    return project.gitaudit("run", "--worktree", "--command", HONEST, code=64).stderr


def nights_list(project):
    return project.git("show", f"{NIGHT}:tasks.md") + "\n"


@pytest.mark.parametrize("line", ["- [-] T-2: Task 2\n", "- [x] T-2: Task 2\n", ""])
def test_an_edit_that_the_user_takes_back_lasts_one_night(tmp_path, line):
    project = Project.create(tmp_path / "app", 2, CHECKED)
    project.write({"tasks.md": checklist(1) + line})
    project.loop(worktree=True)
    project.git("checkout", "tasks.md")
    project.loop(worktree=True)
    assert project.story(NIGHT) == ["T-1 done", "T-2 done"]
    project.gitaudit("review", "--accept-all")
    assert project.read("tasks.md") == checklist(2).replace("[ ]", "[x]")


def test_a_task_that_is_unticked_without_a_commit_is_done_again_once(tmp_path):
    project = started(tmp_path, 1)
    project.gitaudit("review", "--accept-all")
    project.write({"tasks.md": checklist(1)})
    for _ in range(2):
        project.loop(ONE_FILE, worktree=True)
    assert project.story(NIGHT) == ["T-1 done", "T-1 done"]


@pytest.mark.parametrize("is_merged", [False, True])
def test_tickets_may_be_moved_renamed_and_deleted_without_a_commit(tmp_path, is_merged):
    project = Project.create(tmp_path / "app", loop=CHECKED, files=TICKETS)
    project.loop(HONEST, "US-1", worktree=True)
    if is_merged:
        project.gitaudit("review", "--accept-all")
    moved = {"tickets/done/US-1.md": "# US-1: Story 1\n", "tickets/US-2_b.md": "# US-2: Story 2\n"}
    project.write(dict.fromkeys(TICKETS.keys() - {"tasks.md"}) | moved)
    project.loop(worktree=True)
    assert project.story(NIGHT) == ["US-1 done", "US-2 done"]
    assert set(project.git("ls-tree", "-r", "--name-only", NIGHT, "tickets").split()) == set(moved)


def test_on_its_old_base_a_night_still_has_todays_list(tmp_path):
    project = started(tmp_path, 3)
    today = "- [ ] T-1: Task 1\n- [-] T-2: Task 2\n- [ ] T-3: Task 3 in CSV\n- [ ] T-4: Task 4\n"
    project.commit({"shared.txt": "mine\n", "tasks.md": today})
    assert "stays on its old base" in notices(project.loop(worktree=True))
    assert project.story(NIGHT) == ["T-1 done", "T-3 done", "T-4 done"]
    assert nights_list(project) == today.replace("[ ]", "[x]")
    project.gitaudit("review", "--redo", "T-1", "--accept-all")


def test_with_no_key_a_night_is_not_complete_and_does_no_outdated_task(tmp_path):
    project = started(tmp_path, 2)
    project.commit({"tasks.md": checklist(3)})
    project.git("config", "user.signingKey", tmp_path / "gone")
    project.write({"tasks.md": checklist(3).replace("[ ] T-2", "[-] T-2")})
    assert "you changed T-2" in refusal(project)
    project.git("checkout", "tasks.md")
    assert "cannot reach T-3" in project.loop(worktree=True, code=2)[-1]["message"]
    assert "nothing to do, since this run cannot reach T-3" in refusal(project)
    said = project.gitaudit("status", code=5).stdout
    assert "gitaudit review" in said and "crashed" not in said


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_night_is_not_complete_if_the_user_rewrote_a_finished_task(tmp_path, is_committed):
    project = started(tmp_path, 2)
    today = {"tasks.md": checklist(2).replace("Task 1", "Task 1 in CSV")}
    (project.commit if is_committed else project.write)(today)
    events = project.loop(worktree=True, code=2)
    assert "you rewrote T-1" in notices(events) and "you rewrote T-1" in events[-1]["message"]
    assert report_of(project).runs[-1].stop.reason == "blocked"
    project.git("commit", "--all", "--allow-empty", "--message", "Today")
    project.gitaudit("review", "--redo", "T-1", "--accept-all")
    assert project.loop(worktree=True)[-1]["stop"] == "complete"


@pytest.mark.parametrize(
    "before, today",
    [
        ("- [ ] T-1: One\n", "- [ ] T-1: One\nFor Tuesday:\n\n- [ ] T-2: Two\n"),
        ("- [ ] T-1: One\n", "- [ ] T-1: [P1] One\n- [ ] T-2: Two\n"),
        ("- [ ] T-1: One\n", "- [ ] T-0: Both\n  - [ ] T-1: One\n  - [ ] T-2: Two\n"),
        ("### T-1: One\n- [ ] a\n", "### T-1: One\n- [ ] a\n\n---\n\n### T-2: Two\n- [ ] b\n"),
    ],
)
def test_arranging_the_list_rewrites_no_task(tmp_path, before, today):
    project = Project.create(tmp_path / "app", loop=CHECKED, files={"tasks.md": before})
    project.loop(worktree=True)
    project.commit({"tasks.md": today})
    project.loop(worktree=True)
    assert project.story(NIGHT) == ["T-1 done", "T-2 done"]
    project.gitaudit("review", "--accept-all")
    assert project.read("tasks.md") == today.replace("[ ]", "[x]")


@pytest.mark.parametrize("more_nights", [0, 2])
def test_a_list_may_move_while_a_night_waits(tmp_path, more_nights):
    project = Project.create(tmp_path / "app", 3, CHECKED)
    project.loop(worktree=True)
    project.commit({"tasks.md": None, "todo.md": checklist(4)})
    for _ in range(more_nights):
        project.loop(worktree=True)
    assert len(project.story(NIGHT)) == (4 if more_nights else 3)
    project.gitaudit("review", "--redo", "T-1", "--drop", "T-2", "--accept-all")
    assert "- [ ] T-1: Task 1\n- [-] T-2: Task 2\n- [x] T-3: Task 3\n" in project.read("todo.md")


def test_a_night_warns_before_it_does_a_task_again_under_a_new_heading(tmp_path):
    project = Project.create(
        tmp_path / "app", loop=CHECKED, files={"tasks.md": "## Cart\n- [ ] Write tests\n"}
    )
    project.loop(worktree=True)
    project.write({"tasks.md": "## Payment\n- [ ] Write tests\n"})
    assert "under another id or heading" in notices(project.loop(worktree=True, dry_run=True))
