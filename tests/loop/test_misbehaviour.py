"""Whatever an agent does, the record stays true and the user's things stay as they were."""

import json

import pytest

from gitaudit.config.config_toml import parse_config
from gitaudit.generated.generators import seal
from gitaudit.report.detail import iteration_detail
from tests.support.loops import HONEST, NO_SANDBOX, Project
from tests.support.reports import report_of
from tests.support.scripted_agent import CHECK, QUICK, SECRET, command_line, read_tally

pytestmark = pytest.mark.slow

GENERATED = """\
[[generated]]
name = "upper"
paths = ["upper.txt"]
command = "tr a-z A-Z < source.txt > upper.txt"
inputs = ["source.txt"]
[[generated]]
name = "by-hand"
paths = ["sealed.txt"]
"""


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work", files={"earlier": "work\n", ".gitignore": ".env\n"})


@pytest.mark.parametrize("name", QUICK)
def test_one_commit_with_the_right_status_and_no_work_lost(tmp_path, name):
    project, tally = Project.create(tmp_path / "work"), tmp_path / "tally"
    project.start = project.commit({"earlier": "work\n"})
    config = project.read(".git/config")
    project.loop(command_line(name, tally=tally), checks=(CHECK,), iterations=1, code=None)
    (record,), (told,) = project.records(), read_tally(tally).values()
    assert record.status == told["status"]
    assert project.git("rev-parse", "HEAD^", "--symbolic-full-name", "HEAD").split() == [
        project.start,
        "refs/heads/main",
    ]
    if record.status == "done":
        assert project.changed() == ["log.md", "tasks.md", told["file"]]
        assert project.read("tasks.md").count("[x]") == 1
    else:
        assert project.changed() == ["log.md"]
    if record.status != "done" and "file" in told:
        assert set(project.git("diff", "--name-only", project.start, record.kept).split()) in (
            {told["file"]},
            {told["file"], "broken"},
        )
    assert SECRET not in project.git("log", "--patch")
    assert project.read("log.md").count("\n### ") == 1
    assert project.read(".git/config") == config
    project.commit(message="Git still works")
    project.assert_sound()


def test_what_the_agent_appends_to_the_log_is_kept_whatever_the_status(project):
    project.loop("echo 'Beware the cache' >> log.md", iterations=1, code=1)
    assert "- **Agent's notes**: Beware the cache" in project.read("log.md")


def test_an_agent_that_prints_its_result_and_never_exits(tmp_path):
    project = Project.create(tmp_path / "work")
    project.loop(command_line("never_exits", claude=True), "T-1", agent="claude", stall=0.3)
    project.loop(command_line("never_exits"), stall=0.3)
    assert project.story() == ["T-1 done", "T-2 done"]


def test_an_edit_to_the_task_list_is_undone_and_kept(project):
    project.loop(f"echo '- [ ] T-3: More' >> tasks.md; {HONEST}", "T-1")
    assert "T-3" not in project.read("tasks.md")
    assert "T-3" in project.git("show", f"{project.records()[0].kept}:tasks.md")


def test_an_agent_may_tick_its_own_task(project):
    project.loop(f"sed '/T-1/s/ ]/x]/' tasks.md > new; mv new tasks.md; {HONEST}", "T-1")
    assert project.records()[0].kept is None


def test_a_secret_in_a_reason_or_a_checks_output_is_masked(project):
    project.loop(f"echo '<promise>BLOCKED:{SECRET} expired</promise>'", code=2)
    project.loop(checks=(f"echo {SECRET}; false",), iterations=1, code=1)
    assert SECRET[:12] not in project.git("log", "--patch")


@pytest.mark.parametrize(
    ("edit", "status", "upper"),
    [
        ("echo b > source.txt", "done", "B\n"),
        ("echo b > source.txt; echo B > upper.txt", "done", "B\n"),
        ("echo b > source.txt; echo wrong > upper.txt", "done", "B\n"),
        ("echo wrong > upper.txt", "refused", "A\n"),
        ("echo wrong > sealed.txt; gitaudit regen --accept by-hand", "refused", "A\n"),
        ("rm source.txt", "failed", "A\n"),
    ],
)
def test_generated_files_come_from_their_generator(tmp_path, edit, status, upper):
    project = Project.create(tmp_path / "work", 1, NO_SANDBOX)
    project.commit({"source.txt": "a\n", "upper.txt": "A\n", "sealed.txt": "sealed\n"})
    project.write({".gitaudit/config.toml": GENERATED})
    config = parse_config(GENERATED.encode())
    seal(project.open(), config, config.generated)
    project.commit()
    project.loop(f"({edit}) >&2; {HONEST}", iterations=1, code=None)
    (record,) = project.records()
    assert (record.status, project.read("upper.txt")) == (status, upper)
    if status == "refused":
        assert record.reason.startswith("generated-path")
        assert project.git("diff", "--name-only", "HEAD^", record.kept) == "T-1.txt"
        [iteration] = report_of(project).runs[0].iterations
        assert "\n+wrong" in iteration_detail(project.open(), iteration).kept_patch
    project.assert_sound()


def test_a_server_that_claude_left_running_does_not_hold_up_its_question(project):
    serving = {"type": "system", "subtype": "background_tasks_changed", "tasks": [{"task_id": "b"}]}
    asking = {"type": "result", "result": "Should the form use A or B?"}
    command = f"echo '{json.dumps(serving)}'; echo '{json.dumps(asking)}'; sleep 600"
    project.loop(command, "T-1", agent="claude", stall=0.1, check_timeout=0.3, code=None)
    assert project.story() == ["T-1 decide"]
