"""A real night, merged in the ways that lose its commits."""

import pytest

from tests.support.blaming import blame, origins, said
from tests.support.loops import NO_SANDBOX, Project, costing

UNPROVEN = "code not proven"
PERSON = (None, None, None)


@pytest.mark.slow
def test_a_squash_is_seen_through_as_far_as_the_clone_allows(tmp_path):
    project = Project.create(tmp_path / "project", 3, NO_SANDBOX, {"shared": "top\n"})
    project.git("switch", "-qc", "night")
    shared = '[ $GITAUDIT_TASK = T-3 ] || echo "by $GITAUDIT_TASK" >> shared'
    project.loop(f"{shared}; {costing(1)}", "T-1", agent="claude")
    project.commit({"shared": "top\nby T-1\nby hand\n"})
    project.loop(f"{shared}; {costing(1)}", agent="claude")
    project.commit({"shared": f"{project.read('shared')}a reviewer's fix\n", "by-hand": "mine\n"})
    project.git("switch", "-qc", "rebased", "main")
    project.commit({"other": "text"})
    project.git("cherry-pick", "main..night")
    assert origins(project, "shared")[1] == ("claude", "T-1", "proven")
    assert ("claude", "T-1", UNPROVEN) in origins(project, "tasks.md")  # no digest covers a tick
    project.git("reset", "-q", "--hard", "HEAD~")
    project.commit({"T-3.txt": "amended\n"}, project.git("log", "-1", "--format=%B"), "--amend")
    assert origins(project, "T-3.txt") == [("claude", "T-3", "code altered")]

    project.git("switch", "-q", "main")
    project.git("branch", "-D", "rebased")
    project.git("merge", "-q", "--squash", "night")
    project.git("commit", "-qm", "Night (#1)")
    through = [PERSON, ("claude", "T-1", UNPROVEN), PERSON, ("claude", "T-2", UNPROVEN), PERSON]
    assert origins(project, "shared") == through

    alone = project.clone_to(tmp_path / "alone", "--single-branch")
    assert origins(alone, "shared")[1:] == [("claude", None, UNPROVEN)] * 4
    assert origins(alone, "T-3.txt") == [("claude", "T-3", UNPROVEN)]
    assert "one of T-1, T-2;" in said(alone, "blame", "shared:2")
    assert origins(alone, "by-hand") == [PERSON]
    assert blame(alone, "T-3.txt:1")["story"]["task"]["title"] == "Task 3"
    alone.git("fetch", "-q", "origin", "night:refs/pull/1/head")
    assert origins(alone, "shared") == through

    project.git("branch", "-D", "night")
    project.gitaudit("review", "--accept", "T-1", "--accept", "T-2", "--accept", "T-3")
    [line] = blame(project, "T-3.txt")["lines"]
    assert (line["review"]["decision"], line["review"]["signed"]) == ("accept", True)
    assert said(project, "blame", "shared").count("1 of 2 tasks code not proven accepted") == 4


@pytest.mark.slow
def test_an_undone_task_wrote_nothing_and_the_next_night_keeps_the_commits(tmp_path):
    project = Project.create(tmp_path / "project", 3, NO_SANDBOX, {"shared": "top\n"})
    shared = f'echo "by $GITAUDIT_TASK" >> shared; {costing(1)}'
    project.loop(shared, agent="claude", worktree=True)
    project.gitaudit("review", "--pr", "--accept-all", "--redo", "T-3", "--note", "Again")
    project.git("merge", "-q", "--squash", "gitaudit/main")
    project.git("commit", "-qm", "Night (#1)")
    project.loop(shared, agent="claude", worktree=True)
    assert [task for _, task, _ in origins(project, "shared")] == [None, "T-1", "T-2"]
    alone = project.clone_to(tmp_path / "alone", "--single-branch")
    assert said(alone, "blame", "shared").count("1 of 2 tasks code not proven accepted") == 2


@pytest.mark.slow
def test_a_file_that_was_renamed_inside_a_squash_is_still_the_agents(tmp_path):
    project = Project.create(tmp_path / "project", 2, NO_SANDBOX)
    project.git("switch", "-qc", "night")
    project.loop(costing(1), agent="claude")
    project.commit({"T-1.txt": None, "moved": project.read("T-1.txt")})
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", "night")
    project.git("commit", "-qm", "Night (#1)")
    project.git("branch", "-D", "night")
    assert origins(project, "moved") == [("claude", None, UNPROVEN)]
