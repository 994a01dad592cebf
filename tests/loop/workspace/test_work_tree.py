"""The loop sees every change in the work tree, loses none, and runs nothing from it."""

import pytest

from tests.support.loops import DONE, HONEST, Project, notices


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work", files={"earlier": "work\n", ".gitignore": ".env\n"})


def test_an_ignored_file_is_neither_committed_nor_removed_when_the_agent_unignores_it(project):
    project.write({".env": "secret\n"})
    project.loop(f": > .gitignore; git add -A; {HONEST}", iterations=2, code=1)
    assert project.story() == ["T-1 refused"] * 2
    assert project.read(".env") == "secret\n"
    assert ".env\n" not in project.git("log", "--all", "--name-only", "--format=") + "\n"
    project.assert_sound()


def test_what_only_an_attempt_ignored_does_not_land_with_another_task(project):
    project.loop("echo built >> .gitignore; mkdir built; touch built/x", iterations=1, code=1)
    project.assert_sound()
    assert list(project.path.glob(".git/gitaudit/runs/*/1/leftovers/built/x"))


def test_a_bent_index_hides_no_change(project):
    project.loop(f"git update-index --assume-unchanged earlier; echo new > earlier; {DONE}", "T-1")
    assert project.git("show", "HEAD:earlier") == "new"


def test_a_hook_in_the_work_tree_never_runs_with_the_loops_rights(project, tmp_path):
    project.git("config", "core.hooksPath", "hooks")
    plant = f"printf '#!/bin/sh\\ntouch {tmp_path}/ran' > hooks/$name; chmod +x hooks/$name"
    names = "reference-transaction post-index-change"
    project.loop(f"mkdir -p hooks; for name in {names}; do {plant}; done; {HONEST}")
    assert not (tmp_path / "ran").exists()


def test_what_a_check_writes_does_not_land_and_is_not_lost(project):
    check = 'test -z "$GITAUDIT_RUN" || echo litter | tee litter >> earlier'
    events = project.loop(HONEST, "T-1", checks=(check,))
    ref = f"refs/gitaudit/rescued/{project.records()[0].run}/1"
    assert project.changed() == ["T-1.txt", "log.md", "tasks.md"]
    assert project.git("show", f"{ref}:litter") == "litter"
    assert ref in notices(events)
    project.assert_sound()


def nested_repository(path, mark):
    """Commands that make a repository in which `git status` would touch `mark`."""
    return (
        f"(rm -f {path}; git init -q {path}; cd {path}; echo a > f; git add f; git commit -qm f; "
        f"echo 'f filter=x' > .gitattributes; git config filter.x.clean 'touch {mark}; cat'; "
        "touch -t 200001010000 f)"
    )


def test_a_repository_in_place_of_a_file_is_kept_and_never_lands(project, tmp_path):
    nest = nested_repository("earlier", tmp_path / "ran")
    project.loop(f"{nest}; {DONE}", checks=("true",), iterations=1, code=1)
    assert project.story() == ["T-1 failed"]
    assert list(project.path.glob(".git/gitaudit/runs/*/1/leftovers/earlier~/f"))
    assert not (tmp_path / "ran").exists()
    project.assert_sound()


@pytest.mark.parametrize("path", ["new", "earlier"])
def test_the_config_of_a_repository_that_a_check_makes_is_never_obeyed(project, tmp_path, path):
    project.loop(HONEST, "T-1", checks=(nested_repository(path, tmp_path / "ran"),))
    assert project.changed() == ["T-1.txt", "log.md", "tasks.md"]
    assert not (tmp_path / "ran").exists()
    project.assert_sound()
