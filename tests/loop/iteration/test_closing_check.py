import os
import signal

import pytest

from gitaudit.record import FreshCheck
from tests.support.loops import DONE, HONEST, NO_SANDBOX, WORK, Project, notices, wait_for

pytestmark = pytest.mark.slow

CHECK = "test ! -e app.sh || sh app.sh"
HIDES = "mkdir lib; echo true > lib/util.sh; echo '. lib/util.sh' > app.sh"
IS_FRESH = 'case "$PWD" in */gitaudit-checkout-*) true;; *) false;; esac'


def hiding_in(task):
    return f'if [ "$GITAUDIT_TASK" = {task} ]; then {HIDES}; fi; {HONEST}'


def create(tmp_path, tasks=2, loop=NO_SANDBOX):
    return Project.create(tmp_path / "work", tasks, loop, {".gitignore": "lib\n.env\n"})


def results(project):
    return [record.fresh_check for record in project.records()]


def test_it_runs_once_with_setup_and_copy_and_only_the_last_record_says_so(tmp_path):
    project = create(tmp_path, loop=f'setup = ["cp .env lib"]\ncopy = [".env"]\n{NO_SANDBOX}')
    project.write({".env": "x", "lib": "x"})
    check = f"grep x lib && if {IS_FRESH}; then ls T-*.txt >> {tmp_path}/seen; fi"
    events = project.loop(checks=(check,))
    assert results(project) == [None, FreshCheck("passed")]
    assert (tmp_path / "seen").read_text() == "T-1.txt\nT-2.txt\n"
    assert "Fresh checkout: passed." in notices(events)
    project.assert_sound()


def test_there_is_none_without_checks_or_when_nothing_landed(tmp_path):
    project = create(tmp_path)
    project.loop(HONEST, "T-1")
    project.loop(WORK, checks=("true",), attempts=2, code=5)
    assert results(project) == [None] * 3


@pytest.mark.parametrize("culprit", [1, 3, 4])
def test_a_failure_names_the_task_and_leaves_the_exit_code(tmp_path, culprit):
    project = create(tmp_path, 4, loop="" if culprit == 3 else NO_SANDBOX)
    events = project.loop(hiding_in(f"T-{culprit}"), checks=(CHECK,))
    result = results(project)[-1]
    assert (result.state, result.iteration, result.task) == ("failed", culprit, f"T-{culprit}")
    assert f"failed since T-{culprit}" in notices(events)
    assert "lib/util.sh" in project.read("log.md")
    project.assert_sound()


def test_a_last_iteration_that_failed_still_checks_what_landed(tmp_path):
    project = create(tmp_path)
    agent = f'if [ "$GITAUDIT_TASK" = T-1 ]; then {HIDES}; {DONE}; fi'
    project.loop(agent, checks=(CHECK,), attempts=2, code=5)
    assert [result and result.task for result in results(project)] == [None, None, "T-1"]


def test_it_is_unknown_if_the_start_fails_there_too(tmp_path):
    project = create(tmp_path, 1)
    project.write({".env": ""})
    events = project.loop(checks=("test -e .env",))
    assert results(project)[-1].state == "unknown"
    assert "set `setup` or `copy`" in notices(events)
    assert not [each for each in events if each.get("level") == "warning"]


@pytest.mark.parametrize("can_cache", [True, False])
def test_only_the_start_gets_a_registrys_login_and_its_lack_is_no_alarm(
    tmp_path, monkeypatch, can_cache
):
    monkeypatch.setenv("NPM_TOKEN", "a-dummy-login")
    cache = tmp_path / "cache"
    script = f'test -n "$NPM_TOKEN" && ls >> {cache}' + (
        f" || test -e {cache}" if can_cache else ""
    )
    project = create(tmp_path, 1, f"setup = ['{script}']\n{NO_SANDBOX}")
    project.loop(checks=("true",))
    assert results(project)[-1].state == ("passed" if can_cache else "unknown")
    assert "T-1.txt" not in cache.read_text()


def test_it_is_skipped_after_the_hour_cap_and_in_gitaudit_commit(tmp_path):
    project = create(tmp_path, loop=f'checks = ["true"]\n{NO_SANDBOX}')

    def pass_the_cap(event):
        if event["kind"] == "check" and project.path.joinpath("T-1.txt").exists():
            patch.setattr("gitaudit.loop.context.Context.deadline", 0)

    with pytest.MonkeyPatch.context() as patch:
        project.loop(on_event=pass_the_cap, code=4)
    project.write({"more": ""})
    project.gitaudit("commit", "T-2", "--agent", "me", "--actions", "More")
    assert [result.summary for result in results(project)] == [
        "skipped: the hour cap had passed",
        "skipped: `gitaudit commit` made it",
    ]


def test_the_hour_cap_ends_the_search_but_the_failure_stands(tmp_path, monkeypatch):
    project = create(tmp_path, 3)

    def pass_the_cap(event):
        if event.get("text", "").startswith("Trying T-"):
            monkeypatch.setattr("gitaudit.loop.context.Context.deadline", 0)

    check = f"({CHECK}) && if {IS_FRESH} && [ -e T-1.txt ]; then sleep 60; fi"
    project.loop(hiding_in("T-3"), checks=(check,), on_event=pass_the_cap)
    result = results(project)[-1]
    assert (result.state, result.task) == ("failed", None)


@pytest.mark.parametrize("ending", ["stop", "signal", "crash"])
def test_an_end_in_the_middle_of_it_loses_nothing(tmp_path, home, ending):
    project = create(tmp_path)
    check = f"if {IS_FRESH}; then touch {tmp_path}/began; sleep 60; fi"
    with project.started("--command", HONEST, "--check", check) as process:
        wait_for((tmp_path / "began").exists)
        project.write({"mine": "typed meanwhile"})
        if ending == "stop":
            project.gitaudit("stop", "--now")
        else:
            os.killpg(process.pid, signal.SIGINT if ending == "signal" else signal.SIGKILL)
        process.wait(60)
    if ending == "crash":
        project.loop(DONE, checks=("true",))
        assert project.story() == ["T-1 done", "T-2 interrupted", "T-2 done"]
    assert results(project)[1].state == "skipped"
    assert project.git("show", "HEAD:T-2.txt") == "2"
    rescued = project.git("for-each-ref", "--format=%(refname)", "refs/gitaudit/rescued")
    assert project.git("show", f"{rescued}:mine") == "typed meanwhile"
    assert not list(home.glob(".local/state/gitaudit/checkouts/*"))
    project.assert_sound()
