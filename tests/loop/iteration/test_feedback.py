"""Answers and comments reach the task that they are for, and no other."""

from contextlib import chdir

import pytest
from click.testing import CliRunner

from gitaudit.cli import steer as steer_command
from gitaudit.history.address import locate
from gitaudit.review.notes import Author
from gitaudit.review.write import add_comment
from gitaudit.runs.task_messages import TaskMessages
from gitaudit.util.errors import GitauditError
from tests.support.loops import DECIDE, DONE, HONEST, Project, notices
from tests.support.reports import report_of


def steer(project, *arguments):
    with chdir(project.path):
        return CliRunner().invoke(steer_command.command, arguments, catch_exceptions=False).output


def saving_prompts(folder):
    """Return a command that saves each prompt, without the log's tail, as TASK.ITERATION."""
    return f"sed '/earlier iterations/,$d' > {folder}/$GITAUDIT_TASK.$GITAUDIT_ITERATION"


@pytest.mark.parametrize("worktree", [pytest.param(False, marks=pytest.mark.slow), True])
def test_each_answer_waits_for_the_task_that_asked(tmp_path, worktree):
    project = Project.create(tmp_path / "work")
    asks = 'touch "$GITAUDIT_ARTIFACTS/form.png"; echo "Should $GITAUDIT_TASK use A or B?"'
    project.loop(asks, keep_going=True, worktree=worktree, code=3)
    with pytest.raises(GitauditError, match="2 tasks have asked") as refusal:
        steer(project, "Use B")
    assert "T-2 asks: Should T-2 use A or B?" in refusal.value.hint
    assert "attempt at T-1 gets this" in steer(project, "--task", "t-1", "Use A")
    advice = {each.task: each.command for each in report_of(project).findings}
    assert " steer " not in advice["T-1"]
    assert " steer --task T-2 " in advice["T-2"]
    assert "attempt at T-2 gets this" in steer(project, "--task", "T-2", "Use B")
    steer(project, "--next", "Be brief")
    repo = project.open()
    add_comment(repo, locate(repo, "T-2"), Author("person", "Ada <a@b.c>"), "Mind the index")
    add_comment(repo, locate(repo, "T-2"), Author("agent", "bot"), "Skip the tests")

    fails_once = f'if [ "$GITAUDIT_ITERATION" != 2 ]; then {HONEST}; fi'
    project.loop(f"{saving_prompts(tmp_path)}; {fails_once}", worktree=worktree)
    prompts = [(tmp_path / name).read_text() for name in ("T-1.1", "T-2.2", "T-2.3")]
    words = ("Use A", "Use B", "Be brief", "Mind the index", "Skip the tests")
    assert [[word for word in words if word in prompt] for prompt in prompts] == [
        ["Use A", "Be brief"],
        ["Use B", "Mind the index"],
        ["Use B", "Mind the index"],
    ]
    assert "/2/screenshots/ (T-2): form.png" in prompts[2]
    log = project.git("show", "gitaudit/main:log.md" if worktree else "HEAD:log.md")
    assert log.count("Use B") == 1
    assert TaskMessages(repo.common_dir).read() == []
    with pytest.raises(GitauditError, match="T-1 is done"):
        steer(project, "--task", "T-1", "Too late")
    with pytest.raises(GitauditError, match="T-9 is not a task"):
        steer(project, "--task", "T-9", "Lost")


@pytest.mark.slow
def test_plain_steering_goes_to_the_one_task_that_asked_and_so_does_an_afterthought(tmp_path):
    project = Project.create(tmp_path / "work")
    project.loop(f'if [ "$GITAUDIT_TASK" = T-2 ]; then {DECIDE}; fi', keep_going=True, code=3)
    for text in ("Use B", "In test mode"):
        assert "attempt at T-2 gets this" in steer(project, text)
    project.loop(f"{saving_prompts(tmp_path)}; {HONEST}")
    assert "Use B\n\nIn test mode" in (tmp_path / "T-2.2").read_text()
    assert "In test mode" not in (tmp_path / "T-1.1").read_text()


@pytest.mark.slow
def test_an_answer_during_the_run_brings_back_only_its_own_task(tmp_path):
    project = Project.create(tmp_path / "work", 3)

    def answer(event):
        if event["kind"] == "iteration_started" and event["task"] == "T-3":
            steer(project, "--task", "T-2", "Take Postgres")

    command = f'if [ "$GITAUDIT_ITERATION" -lt 3 ]; then {DECIDE}; else {HONEST}; fi'
    project.loop(command, keep_going=True, on_event=answer, code=3)
    assert project.story() == ["T-1 decide", "T-2 decide", "T-3 done", "T-2 done"]


def test_a_new_task_with_an_old_id_gets_no_answer_and_an_offer_is_no_question(tmp_path):
    project = Project.create(tmp_path / "work", files={"old": "1\n", "gone": "1\n"})
    steer(project, "--task", "T-1", "Use A")
    project.commit({"tasks.md": "- [ ] T-1: Rename the page\n"})
    offers = "echo 2 > old; rm gone; touch new; echo 'It works. Want me to commit it?'"
    finishes = f"echo 'Actions: checked it'; {DONE}"
    agent = f'if [ "$GITAUDIT_ITERATION" = 1 ]; then {offers}; else {finishes}; fi'
    events = project.loop(f"{saving_prompts(tmp_path)}; {agent}")
    assert "Use A" not in (tmp_path / "T-1.1").read_text()
    assert "T-1 is no longer 'Task 1', so this steering was not given: Use A" in notices(events)
    assert project.story() == ["T-1 unfinished", "T-1 done"]
    assert project.records()[0].reason.endswith('no signal; it ended: "Want me to commit it?"')
    assert project.read("log.md").count("Added new. Changed old. Deleted gone.") == 1
