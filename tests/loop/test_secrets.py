"""No secret is published: not in a commit, the log, an attempt ref or a report."""

import pytest

from gitaudit.leaks.allowed import ALLOWED_PATH
from gitaudit.loop.iteration.log_entry import Summary
from gitaudit.loop.manual_commit import ManualIteration, commit_iteration
from gitaudit.util.errors import GitauditError
from tests.support.credentials import GITHUB_TOKEN
from tests.support.loops import BLOCKED, DONE, Project, notices, wait_for
from tests.support.repos import Clone
from tests.support.shared_branch import pushed_to

pytestmark = pytest.mark.slow

VALUE = "damson-Tart-58"
LEAK = "cut -d= -f2 .env > settings.txt"
PUSH_ALL = {"push": True, "push_kept": True}


@pytest.fixture
def project(tmp_path, host):
    project = pushed_to(host, tmp_path / "work", tasks=1, files={".gitignore": ".env\n"})
    project.write({".env": f"DB_PASS={VALUE}\n"})
    return project


def published(host):
    return host.git("log", "--all", "--patch", "--diff-merges=first-parent")


def test_work_with_a_secret_is_refused_and_lands_once_that_is_taken_out(project, host):
    mend = f"cat > prompt.txt; echo DB_PASS > settings.txt; {DONE}"
    agent = f"if [ -e settings.txt ]; then {mend}; else {LEAK}; rm .env; {DONE}; fi"
    events = project.loop(agent, **PUSH_ALL)
    refused = project.records()[0]
    assert project.story() == ["T-1 refused", "T-1 done"]
    assert refused.reason == "line 1 of settings.txt holds the value of DB_PASS from .env"
    assert "Take the value out" in project.read("prompt.txt")
    assert VALUE in project.git("show", refused.attempt_ref)
    assert f"{refused.attempt_ref} is not pushed" in notices(events)
    assert "T-1" in published(host) and VALUE not in published(host)
    project.assert_sound()


def test_a_secret_stays_known_after_a_run_has_overwritten_its_file(project):
    project.loop(f"{LEAK}; echo DB_PASS=changeme > .env; {DONE}", attempts=1, code=None)
    project.loop(DONE, attempts=1, code=None)
    assert project.story() == ["T-1 refused", "T-1 refused"]
    assert VALUE not in project.gitaudit("report", "--format", "html").stdout


@pytest.mark.parametrize(
    "agent",
    [
        f"{LEAK}; {BLOCKED}",
        f"{LEAK}; git add .; git commit -qnm a; git rm -q settings.txt; : > .gitaudit/x; {DONE}",
    ],
    ids=["blocked", "only in an ancestor"],
)
def test_kept_work_with_a_secret_stays_local(project, host, agent):
    events = project.loop(agent, attempts=1, code=None, **PUSH_ALL)
    assert VALUE in project.git("log", "--patch", project.records()[0].attempt_ref)
    assert "is not pushed" in notices(events)
    assert VALUE not in published(host)


def test_work_that_a_crash_cut_short_stays_local(project, host, tmp_path):
    with project.started("--command", f"{LEAK}; touch {tmp_path}/up; sleep 60"):
        wait_for((tmp_path / "up").exists)
    events = project.loop(f"echo clean > settings.txt; {DONE}", **PUSH_ALL)
    assert project.story() == ["T-1 interrupted", "T-1 done"]
    assert "is not pushed" in notices(events)
    assert VALUE not in published(host)


def test_a_generators_output_is_refused_too(tmp_path):
    config = (
        f'[[generated]]\nname = "a"\npaths = ["settings.txt"]\ninputs = ["a"]\ncommand = "{LEAK}"\n'
    )
    files = {".gitignore": ".env\n", ".gitaudit/config.toml": config}
    project = Project.create(tmp_path / "work", 1, files=files)
    project.write({".env": f"DB_PASS={VALUE}\n"})
    project.loop(f"touch a; {DONE}", attempts=1, code=5)
    assert "settings.txt holds the value of DB_PASS" in project.records()[0].reason


def test_a_person_can_allow_a_finding_and_an_agent_cannot(project):
    add = f"echo {GITHUB_TOKEN} > a.md"
    project.loop(f"{add}; echo github-token a.md > {ALLOWED_PATH}; {DONE}", attempts=1, code=5)
    project.loop(DONE, attempts=1, code=5)
    assert f"add `github-token a.md` to {ALLOWED_PATH}" in project.read("log.md")
    project.commit({ALLOWED_PATH: "github-token a.md\n"})
    project.loop(DONE)
    assert project.story() == ["T-1 refused", "T-1 refused", "T-1 done"]
    assert project.read("a.md") == f"{GITHUB_TOKEN}\n"


def test_a_value_is_masked_in_the_log_events_prompt_and_page(project, host, tmp_path):
    check = "cut -d= -f2 .env; false"
    agent = f"cat > {tmp_path}/prompt; cut -d= -f2 .env; date +%N > a; {DONE}"
    events = project.loop(agent, checks=(check,), attempts=2, code=5, push=True)
    project.loop(f"{LEAK}; {BLOCKED}", code=None)
    project.gitaudit("report", "--all", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "+[masked]" in page
    for text in (published(host), str(events), (tmp_path / "prompt").read_text(), page):
        assert "[masked]" in text and VALUE not in text


def test_a_value_in_a_checks_command_is_masked(project):
    events = project.loop(checks=(f"true {VALUE}",))
    assert "true [masked]" in str(events) and VALUE not in str(events)
    assert VALUE not in project.git("log", "--patch")


def test_a_commit_outside_the_loop_is_refused(project):
    project.write({f"{VALUE}.txt": ""})
    with pytest.raises(GitauditError) as raised:
        commit_iteration(project.open(), ManualIteration("T-1", "done", "aider", Summary()))
    assert "the name [masked].txt holds the value of DB_PASS" in raised.value.message
    assert VALUE not in raised.value.message + raised.value.hint
    assert project.head == project.start


def test_a_value_is_masked_in_an_entry_that_is_added_by_hand(project):
    project.gitaudit("log", "add", f"Logged in with {VALUE}")
    assert "Logged in with [masked]" in project.read("log.md")


@pytest.mark.parametrize(
    "words",
    [
        ("revert", "T-1", "--reason", f"Not {VALUE}"),
        ("review", "--redo", "T-1", "--note", f"Not {VALUE}"),
        ("comment", "add", "T-1", f"Not {VALUE}"),
        ("comment", "add", "T-1", "-"),
        ("key", "revoke", "developer", "--reason", f"Not {VALUE}"),
    ],
    ids=["revert", "review", "comment", "stdin", "revoke"],
)
def test_a_value_is_masked_in_a_persons_text(project, words):
    project.loop()
    project.gitaudit(*words, input=f"Not {VALUE}")
    stored = project.git("log", "--all", "--patch")
    assert "Not [masked]" in stored and VALUE not in stored


def test_a_value_is_masked_in_a_pull_requests_text(project):
    project.loop(worktree=True)
    text = project.gitaudit("review", "--pr", "--accept", "T-1", "--note", f"Not {VALUE}").stdout
    assert "Not [masked]" in text


def test_a_value_is_masked_in_a_waiver_from_a_linked_work_tree(project, tmp_path):
    project.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Clone(tmp_path / "linked")
    linked.commit({"log.md": "Cut\n"})
    linked.gitaudit("waive", "HEAD", "log-append-only", "--reason", f"Not {VALUE}")
    assert "Not [masked]" in linked.git("log", "-1")


def test_a_generators_command_that_holds_a_value_is_refused(project):
    guard = ("guard", "types.ts", "--command")
    refusal = project.gitaudit(*guard, f"gen postgres://app:{VALUE}@db", code=64).stderr
    assert "holds the value of DB_PASS from .env" in refusal
    assert project.head == project.start
    project.gitaudit(*guard, "gen postgres://postgres:postgres@db")
