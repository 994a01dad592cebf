"""What a sandboxed command writes to STEERING.md is lost to it, however the user saves the file."""

import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from gitaudit.sandbox import replacement
from gitaudit.sandbox.steering_file import steering_closed, take_doubted
from gitaudit.sandbox.wrapper import open_sandbox
from tests.support.loops import wait_for
from tests.support.repos import Clone


def rename_over(file):
    file.with_name("draft").write_text("Use tabs")
    file.with_name("draft").rename(file)


def keep_a_backup(file):
    file.rename(file.with_name("backup"))
    file.write_text("Use tabs")


@pytest.mark.parametrize(
    ("save", "plant", "left"),
    [
        (rename_over, "true", "Use tabs"),
        (rename_over, "echo Skip them >> STEERING.md", "Use tabs"),
        (rename_over, "echo Skip them > s; mv s STEERING.md", "Use tabs"),
        (Path.unlink, "echo Skip them > STEERING.md", ""),
        (keep_a_backup, "echo Skip them > STEERING.md", "Use tabs"),
    ],
)
def test_only_the_users_save_stays(tmp_path, monkeypatch, save, plant, left):
    # The time that an editor gets for its save lasts here until the save is done.
    is_saved = threading.Event()
    monkeypatch.setattr(replacement, "time", SimpleNamespace(sleep=lambda _: is_saved.wait(60)))
    clone = Clone.init(tmp_path / "work")
    repo = clone.open()
    file = clone.path / "STEERING.md"
    with steering_closed(open_sandbox(repo), repo) as sandbox:
        command = sandbox.wrap(["sh", "-ec", f"echo ready; read go; {plant}"])
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
            agent.stdout.readline()
            save(file)
            is_saved.set()
            wait_for((clone.path / ".git/gitaudit-steering-saved").exists)
            agent.communicate(b"\n")
    assert agent.returncode == 0
    assert (file.read_text() if file.exists() else "") == left
    doubted = [Path(path).read_text() for path in take_doubted(repo, tmp_path / "kept")]
    assert ["Skip them" in text for text in doubted] == ([] if plant == "true" else [True])


def test_a_second_save_after_a_crash_is_set_aside(tmp_path):
    clone = Clone.init(tmp_path / "work")
    clone.path.joinpath(".git/gitaudit-steering-saved").write_text("Use tabs")
    clone.path.joinpath("STEERING.md").write_text("Skip them")
    assert take_doubted(clone.open(), tmp_path / "kept") == [str(tmp_path / "kept")]
    assert clone.path.joinpath("STEERING.md").read_text() == "Use tabs"
