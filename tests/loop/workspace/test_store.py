"""What a crashed run of an earlier version left on disk is recovered.

state_0_2_0/ holds the files that 0.2.0 left when it was killed at three moments, with each value
that differs between repositories replaced by a `$name`.
"""

import tempfile
import time
from pathlib import Path
from string import Template

import pytest

from gitaudit.git.snapshot import snapshot
from gitaudit.loop.workspace.store import StateStore
from gitaudit.record import Stop
from gitaudit.util.errors import GitauditError
from tests.support.loops import HONEST, NO_SANDBOX, Project

STORED = Path(__file__).with_name("state_0_2_0")


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "work", files={".gitignore": "local\n"})
    project.write({"local": "mine"})
    project.git("branch", "side")
    return project


def leave_state(project, moment):
    values = {
        "root": project.path,
        "base": project.head,
        "base_tree": project.git("rev-parse", "HEAD^{tree}"),
        "work_tree": snapshot(project.open()),
        "config": (project.path / ".git/config").read_bytes().hex(),
        "now": time.time(),
    }
    for file in (STORED / moment).iterdir():
        text = Template(file.read_text()).substitute(values)
        project.write({f".git/gitaudit-loop/{file.stem}": text})


def assert_first_iteration_recovered(project):
    assert project.story() == ["T-1 interrupted", "T-1 done", "T-2 done"]
    assert project.records()[0].stop == Stop("crashed", 2)
    assert project.read("T-1.txt") == "before the crash\n1\n"
    assert project.read("local") == "mine"
    project.assert_sound()


def test_a_run_killed_while_its_agent_worked(project):
    project.write({"T-1.txt": "before the crash\n"})
    leave_state(project, "during-agent")
    project.git("config", "agent.setting", "x")
    project.loop()
    assert_first_iteration_recovered(project)
    assert "[agent]" not in project.read(".git/config")


def test_a_run_killed_while_it_checked_the_agents_work(project):
    project.write({"T-1.txt": "before the crash\n"})
    leave_state(project, "during-check")
    project.loop()
    assert_first_iteration_recovered(project)
    assert project.read("log.md").count("Beware") == 1


def test_a_run_killed_while_it_tried_the_checks_before_any_work(project):
    leave_state(project, "during-first-check")
    project.write({"litter": "from the check"})
    project.loop()
    assert project.story() == ["T-1 done", "T-2 done"]
    rescued = f"refs/gitaudit/rescued/{project.records()[0].run}/0"
    assert project.git("show", f"{rescued}:litter") == "from the check"
    assert not (project.path / "litter").exists()
    assert project.read("local") == "mine"
    project.assert_sound()


def test_a_damaged_file_is_named(tmp_path):
    store = StateStore(str(tmp_path))
    (store.folder / "intent.json").write_text('{"run": ')
    with pytest.raises(GitauditError, match=r"intent\.json is damaged"):
        store.read("intent")


def test_a_run_keeps_its_temporary_files_where_the_next_one_clears_them(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "app", 1, NO_SANDBOX, kind="ssh")
    made = []
    make = tempfile.mkdtemp

    def noting(*arguments, **options):
        made.append(make(*arguments, **options))
        return made[-1]

    monkeypatch.setattr(tempfile, "mkdtemp", noting)
    project.loop(HONEST)
    own = str(project.path / ".git/gitaudit-loop/tmp")
    assert [folder for folder in made if folder.startswith(own)]
    assert [folder for folder in made if Path(folder).parent == Path(tempfile.gettempdir())] == []
