import os
import py_compile
import signal
import subprocess
import sys
from itertools import takewhile

import pytest

from gitaudit.record import Replay
from tests.support.loops import DONE, NO_SANDBOX, Project, notices

pytestmark = pytest.mark.slow

UNITTEST = f"{sys.executable} -m unittest"
TEST = "import unittest, shop\nclass T(unittest.TestCase):\n  def test_a(s): assert shop.A == 4\n"
SHOP = {"shop.py": "A = 4\n", "test_shop.py": TEST, ".gitignore": "__pycache__\n"}
# The files keep their size, so stale bytecode would hide the old test.
BEND = "sed -i.bak s/4/5/ shop.py test_shop.py; rm *.bak"
GOLDEN = {"out": "4\n", "tests/out.txt": "4\n"}
REGILD = "echo 5 | tee out > tests/out.txt"


def shop(tmp_path, check=UNITTEST, files=SHOP):
    loop = f"checks = ['''{check}''']\n{NO_SANDBOX}"
    return Project.create(tmp_path / "shop", tasks=1, loop=loop, files=files)


def gitaudit(project, *arguments):
    command = [sys.executable, "-m", "gitaudit", *arguments]
    return subprocess.run(command, cwd=project.path, capture_output=True, text=True, check=False)


def test_a_changed_expectation_lands_once_it_is_explained_and_spends_no_attempt(tmp_path):
    project = shop(tmp_path)
    why = "if grep -q 'say BLOCKED'; then echo '**Tests changed:** A is now 5'; fi"
    project.loop(f"{BEND}; {why}; {DONE}", attempts=1)
    failed, done = sorted(project.records(), key=lambda record: record.iteration)
    assert (failed.status, failed.replay.outcome, failed.tests_changed) == (
        "failed",
        "failed",
        None,
    )
    assert done.replay == Replay("failed", tests=("test_shop.T.test_a",))
    assert done.tests_changed == "A is now 5"
    assert "== 5" in (project.path / "test_shop.py").read_text()
    assert "Tests changed: A is now 5" in (project.path / "log.md").read_text()
    assert "  explained   A is now 5" in gitaudit(project, "show", "T-1").stdout
    assert "T-1 passed only with changed tests" in gitaudit(project, "report").stdout
    project.assert_sound()


def test_only_the_first_unexplained_failure_is_free(tmp_path):
    project = shop(tmp_path, "cmp out tests/out.txt", GOLDEN)
    project.loop(f"{REGILD}; echo 'Tests changed: None.'; {DONE}", attempts=1, code=None)
    assert [record.status for record in project.records()] == ["failed", "failed"]


def test_a_moved_test_lands(tmp_path):
    project = shop(tmp_path)
    events = project.loop(f"mv test_shop.py test_prices.py; {DONE}")
    assert project.records()[0].replay == Replay("passed")
    assert "Old tests: passed" in str(notices(events))
    before_the_outcome = takewhile(lambda event: "Old tests" not in event.get("text", ""), events)
    assert [event["step"] for event in before_the_outcome if "step" in event][-2:] == [
        "Testing",
        "Verifying",
    ]
    project.assert_sound()


@pytest.mark.parametrize(
    ("check", "edit", "summary"),
    [
        ("cmp out tests/out.txt", "echo 3 > tests/out.txt", "failed (no source changed)"),
        ("cmp out tests/out.txt", REGILD, "failed (failed before the task too)"),
        ("cmp out tests/out.txt || { cp out tests/out.txt; false; }", REGILD, "failed"),
        ("cp out tests/out.txt", REGILD, "not replayed: the checks themselves rewrite"),
        ("grep 5 tests/out.txt || { echo Coverage failure: total; false; }", REGILD, "not repl"),
    ],
)
def test_commit_records_how_the_replay_ended(tmp_path, check, edit, summary):
    project = shop(tmp_path, check, GOLDEN | {"out": "3\n"})
    subprocess.run(edit, shell=True, cwd=project.path, check=True)
    assert gitaudit(project, "commit", "T-1", "--tests-changed", "new rule").returncode == 0
    assert project.records()[0].replay.summary.startswith(summary)
    assert not project.git("status", "--porcelain")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_commit_that_is_killed_during_the_replay_loses_nothing(tmp_path, number):
    check = f"cmp out tests/out.txt || {{ test ! -e ../armed || kill -{number:d} $PPID; false; }}"
    project = shop(tmp_path, check, GOLDEN)
    (tmp_path / "armed").touch()
    subprocess.run(f"{REGILD}; echo x > tests/new", shell=True, cwd=project.path, check=True)
    assert gitaudit(project, "commit", "T-1").returncode
    (tmp_path / "armed").unlink()
    if number == signal.SIGKILL:
        assert "cut a replay short" in gitaudit(project, "commit", "T-1").stderr
    assert (project.path / "tests/out.txt").read_text() == "5\n"
    assert (project.path / "tests/new").exists()
    assert "--tests-changed WHY" in gitaudit(project, "commit", "T-1").stderr
    assert project.head == project.start


def test_a_run_that_is_killed_during_the_replay_goes_on_from_the_agents_files(tmp_path):
    check = "cmp out tests/out.txt || { rm ../armed && kill -9 $PPID; false; }"
    project = shop(tmp_path, check, GOLDEN)
    (tmp_path / "armed").touch()
    killed = gitaudit(project, "run", "--command", f"{REGILD}; echo x > tests/new; {DONE}")
    assert killed.returncode == -signal.SIGKILL
    assert project.read("tests/out.txt") == "4\n"
    project.loop(f"echo 'Tests changed: it is 5 now'; {DONE}")
    assert project.story() == ["T-1 interrupted", "T-1 done"]
    assert project.git("show", "HEAD:tests/out.txt", "HEAD:tests/new").split() == ["5", "x"]
    project.assert_sound()


def test_a_staged_commit_is_replayed_and_unstaged_edits_return(tmp_path):
    project = shop(tmp_path, "cmp out tests/out.txt", GOLDEN)
    subprocess.run(f"{REGILD}; git add -u", shell=True, cwd=project.path, check=True)
    unstaged = {"out": "4\n", "tests/out.txt": "mine\n", "tests/draft": "mine too\n"}
    project.write(unstaged)
    assert "--tests-changed WHY" in gitaudit(project, "commit", "T-1", "--staged").stderr
    project.gitaudit("commit", "T-1", "--staged", "--tests-changed", "it is 5 now")
    assert project.records()[0].replay == Replay("failed")
    assert project.git("show", "HEAD:out", "HEAD:tests/out.txt").split() == ["5", "5"]
    assert {path: project.read(path) for path in unstaged} == unstaged


def test_bytecode_from_before_an_instant_edit_does_not_pass_the_checks(tmp_path):
    project = shop(tmp_path)
    source = project.path / "shop.py"
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    compiled_from = source.stat()
    source.write_text("A = 5\n")
    os.utime(source, ns=(compiled_from.st_atime_ns, compiled_from.st_mtime_ns))
    assert gitaudit(project, "commit", "T-1").returncode
    assert project.head == project.start


def test_long_names_keep_their_end_and_a_tests_cases_count_once(tmp_path):
    cases = f"printf 'FAILED {'deep/' * 20}test_a.py::%s\\n' test_x[1] test_x[2] test_y"
    project = shop(tmp_path, f"cmp out tests/out.txt || {{ {cases}; false; }}", GOLDEN)
    subprocess.run(REGILD, shell=True, cwd=project.path, check=True)
    project.gitaudit("commit", "T-1", "--tests-changed", "new rule")
    assert [name[-8:] for name in project.records()[0].replay.tests] == ["::test_x", "::test_y"]
