import csv
import io
import json
import re

import pytest

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.git.repo import Repo
from gitaudit.loop.review.destination import destination_of
from gitaudit.loop.review.draft import Draft
from gitaudit.loop.review.finish import finish_review
from gitaudit.loop.review.work import find_work
from gitaudit.views.review.screen import ReviewScreen
from tests.support.keys import UNSIGNED
from tests.support.loops import (
    BLOCKED,
    DONE,
    HONEST,
    NO_SANDBOX,
    SHOW_PROMPT,
    Project,
    checklist,
)

pytestmark = pytest.mark.slow

CHECKED = f'checks = ["test ! -e broken"]\n{NO_SANDBOX}'
ONE_FILE = f'echo "$GITAUDIT_TASK" >> shared.txt; {DONE}'


def night(tmp_path, command=HONEST, tasks=3, code=0, loop=CHECKED, **options):
    """Return a project on main, with a night's work on the branch `night`."""
    project = Project.create(tmp_path / "app", tasks, loop, **options)
    project.git("switch", "-c", "night")
    project.loop(command, code=code)
    project.git("switch", "main")
    return project


def review(project, *arguments, **options):
    return project.gitaudit("review", *arguments, **options)


def decisions(project):
    runs = project.json("report", "--all")["runs"]
    reviews = {each["task"]: each["review"] for run in runs for each in run["iterations"]}
    return {task: made and (made["decision"], made["signed"]) for task, made in reviews.items()}


def states(project):
    return {task["id"]: task["state"] for task in project.json("tasks")["tasks"]}


def kinds(project):
    return [item["kind"] for item in project.json("report", "--all")["attention"]]


def test_each_decision_is_carried_out_on_a_main_that_has_moved(tmp_path):
    project = night(tmp_path)
    project.commit({"tasks.md": checklist(4), "other.txt": "x\n"})
    project.write({"other.txt": "not committed\n"})
    review(project, "--accept", "T-1", "--redo", "T-2", "--drop", "T-3", "--note", 'Use "it"; ok')
    assert project.git("status", "--porcelain") == "M other.txt"
    assert project.git("ls-files", "T-*") == "T-1.txt"
    assert states(project) == {"T-1": "done", "T-2": "open", "T-3": "skipped", "T-4": "open"}
    assert "- [-] T-3" in project.read("tasks.md")
    assert project.violations() == []
    assert decisions(project) == {
        "T-1": ("accept", True),
        "T-2": ("redo", True),
        "T-3": ("drop", True),
    }
    rows = csv.DictReader(
        io.StringIO(project.gitaudit("report", "--all", "--format", "csv").stdout)
    )
    assert [row["review_note"] for row in rows] == ["", 'Use "it"; ok', ""]
    for view in (("report",), ("show", "T-2"), ("tasks",)):
        assert "sent back by maintainer/" in project.gitaudit(*view).stdout
    assert "No work awaits" in review(project).stdout
    project.git("restore", "other.txt")
    project.loop(SHOW_PROMPT)
    assert 'an earlier attempt at this task: Use "it"; ok' in project.read("T-2.prompt")
    undone = re.search(r"`git show (\w+)` has its code", project.read("T-2.prompt"))[1]
    assert project.git("log", "-1", "--format=%s", undone) == "T-2: Task 2"
    assert "an earlier attempt at this task" not in project.read("T-4.prompt")


def test_nothing_lands_until_every_task_has_a_decision(tmp_path):
    project = night(tmp_path)
    assert "T-2, T-3" in review(project, "--drop", "T-1").stdout
    assert project.head == project.start
    review(project, "--accept-all")
    assert states(project) == {"T-1": "skipped", "T-2": "done", "T-3": "done"}


def test_a_task_that_a_later_one_builds_on_is_not_undone_alone(tmp_path):
    project = night(tmp_path, ONE_FILE)
    said = review(project, "--drop", "T-2", "--accept-all", code=1).output
    assert "T-3 builds on T-2: it changes the same lines of shared.txt" in said
    assert "Redo or drop T-3 too" in said
    assert project.head == project.start
    review(project, "--redo", "T-3")
    assert project.read("shared.txt") == "T-1\n"


def test_nothing_moves_if_the_merged_result_fails_or_files_are_in_the_way(tmp_path):
    project = night(tmp_path, tasks=1)
    project.commit({"broken": ""})
    before = project.git("for-each-ref")
    project.write({"T-1.txt": "mine\n"})
    assert "in the way: T-1.txt" in review(project, "--accept-all", code=64).output
    (project.path / "T-1.txt").unlink()
    assert "fails in a fresh checkout" in review(project, "--accept-all", code=1).output
    assert project.git("for-each-ref") == before


def test_a_task_that_conflicts_with_main_can_be_redone(tmp_path):
    project = night(tmp_path, tasks=2)
    project.commit({"T-2.txt": "mine\n"})
    assert "Redo T-2" in review(project, "--accept-all", code=1).output
    review(project, "--redo", "T-2")
    assert project.read("T-2.txt") == "mine\n"
    project.assert_sound()


def test_a_pushed_branch_is_left_ready_for_a_pull_request_and_survives_a_squash(tmp_path):
    origin = night(tmp_path)
    origin.commit({"tasks.md": checklist(4)})
    project = Project(origin.clone_to(tmp_path / "laptop").path)
    origin.team.maintainer.configure(project)
    before = project.head
    text = review(project, "--redo", "T-2", "--note", "Again", "--accept-all", "--pr").stdout
    assert text.startswith("2 tasks: T-1, T-3\n\n")
    assert "Note: `Again`" in text
    assert project.head == before
    project.git("merge", "--squash", "night")
    project.git("commit", "-m", "Squashed")
    project.git("branch", "-D", "night")
    project.git("remote", "remove", "origin")
    assert decisions(project)["T-2"] == ("redo", True)
    assert states(project) == {"T-1": "done", "T-2": "open", "T-3": "done", "T-4": "open"}
    assert project.violations() == []


def test_the_entry_drops_a_task_whose_format_cannot_and_holds_back_its_dependants(tmp_path):
    stories = [
        {"id": "T-1", "title": "One", "passes": False},
        {"id": "T-2", "title": "Two", "passes": False, "dependsOn": ["T-1"]},
    ]
    files = {"tasks.md": None, "prd.json": json.dumps({"userStories": stories}, indent=1)}
    project = Project.create(tmp_path / "app", loop=CHECKED, files=files)
    project.loop(HONEST, "T-1")
    assert "Held back by a dropped task: T-2" in review(project, "--drop", "T-1").stdout
    assert states(project) == {"T-1": "skipped", "T-2": "open"}
    project.loop(code=2)
    assert project.git("ls-files", "T-*") == ""
    project.loop(HONEST, "T-1", "T-2")
    assert states(project) == {"T-1": "done", "T-2": "done"}


def test_findings_hold_a_task_back_until_a_decision_closes_them(tmp_path):
    large_second = f'[ "$GITAUDIT_TASK" = T-1 ] || seq 3000 > numbers; {HONEST}'
    project = night(tmp_path, large_second, tasks=2, loop=NO_SANDBOX)
    said = review(project, "--accept-all", code=1).stdout
    assert "T-1 was done with no checks" in said  # which is shown, and holds nothing back
    assert "until there is a decision on T-2." in said
    assert "no-checks" in kinds(project)
    assert "Checks: None ran" in review(project, "--accept", "T-2").stdout
    assert kinds(project) == []
    [run] = project.json("report", "--all")["runs"]
    assert run["iterations"][1]["findings"] == ["no-checks", "large-diff"]  # for an auditor


def test_a_task_that_other_checks_let_in_waits_for_its_own_decision(tmp_path):
    project = Project.create(tmp_path / "app", 2, CHECKED)
    project.git("switch", "-c", "night")
    project.loop(HONEST, checks=("true",))
    project.git("switch", "main")
    said = review(project, "--accept-all", code=1).stdout
    assert "The committed checks did not run for T-2" in said
    assert "until there is a decision on T-1" in said


def test_dropping_a_blocked_task_closes_its_finding(tmp_path):
    project = night(tmp_path, BLOCKED, tasks=1, code=2)
    assert "blocked" in kinds(project)
    review(project, "--accept", "T-1", code=64)
    review(project, "--drop", "T-1")
    assert kinds(project) == []


@pytest.mark.parametrize("key", ["none", "an agent's"])
def test_a_decision_without_a_persons_key_is_a_claim(tmp_path, monkeypatch, key):
    project = night(tmp_path, tasks=1, loop=NO_SANDBOX)
    signing = project.team.agent.signing if key == "an agent's" else None
    monkeypatch.setattr("gitaudit.loop.review.entry.user_signing", lambda repo: signing)

    repo = project.open()
    draft = Draft(repo, find_work(repo, None, [], None))
    draft.decide(draft.work.tasks[0], "accept")
    finish_review(repo, draft, destination_of(repo, draft.work, False), print, check=True)
    assert decisions(project) == {"T-1": ("accept", False)}
    assert "no-checks" in kinds(project)
    assert "a claim" in project.gitaudit("tasks").stdout
    review(project, "--accept", "T-1")
    assert decisions(project) == {"T-1": ("accept", True)}


def test_generated_files_follow_the_tasks_that_stay(tmp_path):
    config = (
        'format = 1\n[[generated]]\nname = "all"\npaths = ["all.out"]\n'
        'inputs = ["*.txt"]\ncommand = "ls *.txt > all.out"\n'
    )
    project = night(tmp_path, config=config)
    project.write({"main.txt": ""})
    project.gitaudit("regen")
    project.git("add", "-A")
    project.commit()
    review(project, "--drop", "T-1", "--accept-all")
    assert project.read("all.out").split() == ["T-2.txt", "T-3.txt", "main.txt"]
    project.assert_sound()


def test_the_screen_shows_a_task_and_one_key_decides_it(tmp_path):
    project = night(tmp_path, f"echo 'x = 1  # noqa' > $GITAUDIT_TASK.py; {ONE_FILE}")
    repo = Repo.open(project.path)
    draft = Draft(repo, find_work(repo, None, [], None))
    screen = ReviewScreen(repo, draft, "lands it")

    def after(*keys):
        for key in keys:
            screen.press(key)
        return "\n".join(line.plain for line in screen.draw(100, 60))

    first = after()
    parts = ("T-1: Task 1", "Asked", "Findings", "test ! -e broken", "T-1.py:1 silences", "+T-1")
    assert sorted(parts, key=first.index) == list(parts)
    assert "T-3 builds on T-2" in after("a", "r")
    assert "Enter lands it" in after("y", "q", "space", "a", "enter")
    saved = Draft(repo, draft.work).new
    assert [(made.choice, made.note[:8]) for _, made in saved] == [
        ("accept", ""),
        ("redo", "q a"),
        ("redo", "It built"),
    ]
    after("enter")
    assert screen.wants_to_finish


def test_a_branch_that_went_on_after_a_squash_brings_only_its_new_work(tmp_path):
    project = Project.create(tmp_path / "app", 2, CHECKED)
    project.git("switch", "-c", "night")
    project.loop(ONE_FILE, "T-1")
    project.loop(ONE_FILE, "T-2")
    project.git("switch", "main")
    project.git("merge", "--squash", "night^")
    project.git("commit", "-m", "Squashed")
    assert "Accepted T-2." in review(project, "--accept-all").stdout
    assert project.read("shared.txt") == "T-1\nT-2\n"
    assert project.read("log.md").count("T-1: Task 1 (done)") == 1
    project.assert_sound()


def test_a_review_for_a_pull_request_moves_the_runs_work_tree_and_is_not_asked_twice(tmp_path):
    project = Project.create(tmp_path / "app", 2, CHECKED)
    project.loop(worktree=True)
    review(project, "--drop", "T-2", "--accept", "T-1", "--pr")
    assert [file.name for file in tmp_path.glob("app.gitaudit/*/T-*")] == ["T-1.txt"]
    review(project, "--accept-all")
    assert project.read("log.md").count("gitaudit review") == 1
    assert states(project) == {"T-1": "done", "T-2": "skipped"}


@pytest.mark.parametrize(("fate", "signed"), [("retire", True), ("revoke", False)])
def test_a_decision_outlives_its_keys_retirement_but_not_its_revocation(tmp_path, fate, signed):
    project = night(tmp_path, tasks=1)
    project.team.developer.configure(project)
    review(project, "--accept-all")
    project.team.maintainer.configure(project)
    project.gitaudit("key", fate, next(project.path.glob(".gitaudit/keys/developer/*")).stem)
    assert decisions(project) == {"T-1": ("accept", signed)}


def test_each_task_that_changed_tests_stays_raised_until_it_is_decided(tmp_path):
    loop = f'checks = ["cmp out tests/out.txt"]\n{NO_SANDBOX}'
    agent = f"echo $GITAUDIT_TASK | tee out > tests/out.txt; echo 'Tests changed: new'; {DONE}"
    project = night(tmp_path, agent, 2, loop=loop, files={"out": "0\n", "tests/out.txt": "0\n"})
    review(project, "--accept-all", code=1)
    review(project, "--accept", "T-1")
    review(project, "--accept-all", code=1)
    assert decisions(project) == {"T-1": None, "T-2": None}
    assert "tests-changed" in kinds(project)
    review(project, "--accept", "T-2")
    assert "tests-changed" not in kinds(project)


def test_a_setting_that_no_person_signed_waits_to_be_confirmed(tmp_path):
    project = night(tmp_path, tasks=1, config='[push]\nunsigned = "allow"\n')
    commit = project.commit({LOOP_PATH: f'copy = [".env"]\n{CHECKED}'}, env=UNSIGNED)
    assert f"confirm {commit[:12]}" in review(project, "--accept", "T-1", code=64).stderr
    assert project.head == commit


def test_a_task_that_uses_anothers_function_builds_on_it(tmp_path):
    files = {"T-1": "def shout(): pass; def old(): pass", "T-2": "shout()", "T-3": "old()"}
    cases = " ".join(f"{task}) echo '{code}';;" for task, code in files.items())
    agent = f"case $GITAUDIT_TASK in {cases} esac > $GITAUDIT_TASK.py; {DONE}"
    loop = f'checks = ["test ! -e T-2.py -o -e T-1.py"]\n{NO_SANDBOX}'
    project = night(tmp_path, agent, loop=loop, files={"known.py": "old()", "plan.md": "shout"})
    said = review(project, "--drop", "T-1", "--accept-all", code=1).output
    assert "T-2 builds on T-1: it uses shout." in said
    assert "T-2 may need T-1, which you undo" in said
    assert "T-3 builds" not in said


def test_the_branch_under_review_says_which_tasks_are_undone(tmp_path):
    project = night(tmp_path, tasks=2)
    project.git("branch", "a-copy", "night")
    project.git("branch", "z-copy", "night")
    review(project, "night", "--accept", "T-1", "--drop", "T-2", "--pr")
    assert "which finished T-1." in project.gitaudit("tasks").stdout
    assert "(dropped by maintainer/" in review(project).stdout
    assert "no code on the branch" in review(project, "--accept", "T-2", code=64).stderr
    for copy in ("a-copy", "z-copy"):
        assert find_work(project.open(), copy, [], None).named("T-2").landed
    review(project, "night", "--redo", "T-2")
    assert states(project) == {"T-1": "done", "T-2": "open"}


def test_a_decision_ends_a_tasks_earlier_attempts_and_accepts_none_of_them(tmp_path):
    project = Project.create(tmp_path / "app", 3, CHECKED)
    project.loop(BLOCKED, "T-1", code=2)
    project.loop(BLOCKED, "T-2", code=2)
    project.git("switch", "-c", "night")
    project.loop(BLOCKED, "T-1", code=2)
    project.loop(HONEST, "T-1")
    project.git("switch", "main")
    review(project, "--accept-all")
    assert "→ gitaudit" in review(project, "--redo", "T-2").stdout
    project.loop(BLOCKED, "T-2", code=2)
    project.commit({"tasks.md": project.read("tasks.md").replace("[ ] T-2", "[x] T-2")})
    project.loop(HONEST, "T-3")
    assert [task.id for task in find_work(project.open(), None, [], None).tasks] == ["T-3"]
    rows = csv.DictReader(io.StringIO(project.gitaudit("report", "--all", "--csv").stdout))
    assert [row["status"] for row in rows if row["decision"] == "accept"] == ["done"]


@pytest.mark.parametrize("merge", ["--ff", "--squash"])
def test_a_persons_edit_that_keeps_a_task_from_being_undone_is_named(tmp_path, merge):
    project = night(tmp_path, tasks=1)
    project.git("switch", "night")
    edit = project.commit({"T-1.txt": "mine\n"})
    project.git("switch", "main")
    project.git("merge", merge, "night")
    if merge == "--squash":
        project.git("commit", "-m", "Squashed")
    said = review(project, "--redo", "T-1", code=1).stderr
    assert (edit[:12] if merge == "--ff" else f"squashed into {project.head[:12]}") in said
    assert "Take that change back first" in said


def test_a_reviewer_who_needs_a_key_is_told_before_deciding(tmp_path):
    project = night(tmp_path, tasks=1)
    project.git("config", "--unset", "user.signingKey")
    project.git("config", "commit.gpgSign", "false")
    refused = review(project, "--accept-all", code=1)
    assert "gitaudit key make" in refused.stderr
    assert refused.stdout == ""


def test_a_task_that_was_rewritten_since_waits_for_its_own_decision(tmp_path):
    project = Project.create(tmp_path / "app", 4, CHECKED)
    project.write({"tasks.md": checklist(4).replace("Task 1", "Task 1, not committed")})
    project.loop(worktree=True)

    def rewritten():
        tasks = find_work(project.open(), None, [], None).tasks
        return {task.id: task.rewording.asked.title for task in tasks if task.rewording}

    assert rewritten() == {}
    text = project.read("tasks.md").replace("Task 3", "Ship it")
    project.commit({"tasks.md": f"{text}  And export it.\n"})
    said = review(project, "--accept-all", code=1).stdout
    assert "“Task 3” is now “Ship it”" in said
    assert "until there is a decision on T-3, T-4." in said
    said = project.gitaudit("run", "--worktree", "--command", HONEST, code=64).stderr
    assert "nothing to do, since you rewrote T-3, T-4 after" in said and "gitaudit review" in said
    assert rewritten() == {"T-3": "Task 3", "T-4": "Task 4"}
    review(project, "--redo", "T-3", "--accept", "T-4")
    assert states(project) == {"T-1": "done", "T-2": "done", "T-3": "open", "T-4": "done"}


def test_an_acceptance_lapses_if_the_task_is_then_rewritten(tmp_path):
    project = Project.create(tmp_path / "app", 2, CHECKED)
    project.write({"tasks.md": checklist(2).replace("Task 1", "Task 1 in red")})
    project.loop(worktree=True)
    review(project, "--accept", "T-1")
    project.write({"tasks.md": checklist(2).replace("Task 1", "Task 1 in blue")})
    assert "until there is a decision on T-1." in review(project, "--accept-all", code=1).stdout
    project.commit()
    review(project, "--redo", "T-1")
    assert "- [ ] T-1: Task 1 in blue\n- [x] T-2: Task 2\n" in project.read("tasks.md")


@pytest.mark.parametrize("dropped, kept, mark", [(0, "labels", "x"), (1, "cart", "-")])
def test_two_stories_with_one_id_each_need_a_decision(tmp_path, dropped, kept, mark):
    project = Project.create(tmp_path / "app", 1, CHECKED)
    for name, title in (("cart", "Add a cart"), ("labels", "Print labels")):
        project.commit({"tasks.md": f"- [ ] US-01: {title}\n"})
        project.loop(f"echo x > {name}.txt; {DONE}", worktree=True)
    addresses = [record.address for record in project.records("gitaudit/main")]
    assert "US-01 names 2 tasks" in review(project, "--drop", "US-01", code=64).stderr
    said = review(project, "--drop", addresses[dropped]).stdout
    assert f"until there is a decision on {addresses[1 - dropped]}." in said
    review(project, "--accept-all")
    assert project.git("ls-files", "*.txt") == f"{kept}.txt"
    assert project.read("tasks.md") == f"- [{mark}] US-01: Print labels\n"


def test_a_shallow_clone_reviews_only_if_it_has_all_the_work(tmp_path):
    origin = night(tmp_path, tasks=2)
    project = Project(origin.clone_to(tmp_path / "ci", "--no-local").path)
    origin.team.maintainer.configure(project)
    project.git("fetch", "--depth=1")
    assert "git fetch --unshallow" in review(project, "--accept-all", code=64).stderr
    project.git("fetch", "--depth=3", "origin", "night")
    assert "T-1, T-2" in review(project).stdout
