"""Whatever an agent does, the record stays true and the user's things stay as they were."""

import pytest

from gitaudit.config.config_toml import parse_config
from gitaudit.generated.generators import seal
from tests.support.loops import DONE, HONEST, NO_SANDBOX, WORK, Project, notices
from tests.support.scripted_agent import CHECK, QUICK, SECRET, command_line, read_tally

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
