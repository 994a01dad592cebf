"""Night after night with --worktree, seen from the user's checkout."""

import time

import pytest

from tests.support.loops import DECIDE, DONE, HONEST, NO_SANDBOX, Project, checklist, notices
from tests.support.reports import report_of, screen
from tests.support.terminals import terminal

NIGHT = "gitaudit/main"
LATER = f"@{int(time.time()) + 3600} +0000"
CHECKED = f'checks = ["test ! -e broken"]\n{NO_SANDBOX}'
ONE_FILE = f'echo "$GITAUDIT_TASK" >> shared.txt; {DONE}'
READS_THE_DAY = f'cat day > "$GITAUDIT_TASK.txt"; {ONE_FILE}'


def tasks(project):
    return {task["id"]: task for task in project.json("tasks")["tasks"]}


def states(project):
    return {task_id: task["state"] for task_id, task in tasks(project).items()}


def add_task(project, number):
    project.append("tasks.md", f"- [ ] T-{number}: Task {number}\n")


def squash(project, branch=NIGHT):
    project.git("merge", "--squash", branch)
    project.git("commit", "-m", "Night (#1)")


def unmerged(project):
    return [item.message for item in report_of(project).outside if item.kind == "unmerged"]


def test_the_checkout_sees_the_night(tmp_path):
    project = Project.create(tmp_path / "app", 1, CHECKED, {"day": "1\n"})
    project.loop(READS_THE_DAY, worktree=True)
    first = tasks(project)["T-1"]
    assert (first["state"], first["attempts"], first["branch"]) == ("done", 1, NIGHT)
    assert project.json("log")["entries"][-1]["branch"] == NIGHT
    report = report_of(project)
    assert not report.findings and not report.all_clear
    assert f"{NIGHT} is not merged yet: it has 1 finished task (T-1)" in screen(report, 200)


@pytest.mark.slow
def test_the_next_night_starts_from_today(tmp_path):
    project = Project.create(tmp_path / "app", 1, CHECKED, {"day": "1\n"})
    project.loop(READS_THE_DAY, worktree=True)
    assert f"does T-1 again: {NIGHT} has" in notices(project.loop(dry_run=True))

    add_task(project, 2)
    project.gitaudit("log", "add", "By hand")
    project.commit({"day": "2\n"})
    before = project.git("for-each-ref")
    preview = project.loop(worktree=True, dry_run=True)
    assert preview[0]["branch"] == NIGHT
    assert "1 task to do in tasks.md\n  T-2" in notices(preview)
    assert project.git("for-each-ref") == before

    assert "Carries the unmerged work" in notices(project.loop(READS_THE_DAY, worktree=True))
    assert project.git("show", f"{NIGHT}:T-2.txt") == "2"
    assert project.git("log", "-1", "--format=%P", f"{NIGHT}^").split()[0] == project.head
    assert project.git("show", f"{NIGHT}:log.md").startswith(project.read("log.md"))
    assert project.violations(NIGHT) == []

    assert f"Reverted T-2 on {NIGHT}" in project.gitaudit("revert", "T-2").stdout
    assert project.git("show", f"{NIGHT}:shared.txt") == "T-1"
    assert states(project) == {"T-1": "done", "T-2": "open"}
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_five_nights_on_a_moving_main_each_merged_in_another_way(tmp_path):
    project = Project.create(tmp_path / "app", 1, CHECKED, {"day": "1\n"})
    host = Project.init(tmp_path / "host.git", "--bare")
    project.git("remote", "add", "origin", host.path)
    project.git("push", "origin", "main")
    host.gitaudit("install-hooks")
    project.gitaudit("install-hooks")

    def rebase():
        project.git("-C", tmp_path / "app.gitaudit/main", "rebase", "main")
        project.git("merge", "--ff-only", NIGHT)

    mornings = [
        lambda: project.gitaudit("review", "--accept-all"),
        lambda: project.git("merge", "--no-ff", "--no-edit", NIGHT),
        lambda: None,
        lambda: squash(project),
        rebase,
    ]
    for day, merge in enumerate(mornings, 1):
        project.loop(READS_THE_DAY, worktree=True, push=True)  # the guarded host takes each night
        assert project.git("show", f"{NIGHT}:T-{day}.txt") == str(day)
        assert set(states(project).values()) == {"done"}
        assert len(unmerged(project)) == 1
        project.append("log.md", f"\n### 2026-03-0{day}T09:00:00Z - ann\n\nMorning {day}.\n")
        project.commit()
        merge()
        assert bool(unmerged(project)) == (day == 3)
        add_task(project, day + 1)
        project.commit({"day": f"{day + 1}\n"})
        project.git("push", "origin", "main")

    assert project.read("shared.txt").split() == [f"T-{day}" for day in range(1, 6)]
    clone = host.clone_to(tmp_path / "auditor", "--single-branch", "--branch=main")
    for each in (project, clone):
        each.gitaudit("verify")
        report = report_of(each)
        assert (report.tally.iterations, report.tally.tasks_done) == (5, 5)
        assert [item for item in report.findings if item.kind != "backdated"] == []
    assert [task["attempts"] for task in tasks(project).values()] == [1, 1, 1, 1, 1, 0]


@pytest.mark.slow
def test_a_conflict_or_a_missing_key_keeps_the_old_base_and_says_so(tmp_path):
    project = Project.create(tmp_path / "app", 3, CHECKED)
    project.loop(ONE_FILE, "T-1", worktree=True)
    project.commit({"shared.txt": "mine\n"})
    said = notices(project.loop(ONE_FILE, "T-2", worktree=True))
    assert "stays on its old base" in said and "conflict in shared.txt" in said
    project.commit({"shared.txt": None, "other": "x\n"})
    for setting, why in (("user.signingKey", "no key of yours"), (None, "stays on its old base")):
        if setting:
            project.git("config", "--unset", setting)
            project.git("config", "commit.gpgSign", "false")
        else:
            project.git("config", "user.signingKey", tmp_path / "gone")
        assert why in notices(project.loop(ONE_FILE, worktree=True))
    assert project.story(NIGHT) == ["T-1 done", "T-2 done", "T-3 done"]


@pytest.mark.slow
def test_a_night_says_what_is_in_its_way(tmp_path):
    project = Project.create(tmp_path / "app", 1, CHECKED)
    project.loop(ONE_FILE, worktree=True)
    project.gitaudit("review", "--redo", "T-1")
    edited = tmp_path / "app.gitaudit/main/shared.txt"
    edited.write_text("by hand\n")
    said = project.gitaudit("run", "--worktree", "--command", HONEST, code=64).stderr
    assert "is in the way: shared.txt" in said
    assert edited.read_text() == "by hand\n"


@pytest.mark.slow
def test_a_reviewed_squash_that_main_has_edited_since_is_not_merged_again(tmp_path):
    project = Project.create(tmp_path / "app", 2, CHECKED)
    project.loop(worktree=True)
    project.commit({"other": "x\n"})
    project.gitaudit("review", "--accept", "T-1", "--redo", "T-2", "--pr")
    squash(project)
    project.commit({"T-1.txt": "edited\n"})
    project.gitaudit("log", "rotate", "--force")
    assert "starts again from it" in notices(project.loop(worktree=True))
    assert project.git("rev-parse", f"{NIGHT}^") == project.head
    assert project.story(NIGHT) == ["T-2 done"]


@pytest.mark.slow
def test_a_task_is_taken_out_of_a_squash_by_its_original_commit(tmp_path):
    project = Project.create(tmp_path / "app", 4, CHECKED)
    project.loop(f"case $GITAUDIT_TASK in T-[12]) {HONEST};; *) {ONE_FILE};; esac", worktree=True)
    squash(project)
    project.loop(worktree=True)  # which moves the branch away from those commits
    plain = project.clone_to(tmp_path / "plain", "--single-branch")
    project.team.maintainer.configure(plain)
    said = plain.gitaudit("review", "--drop", "T-1", "--accept-all", code=64).stderr
    assert "squashes T-1 with other work, and this clone lacks the task's own commit" in said
    said = project.gitaudit("review", "--redo", "T-3", "--accept-all", code=1).stderr
    assert "T-3 cannot be undone alone: T-4 changed shared.txt" in said
    project.gitaudit("review", "--drop", "T-1", "--accept", "T-3", "--redo", "T-4")
    project.gitaudit("revert", "T-2")
    assert (project.git("ls-files", "T-*"), project.read("shared.txt")) == ("", "T-3\n")
    assert states(project) == {"T-1": "skipped", "T-2": "open", "T-3": "done", "T-4": "open"}
    assert [each.reverted for each in report_of(project).iterations] == [True, True, False, True]
    project.assert_sound()


@pytest.mark.slow
def test_todays_list_may_be_one_that_the_night_copied_or_a_new_one(tmp_path):
    project = Project.create(tmp_path / "app", 1, CHECKED)
    add_task(project, 2)
    project.loop(worktree=True)
    project.commit({"tasks.md": checklist(3)})
    project.loop(DECIDE, worktree=True, code=3)
    assert project.story(NIGHT) == ["T-1 done", "T-2 done", "T-3 decide"]
    assert states(project) == {"T-1": "done", "T-2": "done", "T-3": "open"}
    project.commit({"tasks.md": "- [ ] T-1: Plan another thing\n"})
    assert states(project) == {"T-1": "open"}
    project.loop(worktree=True)
    assert project.story(NIGHT)[-1] == "T-1 done"
    assert project.git("show", f"{NIGHT}:tasks.md") == "- [x] T-1: Plan another thing"


@pytest.mark.slow
def test_a_ticket_that_the_user_commits_after_the_night_is_not_done_again(tmp_path):
    files = {"tasks.md": None, "tickets/US-1.md": "# US-1: One\n"}
    project = Project.create(tmp_path / "app", loop=CHECKED, files=files)
    project.write({"tickets/US-2.md": "# US-2: Two\n"})
    project.loop(worktree=True)
    project.commit({"tickets/US-3.md": "# US-3: Three\n"}, env={"GIT_COMMITTER_DATE": LATER})
    project.loop(worktree=True)
    assert project.story(NIGHT) == ["US-1 done", "US-2 done", "US-3 done"]


@pytest.mark.slow
def test_following_the_log_in_the_checkout_shows_a_night_that_starts_later(tmp_path):
    project = Project.create(tmp_path / "app", 1, CHECKED)
    project.gitaudit("log", "add", "Going home")
    project.commit()
    with terminal(["gitaudit", "log", "-f"], project.path) as following:
        following.seconds_until("Going home")
        project.loop(worktree=True)
        following.seconds_until(f"on {NIGHT}, not merged yet")
