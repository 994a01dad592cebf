"""A task is reverted when its code is gone, and not when only its tick is."""

import pytest

from gitaudit.history.task_history import load_with_history
from tests.support.loops import DONE, HONEST, Project, checklist
from tests.support.reports import report_of

pytestmark = pytest.mark.slow

CONFIG = 'format = 1\n[push]\nunsigned = "allow"\n'
ONE_FILE = f'echo "$GITAUDIT_TASK" >> one.txt; {DONE}'
LINES = f'for n in 1 2 3 4; do echo "$GITAUDIT_TASK $n"; done > "$GITAUDIT_TASK.txt"; {DONE}'


def night(tmp_path, command=HONEST, files=None):
    """Return a project on main, with three finished tasks on the branch `night`."""
    project = Project.create(tmp_path / "project", 3, files=files, config=CONFIG)
    project.git("switch", "-qc", "night")
    project.loop(command)
    project.git("switch", "-q", "main")
    return project


@pytest.fixture
def project(tmp_path):
    return night(tmp_path)


def merge(project):
    project.git("merge", "-q", "night")


def squash(project, tasks=None):
    project.git("merge", "-q", "--squash", "night", code=None)
    project.commit(tasks and {"tasks.md": tasks}, "Night (#1)")


def undo(project, commit, *message, keep=()):
    project.git("revert", "-n", commit)
    project.git("checkout", "HEAD", "--", "log.md", *keep)
    project.git("commit", "-q", *(message or ("--no-edit",)))


def reverted(project):
    """Return what `tasks` and `report` both call reverted, here and in a clone of main alone."""
    clone = project.clone_to(project.path.with_name(project.head), "--single-branch", "--no-local")
    answers = []
    for each in (project, clone):
        _, history = load_with_history(each.open(), "tasks.md")
        answers.append([task for task, past in history.items() if past.reverted])
        answers.append([one.record.task for one in report_of(each).iterations if one.reverted])
    assert answers == [answers[0]] * 4
    return answers[0]


@pytest.mark.parametrize("ticks", [0, 1])
def test_ticks_that_a_conflict_lost_revert_nothing(project, ticks):
    project.commit({"tasks.md": checklist(4)})
    squash(project, checklist(4).replace("[ ]", "[x]", ticks))
    assert reverted(project) == []


def test_a_revert_with_its_own_message_is_seen(project):
    merge(project)
    undo(project, "HEAD", "-m", "Back out the export, it broke staging")
    assert reverted(project) == ["T-3"]


def test_reopening_a_task_beside_other_work_reverts_nothing(project):
    merge(project)
    reopened = project.read("tasks.md").replace("[x] T-3", "[ ] T-3")
    project.commit({"tasks.md": reopened, "other.txt": "x\n"}, "Needs more work")
    assert reverted(project) == []


@pytest.mark.parametrize("command", [HONEST, ONE_FILE])
def test_a_revert_before_a_squash_is_seen_whatever_files_tasks_share(tmp_path, command):
    project = night(tmp_path, command)
    project.git("switch", "-q", "night")
    undo(project, "HEAD")
    project.git("switch", "-q", "main")
    squash(project)
    assert reverted(project) == ["T-3"]


def test_a_revert_before_a_squash_is_seen_though_main_changed_the_list(project):
    project.git("switch", "-q", "night")
    undo(project, "HEAD")
    project.git("switch", "-q", "main")
    project.commit({"tasks.md": checklist(4)})
    squash(project, checklist(4).replace("[ ]", "[x]", 2))
    assert reverted(project) == ["T-3"]


def test_a_new_list_that_reuses_the_ids_inherits_nothing_from_a_later_squash(project):
    sprint = "# Tasks\n\n- [ ] T-1: Export invoices\n- [ ] T-2: Send reminders\n"
    project.commit({"tasks.md": sprint})
    squash(project, sprint)
    assert reverted(project) == []
    listed = project.json("tasks")["tasks"]
    assert [(task["state"], task["attempts"]) for task in listed] == [("open", 0)] * 2


def test_reverting_part_of_a_squash_spares_the_rest(project):
    squash(project)
    project.git("revert", "-n", "HEAD")
    project.git("checkout", "HEAD", "--", "log.md", "T-1.txt", "T-3.txt")
    project.write({"tasks.md": checklist(3).replace("[ ]", "[x]").replace("[x] T-2", "[ ] T-2")})
    project.git("commit", "-qa", "--no-edit")
    assert reverted(project) == ["T-2"]


def test_reverting_part_of_a_squash_spares_the_rest_though_it_takes_every_tick(project):
    squash(project)
    undo(project, "HEAD", keep=["T-1.txt", "T-3.txt"])
    assert reverted(project) == ["T-2"]


def test_a_night_that_is_squashed_again_after_its_revert_stands(project):
    squash(project)
    undo(project, "HEAD")
    assert reverted(project) == ["T-1", "T-2", "T-3"]
    squash(project)
    assert reverted(project) == []


def test_a_teammates_revert_on_the_pushed_night_is_seen(project, tmp_path):
    host = Project.init(tmp_path / "host", "--bare")
    project.git("remote", "add", "origin", host.path)
    project.git("push", "-q", "origin", "main", "night")
    project.git("switch", "-q", "--detach", "night")
    undo(project, "HEAD")
    project.git("push", "-q", "origin", "HEAD:night")
    project.git("switch", "-q", "main")
    assert [each.record.task for each in report_of(project).iterations if each.reverted] == ["T-3"]


def reopen(project, *tasks):
    listed = project.read("tasks.md")
    for task in tasks:
        listed = listed.replace(f"[x] {task}", f"[ ] {task}")
    project.commit({"tasks.md": listed}, "Needs more work")


def test_reopening_with_a_small_edit_or_a_rename_reverts_nothing(tmp_path):
    project = night(tmp_path, LINES)
    merge(project)
    project.write({"T-1.txt": "T-1 1\nT-1 2\nT-1 3\n"})
    project.git("mv", "T-2.txt", "other.txt")
    reopen(project, "T-1", "T-2")
    assert reverted(project) == []


def test_reopening_a_task_while_formatting_its_code_reverts_nothing(tmp_path):
    project = night(tmp_path, f"echo \"total('$GITAUDIT_TASK',2)\" >> one.txt; {DONE}")
    merge(project)
    project.write({"one.txt": project.read("one.txt").replace("'", '"').replace(",", ", ")})
    reopen(project, "T-2")
    assert reverted(project) == []


def test_undoing_a_task_that_only_formatted_code_is_a_revert(tmp_path):
    before = {"one.txt": "total('a',2)\n"}
    project = night(tmp_path, f"sed -i 's/,/, /' one.txt; {DONE}", before)
    merge(project)
    undo(project, "HEAD", "-m", "Keep the old style")
    assert reverted(project) == ["T-3"]


def test_undoing_one_task_of_a_squash_by_hand_spares_a_reopened_neighbour(project):
    squash(project)
    project.git("rm", "-q", "T-3.txt")
    reopen(project, "T-2", "T-3")
    assert reverted(project) == ["T-3"]


def test_a_tick_that_outlives_its_revert_does_not_close_the_task(project):
    merge(project)
    project.git("revert", "-n", "HEAD~", code=1)
    project.git("checkout", "HEAD", "--", "log.md", "tasks.md")
    project.git("commit", "-q", "--no-edit")
    standings = [task["standing"] for task in project.json("tasks")["tasks"]]
    assert (standings, reverted(project)) == (["done", "reverted", "done"], ["T-2"])
    stale = project.head
    project.loop()
    assert project.story()[3:] == ["T-2 done"] and project.read("T-2.txt")
    assert {task["standing"] for task in project.json("tasks")["tasks"]} == {"done"}
    project.assert_sound()

    project.git("reset", "-q", "--hard", stale)
    reopen(project, "T-2")
    project.commit({"tasks.md": checklist(3).replace("[ ]", "[x]")}, "Done by hand")
    assert {task["standing"] for task in project.json("tasks")["tasks"]} == {"done"}


def test_a_task_that_was_redone_before_a_squash_is_done_once(project):
    project.git("switch", "-q", "night")
    undo(project, "HEAD")
    project.loop()
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", "night")
    project.git("commit", "-q", "--no-edit")
    results = [each.result for each in report_of(project).iterations if each.record.task == "T-3"]
    assert sorted(results) == ["done", "reverted"]
    project.gitaudit("review", "--accept", "T-3")


def test_a_task_that_is_picked_back_can_be_reviewed(project):
    merge(project)
    project.gitaudit("revert", "T-3")
    project.git("cherry-pick", "-n", "night", code=None)
    project.git("checkout", "HEAD", "--", "log.md")
    project.git("commit", "-q", "-C", "night")
    assert "T-3" in project.gitaudit("review").stdout


def test_revert_goes_back_past_an_attempt_that_changed_nothing(project):
    merge(project)
    reopen(project, "T-3")
    project.loop("echo '<promise>NO-CHANGE:it is there</promise>'")
    project.gitaudit("revert", "T-3")
    assert project.git("ls-files", "T-*").split() == ["T-1.txt", "T-2.txt"]
    results = [each.result for each in report_of(project).iterations if each.record.task == "T-3"]
    assert results == ["reverted", "reverted"]


@pytest.mark.parametrize("land", [squash, merge])
def test_revert_takes_the_code_that_an_earlier_revert_kept(project, land):
    land(project)
    project.gitaudit("revert", "T-3", "--keep-code")
    project.loop(f"echo more >> T-3.txt; touch test.txt; {DONE}")
    project.gitaudit("revert", "T-3")
    assert project.git("ls-files", "*.txt").split() == ["T-1.txt", "T-2.txt"]
    results = [each.result for each in report_of(project).iterations if each.record.task == "T-3"]
    assert results == ["reverted", "reverted"]


def test_revert_does_not_undo_again_what_was_undone_by_hand(project):
    squash(project)
    project.git("branch", "-D", "night")
    project.commit({"T-3.txt": None})
    project.gitaudit("revert", "T-3", "--keep-code")
    project.loop()
    project.gitaudit("revert", "T-3")
    assert project.git("ls-files", "*.txt").split() == ["T-1.txt", "T-2.txt"]


@pytest.mark.parametrize("land", [squash, merge])
@pytest.mark.parametrize("sprint", ["- [ ] T-4: Export\n", "- [x] T-2: Export\n", "", None])
def test_a_task_that_was_taken_off_the_list_can_be_reverted(project, land, sprint):
    land(project)
    [address] = [
        each.address for each in report_of(project).iterations if each.record.task == "T-2"
    ]
    project.commit({"tasks.md": sprint}, "Next sprint")
    name = address if "T-2" in (sprint or "") else "T-2"
    assert "reopens" not in project.gitaudit("revert", name).stdout
    assert project.changed("HEAD") == ["T-2.txt", "log.md"]
    assert [each.address for each in report_of(project).iterations if each.reverted] == [address]
    assert "reverted already" in project.gitaudit("revert", name, code=64).stderr


def test_a_task_of_another_list_is_reverted_only_with_that_list(project):
    merge(project)
    project.commit({"other.md": "- [ ] X-1: Export\n"})
    said = project.gitaudit("revert", "T-2", "--tasks", "other.md", code=64).stderr
    assert "T-2 is a task of tasks.md" in said


def tickets(*titles):
    """Tickets with no mark, from one template."""
    criteria = "## Criteria\n\n- It has unit tests that pass.\n- The README says how to use it.\n"
    return {
        f"tickets/T-{number}.md": f"# {title}\n\nAs a user I want to {title}\n\n{criteria}"
        for number, title in enumerate(titles, 1)
    }


def night_of_tickets(tmp_path, command=HONEST):
    files = {"tasks.md": None, "old.txt": "old\n", **tickets("pay", "ship", "browse")}
    return night(tmp_path, command, files)


@pytest.fixture
def ticketed(tmp_path):
    return night_of_tickets(tmp_path)


def left(project):
    """Return the tickets that the next run would take, if the report agrees."""
    listed = [task["id"] for task in project.json("tasks")["tasks"] if task["state"] == "open"]
    assert listed == [each.record.task for each in report_of(project).iterations if each.reverted]
    return listed


@pytest.mark.parametrize("titles", [("register", "search", "export"), ("register",)])
def test_a_new_ticket_from_the_same_template_is_not_done(ticketed, titles):
    merge(ticketed)
    ticketed.commit(tickets(*titles))
    listed = ticketed.json("tasks")["tasks"]
    assert tuple(task["title"] for task in listed if task["state"] == "open") == titles


def test_one_commit_can_revert_more_tickets_than_it_names(ticketed):
    merge(ticketed)
    ticketed.git("revert", "-n", "HEAD", "HEAD~")
    ticketed.git("checkout", "HEAD", "--", "log.md")
    ticketed.git("commit", "-q", "--no-edit")
    assert left(ticketed) == ["T-2", "T-3"]


def test_reverting_part_of_a_squash_spares_the_other_tickets(ticketed):
    squash(ticketed)
    undo(ticketed, "HEAD", keep=["T-1.txt", "T-2.txt"])
    assert left(ticketed) == ["T-3"]


def test_a_ticket_in_the_done_folder_is_open_after_its_revert(ticketed):
    merge(ticketed)
    (ticketed.path / "tickets/done").mkdir()
    ticketed.git("mv", "tickets/T-1.md", "tickets/T-3.md", "tickets/done")
    ticketed.commit()
    undo(ticketed, "night")
    assert left(ticketed) == ["T-3"]
    ticketed.loop()
    assert ticketed.read("T-3.txt")
    assert {task["state"] for task in ticketed.json("tasks")["tasks"]} == {"done"}


def test_a_ticket_is_done_again_when_its_code_comes_back(ticketed):
    squash(ticketed)
    ticketed.gitaudit("revert", "T-2")
    assert left(ticketed) == ["T-2"]
    undo(ticketed, "HEAD", "-m", "Reland (#3)")
    assert left(ticketed) == []


def test_a_revert_that_keeps_the_code_stands(ticketed):
    squash(ticketed)
    ticketed.gitaudit("revert", "T-2", "--keep-code")
    ticketed.commit({"T-2.txt": ticketed.read("T-2.txt") + "more\n"})
    assert left(ticketed) == ["T-2"]


def test_redoing_one_ticket_restores_no_other_that_shares_its_file(tmp_path):
    project = night_of_tickets(tmp_path, ONE_FILE)
    squash(project)
    project.gitaudit("review", "--accept", "T-1", "--redo", "T-2", "--redo", "T-3")
    project.git("switch", "-qC", "night")
    project.loop(ONE_FILE, "T-2")
    project.git("switch", "-q", "main")
    squash(project)
    assert [task["state"] for task in project.json("tasks")["tasks"]] == ["done", "done", "open"]


def test_relanding_a_squash_restores_nothing_that_it_never_held(tmp_path):
    project = night_of_tickets(tmp_path, ONE_FILE)
    project.git("switch", "-q", "night")
    project.gitaudit("revert", "T-3")
    project.git("switch", "-q", "main")
    squash(project)
    undo(project, "HEAD")
    undo(project, "HEAD")
    assert left(project) == ["T-3"]


def test_moving_a_file_does_not_restore_the_task_that_deleted_it(tmp_path):
    project = night_of_tickets(tmp_path, f"rm old.txt || touch $GITAUDIT_TASK; {DONE}")
    merge(project)
    project.gitaudit("revert", "T-1")
    project.git("mv", "old.txt", "moved.txt")
    project.commit()
    assert left(project) == ["T-1"]


def test_reverting_a_tasks_own_commit_after_its_squash_is_seen(tmp_path):
    project = night_of_tickets(tmp_path, ONE_FILE)
    squash(project)
    undo(project, "night")
    project.git("branch", "-D", "night")
    assert left(project) == left(project.clone_to(tmp_path / "clone", "--no-local")) == ["T-3"]


def test_restoring_a_redo_leaves_the_first_attempt_reverted(tmp_path):
    project = night(tmp_path, LINES)
    merge(project)
    project.gitaudit("revert", "T-3")
    project.loop(LINES)
    undo(project, "HEAD")
    undo(project, "HEAD")
    results = [each.result for each in report_of(project).iterations if each.record.task == "T-3"]
    assert sorted(results) == ["done", "reverted"]


def test_a_shallow_clone_does_not_redo_finished_tickets(ticketed, tmp_path):
    merge(ticketed)
    ticketed.commit({"other.txt": "x\n"})
    shallow = ticketed.clone_to(tmp_path / "shallow", "--depth=1")
    shallow.gitaudit("confirm", shallow.head)
    said = shallow.gitaudit("run", "--command", HONEST, code=64).stderr
    assert "T-1, T-2, T-3 as done" in said and "--unshallow" in said
