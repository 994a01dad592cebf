"""A task is not done while part of its work lies inside a submodule."""

import pytest

from tests.support.loops import DONE, HONEST, Project
from tests.support.repos import Clone

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    library = Clone.init(tmp_path / "library")
    library.commit({"code": "first\n", "other": "", ".gitignore": ".env\n"})
    library.commit({"code": "second\n"})
    project = Project.create(tmp_path / "work", 1)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    project.commit()
    project.lib = Clone(project.path / "lib")
    return project


@pytest.mark.parametrize("then", ["true", "git -C lib commit -qam fix"])
def test_an_edit_fails_the_attempt_and_is_kept_while_the_users_own_stay(project, then):
    project.lib.write({"other": "mine\n", "notes": "mine\n", ".env": "mine\n"})
    before = project.lib.head, project.lib.git("status", "--porcelain")

    does = f"echo fix > lib/code; touch lib/new; rm lib/notes lib/.env; {then}; {HONEST}"
    project.loop(does, attempts=1, code=None)

    (record,) = project.records()
    assert record.status == "failed"
    assert record.reason.endswith("inside a submodule: lib/code, lib/new, lib/notes")
    assert project.lib.git("show", f"{record.attempt_ref}:code") == "fix"
    assert project.git("show", f"{record.kept}:T-1.txt") == "1"
    assert (project.lib.head, project.lib.git("status", "--porcelain")) == before
    assert [project.lib.read(name) for name in ("other", "notes", ".env")] == ["mine\n"] * 3


def test_the_users_edits_and_build_output_fail_nothing(project):
    project.lib.write({"other": "mine\n"})
    build = "mkdir -p lib/build; date +%N | tee lib/build/x lib/app"
    project.loop(f"{build}; touch lib/y.o lib/.DS_Store; {HONEST}", checks=(build,))
    assert project.story() == ["T-1 done"]


@pytest.mark.parametrize(("check", "code"), [("true", "first\n"), ("false", "second\n")])
def test_a_move_to_a_published_commit_lands_or_is_undone(project, check, code):
    move = f"git -C lib checkout -q origin/main^; {DONE}"
    project.loop(move, checks=(check,), attempts=2, code=None)
    assert project.lib.read("code") == code
    project.assert_sound()


def test_files_put_in_a_submodule_that_is_not_checked_out(project):
    project.git("submodule", "deinit", "lib")
    project.loop(f"echo fix > lib/code; {HONEST}", attempts=1, code=None)
    assert project.story() == ["T-1 failed"]
    assert list(project.path.glob(".git/gitaudit/runs/*/1/leftovers/lib/code"))


@pytest.mark.parametrize("does", ["rm -rf lib", "git rm -qf lib", "rm lib/.git lib/code"])
@pytest.mark.parametrize("other", ["", "mine\n"])
def test_a_failed_attempt_that_removes_a_submodule(project, does, other):
    project.lib.write({"other": other})
    project.loop(f"{does}; {HONEST}", checks=("false",), attempts=2, code=None)
    assert (project.lib.read("code"), project.lib.read("other")) == ("second\n", other)
    assert project.git("status", "--porcelain", "--ignore-submodules=dirty") == ""


def test_a_task_can_remove_a_submodule(project):
    project.loop(f"git rm -qf lib; {DONE}")
    assert project.changed() == [".gitmodules", "lib", "log.md", "tasks.md"]
    project.assert_sound()
