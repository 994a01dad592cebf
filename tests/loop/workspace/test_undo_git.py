"""What an agent does with git is undone, and what the user does is not."""

import pytest

from tests.support.loops import DONE, HONEST, WORK, Project


@pytest.fixture
def project(tmp_path):
    return Project.create(tmp_path / "work", files={"earlier": "work\n", ".gitignore": ".env\n"})


def test_the_agents_own_commit_is_never_signed_with_the_users_key(project):
    commit = "git commit -q --allow-empty -m Mine"
    project.loop(
        f"{commit} -S; echo $? > forced; {commit}; git cat-file -p HEAD > made; {DONE}", "T-1"
    )
    assert project.read("forced") != "0\n"
    assert "Mine" in project.read("made")
    assert "gpgsig" not in project.read("made")


def test_other_repositories_are_not_affected_by_the_agents_git_settings(project, tmp_path):
    other = f"git init -q {tmp_path}/other; git -C {tmp_path}/other config gpg.program > seen"
    project.loop(f"{other}; {DONE}", "T-1")
    assert project.read("seen") == ""


def test_the_users_stash_ignored_files_and_branches_survive(project):
    project.git("switch", "-c", "mine")
    mine = project.commit({"mine": "private\n"})
    project.git("switch", "main")
    project.git("branch", "spare")
    project.write({".env": "secret\n", "earlier": "stashed\n"})
    project.git("stash")
    stash = project.git("stash", "list", "--format=%H %gs")
    mischief = f"git stash drop; git branch -D spare; git switch mine; {WORK}; git add -A"
    project.loop(f"({mischief}; git commit -m Oops) >&2; {DONE}", "T-1")
    assert project.changed() == ["T-1.txt", "log.md", "tasks.md"]
    assert project.git("rev-parse", "mine", "spare").split() == [mine, project.start]
    assert project.git("stash", "list", "--format=%H %gs") == stash
    assert project.read(".env") == "secret\n"
    assert "Oops" in project.git("log", "--format=%s", project.records()[0].kept)


def test_a_users_commit_on_another_branch_during_the_run_stays(project):
    project.git("branch", "mine")

    def commit_elsewhere(event):
        if event["kind"] == "iteration_started":
            made = project.git("commit-tree", "-p", "mine", "-m", "Meanwhile", "mine^{tree}")
            project.git("update-ref", "refs/heads/mine", made)

    project.loop(HONEST, "T-1", on_event=commit_elsewhere)
    assert project.git("log", "-1", "--format=%s", "mine") == "Meanwhile"
