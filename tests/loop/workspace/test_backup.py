"""The user's ignored files and hidden edits outlast whatever a run does."""

import os
import re
import shutil
from pathlib import Path

import pytest

from gitaudit.loop.workspace import backup_folder, ignored_files
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.signing.signer import private_paths
from gitaudit.util.files import saved_files_folder
from tests.support.loops import DONE, HONEST, Project, notices, wait_for

pytestmark = pytest.mark.slow

IGNORE = ".env\ndata/\nnode_modules/\n*.db*\n"
MINE = {".env": "PRECIOUS\n", "data/deep/rows": "rows\n"}
MARKS = ["--assume-unchanged", "--skip-worktree"]


@pytest.fixture
def project(tmp_path):
    project = Project.create(tmp_path / "work", 1, files={".gitignore": IGNORE, "conf": "base\n"})
    project.write(MINE)
    return project


@pytest.fixture
def backup(clone):
    clone.commit({".gitignore": IGNORE})
    clone.write(MINE)
    return Workspace(str(clone.path)).backup


def stored(pattern):
    return sorted(path.read_text() for path in Path(saved_files_folder()).glob(f"*/{pattern}"))


def assert_mine(project):
    assert {path: project.read(path) for path in MINE} == MINE


def test_git_clean_by_the_agent_is_undone_before_the_checks(project):
    (project.path / ".env").chmod(0o600)
    (project.path / "data/empty").mkdir(0o700)
    (project.path / "data/link").symlink_to("deep/rows")

    events = project.loop(f"git clean -qfdx; {HONEST}", checks=("test -e .env",))

    assert project.story() == ["T-1 done"]
    assert_mine(project)
    modes = [(project.path / path).stat().st_mode & 0o777 for path in (".env", "data/empty")]
    assert modes == [0o600, 0o700]
    assert os.readlink(project.path / "data/link") == "deep/rows"
    for told in (notices(events), project.read("log.md")):
        assert "Put back what the run had deleted, and git does not hold: .env, data." in told
        assert "That is the copy from the run's start, without any later edit." in told
    assert "PRECIOUS" not in project.git("cat-file", "--batch-all-objects", "--batch")
    assert os.listdir(saved_files_folder()) == []


@pytest.mark.parametrize("dry_run", [False, True])
def test_what_a_check_deletes_is_put_back(project, dry_run):
    events = project.loop(checks=("git clean -qfdX",), dry_run=dry_run)
    assert_mine(project)
    assert "Put back" in notices(events)


def test_the_next_run_puts_back_what_a_killed_run_deleted(project, tmp_path):
    with project.started("--command", f"git clean -qfdx; touch {tmp_path}/did; sleep 60") as loop:
        wait_for((tmp_path / "did").exists)
        loop.kill()
    project.loop()
    assert_mine(project)
    assert "Put back" in project.git("show", "HEAD^:log.md")


def test_the_record_names_what_was_not_restored_unless_that_is_routine(project):
    project.write({"tests.db": "", "data/server.log": "", "data/_version.py": ""})
    does = "echo new | tee .env data/server.log data/_version.py; rm data/deep/rows"
    project.loop(f"{does}; {HONEST}", checks=("echo row >> tests.db",))
    assert [record.not_restored for record in project.records()] == [(".env",)]
    assert "not restored .env" in project.gitaudit("show", "T-1").stdout
    assert "T-1 overwrote or deleted your .env" in project.gitaudit("report").stdout


def test_an_overwritten_file_stays_and_its_original_outlasts_later_runs(project):
    project.loop("echo new > .env", attempts=1, code=None)
    project.loop(f"rm .env; {HONEST}")
    assert project.read(".env") == "new\n"
    assert stored("before/.env") == ["PRECIOUS\n"]
    assert project.read("log.md").count("The run changed .env") == 1
    assert Path(saved_files_folder()).stat().st_mode & 0o777 == 0o700
    assert os.path.realpath(saved_files_folder()) in private_paths()


@pytest.mark.parametrize(
    "does",
    [
        ": > .gitignore; echo template > .env",
        "rm -r data; echo file > data",
        "rm -r node_modules; ln -s elsewhere node_modules",
    ],
)
def test_work_that_would_track_an_ignored_path_is_refused_and_undone(project, does):
    project.write({"node_modules/x": ""})
    project.loop(f"{does}; {HONEST}", attempts=1, code=None)
    assert project.story() == ["T-1 refused"]
    assert_mine(project)
    project.assert_sound()


@pytest.mark.parametrize("check", ["true", "false"])
def test_a_task_that_replaces_the_folder_of_an_ignored_file(project, check):
    project.commit({"app/code": ""})
    project.write({"app/.env": "inner\n"})
    project.loop(f"rm -r app; echo x > app; {DONE}", checks=(check,), attempts=1, code=None)
    assert "Could not put back app/.env" in project.read("log.md")
    assert stored("before/app/.env") == ["inner\n"]
    assert project.read("app/.env" if check == "false" else "app") in ("inner\n", "x\n")
    project.assert_sound()


def test_a_teammates_commit_that_tracks_an_ignored_file(project, tmp_path):
    project.git("clone", "-q", "--bare", ".", tmp_path / "host.git")
    project.git("remote", "add", "origin", tmp_path / "host.git")
    project.write({".env": "shared\n"})
    project.git("add", "--force", ".env")
    project.commit()
    project.git("push", "-q", "origin", "main")
    project.git("reset", "-q", "--hard", "HEAD^")
    project.write(MINE)

    project.loop(f"rm .env; {DONE}", push=True, branch="main")

    assert stored("before/.env") == ["PRECIOUS\n"]
    assert "A commit replaced your .env" in project.read("log.md")
    assert not (project.path / ".env").exists()


def test_nothing_is_written_or_read_through_a_link(clone, backup, tmp_path):
    backup.save("run")
    (tmp_path / "outside/deep").mkdir(parents=True)
    shutil.rmtree(clone.path / "data")
    (clone.path / "data").symlink_to(tmp_path / "outside")
    assert "Could not put back data/deep/rows" in " ".join(backup.put_back())
    assert os.listdir(tmp_path / "outside/deep") == []
    (tmp_path / "outside/deep/rows").write_text("private\n")
    backup.put_back()
    assert stored("copies/data/deep/rows") == stored("before/data/deep/rows") == ["rows\n"]


def test_a_write_ahead_log_comes_back_only_with_its_database(clone, backup):
    clone.write({"a.db": "a", "a.db-wal": "a", "b.db": "b", "b.db-wal": "b"})
    backup.save("run")
    clone.write({"a.db": "checkpointed", "a.db-wal": None, "b.db": None, "b.db-wal": None})
    backup.put_back()
    clone.write({"a.db": None})
    backup.close()
    assert sorted(path.name for path in clone.path.glob("*.db*")) == ["a.db", "b.db", "b.db-wal"]
    assert clone.read("a.db") == "checkpointed"


def test_build_folders_are_skipped_and_what_is_too_large_is_named(clone, backup, monkeypatch):
    monkeypatch.setattr(ignored_files, "MAX_FILE_BYTES", 100)
    monkeypatch.setattr(ignored_files, "MAX_FILES", 8)
    clone.write({"node_modules/x": "", "data/env/pyvenv.cfg": "", "big.db": "x" * 101})
    clone.write({f"many.db/{number}": "" for number in range(8)})

    (warning,) = backup.save("run")
    clone.git("clean", "-qfdx")

    assert "Too large to save, so lost if the agent deletes them: big.db, many.db." in warning
    assert "The run deleted big.db, many.db, of which there was no copy." in backup.close()
    assert_mine(clone)
    assert not (clone.path / "node_modules").exists()
    assert not (clone.path / "data/env").exists()


def test_old_large_copies_go_first_when_the_folder_is_full(clone, backup, monkeypatch):
    monkeypatch.setattr(backup_folder, "MAX_KEPT_BYTES", 3_000_000)
    for version in "123":
        clone.write({"big.db": version * 2_000_000})
        backup.save(version)
        clone.write({"big.db": "", ".env": version})
        notes = backup.close()
    assert notes[-1].startswith("Deleted 1 old copy")
    assert [text[0] for text in stored("before/big.db")] == ["3"]
    assert stored("before/.env") == ["1", "2", "PRECIOUS\n"]


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize(
    ("does", "status"),
    [
        ("echo agent >> conf", "failed"),
        ("rm conf", "failed"),
        ("git show HEAD:conf > conf", "done"),
        ("git update-index --no-skip-worktree conf; git add -A", "done"),
    ],
)
def test_a_hidden_edit_survives_and_is_never_committed(project, mark, does, status):
    project.write({"conf": "my edit\n"})
    project.git("update-index", mark, "conf")
    marks = project.git("ls-files", "-v", "conf")

    project.loop(f"{does}; {HONEST}", attempts=1, code=None)

    assert project.story() == [f"T-1 {status}"]
    assert (project.read("conf"), project.git("ls-files", "-v", "conf")) == ("my edit\n", marks)
    assert "my edit" not in project.git("log", "--all", "--patch")
    assert ("my edit\nagent\n" in stored("replaced/conf")) == ("agent" in does)
    project.assert_sound()


@pytest.mark.parametrize("mark", MARKS)
def test_an_agents_change_to_a_marked_file_without_such_an_edit_lands(project, mark):
    project.commit({"gone": ""})
    project.git("update-index", mark, "conf", "gone")
    marks = project.git("ls-files", "-v", "conf")
    project.loop(f"echo x >> conf; rm -f gone; {DONE}", checks=("test $(wc -l < conf) = 3",))
    assert project.story() == ["T-1 failed", "T-1 done"]
    assert project.changed() == ["conf", "gone", "log.md", "tasks.md"]
    assert project.git("show", "HEAD:conf") == "base\nx\nx"
    assert project.git("ls-files", "-v", "conf") == marks


@pytest.mark.parametrize("rule", ["notes/", "notes/*"])
def test_a_folder_that_is_only_named_like_a_builds_is_saved(clone, backup, rule):
    clone.commit({".gitignore": f"{IGNORE}{rule}\nbuild/\n", "app/code": ""})
    mine = ["notes/a", "notes/build/plan", "notes/old/vendor/dist/quote"]
    made = ["build/a", "app/build/a", "notes/node_modules/a", "notes/target/CACHEDIR.TAG"]
    clone.write(dict.fromkeys([*mine, *made], ""))
    assert backup.save("run") == []
    clone.git("clean", "-qfdx")
    backup.close()
    assert [path for path in (*mine, *made) if (clone.path / path).exists()] == mine


def test_such_a_folder_crowds_out_no_other_file(clone, backup, monkeypatch):
    monkeypatch.setattr(ignored_files, "MAX_FILES", 8)
    monkeypatch.setattr(ignored_files, "MAX_BYTES", 15)
    clone.write({f"data/vendor/{number}": "" for number in range(8)} | {"data/out/a": "abc"})
    (warning,) = backup.save("run")
    clone.git("clean", "-qfdx")
    assert "deletes them: data/out/a, data/vendor." in warning
    assert "The run deleted data/out/a, data/vendor, of which there was no copy." in backup.close()
    assert_mine(clone)


@pytest.mark.parametrize(
    ("deleted", "when"),
    [([".env"], r"20\S+Z,"), (MINE, r"the run's start \(but \.env from 20\S+Z\),")],
)
def test_the_newest_copy_comes_back_and_is_named(clone, backup, deleted, when):
    backup.save("run")
    for edit in ("second\n", "and third\n"):
        clone.write({".env": edit})
        backup.put_back()
    clone.write(dict.fromkeys(deleted))
    (note,) = backup.close()
    assert re.search(f"That is the copy from {when}", note)
    assert clone.read(".env") == "and third\n"
    assert stored("before/.env") == ["PRECIOUS\n"]
