"""The pre-commit shim may skip Python only when there is nothing that Python could refuse."""

import sys

import pytest

from gitaudit.setup.hooks.install import install_hooks
from tests.support.hooked import DOCTORED, LOG, commit_through_hooks, write_script
from tests.support.repos import Clone

CONFIG = '[[generated]]\nname = "types"\npaths = ["src/gen/types.ts"]\n'


@pytest.fixture
def clone(clone, tmp_path, monkeypatch):
    """Its watch file is fresh, and its Python leaves a mark."""
    python = write_script(tmp_path / "python", f'touch ~/asked; exec "{sys.executable}" "$@"')
    monkeypatch.setattr(sys, "executable", str(python))
    clone.commit({"log.md": LOG, ".gitaudit/config.toml": CONFIG, "a": "0"})
    install_hooks(clone.open())
    commit_through_hooks(clone, {"a": "1"})
    return clone


@pytest.fixture
def asks_python(home):
    def asks(clone, **options):
        (home / "asked").unlink(missing_ok=True)
        clone.git("add", "-A")
        clone.run("git", "hook", "run", "pre-commit", code=None, **options)
        return (home / "asked").exists()

    return asks


def test_only_watched_paths_start_python(clone, asks_python):
    clone.write({"a": "2", "src/main.ts": "1", "src/gen/README": "1"})
    assert not asks_python(clone)
    for path in ("log.md", "LOG.MD", "log/x-log.md", "src/gen/types.ts", ".gitaudit/config.toml"):
        clone.git("reset", "-q", "--hard")
        clone.write({path: "# changed"})
        assert asks_python(clone), path


@pytest.mark.parametrize("parent", ["src", "SRC", "src/gen"])
def test_a_symlinked_parent_starts_python(clone, asks_python, parent):
    (clone.path / parent).parent.mkdir(exist_ok=True)
    (clone.path / parent).symlink_to("elsewhere")
    assert asks_python(clone)


def test_every_doubt_starts_python(clone, asks_python):
    watch = clone.read(".git/gitaudit-watch")
    blob = watch.split("\n")[0]
    for name, text in [
        ("gitaudit-watch", None),
        ("gitaudit-watch", ""),
        ("gitaudit-watch", f"{blob}\n"),
        ("gitaudit-watch", watch.replace(blob, "none")),
        ("gitaudit-watch", watch + ":(git refuses this)a\n"),
        ("gitaudit-live", ""),
        ("MERGE_HEAD", clone.head + "\n"),
    ]:
        clone.write({".git/gitaudit-watch": watch})
        assert not asks_python(clone)
        clone.write({f".git/{name}": text})
        assert asks_python(clone), (name, text)
        (clone.path / ".git" / name).unlink(missing_ok=True)


def test_a_new_policy_is_met_at_once(clone):
    clone.commit({".gitaudit/config.toml": CONFIG.replace("src/gen/types.ts", "a")})
    assert "generated-path" in commit_through_hooks(clone, {"a": "2"}, code=1).output


def test_a_policy_that_is_only_in_the_work_tree_starts_python(clone, asks_python):
    clone.git("rm", "-rq", ".gitaudit")
    clone.commit()
    assert asks_python(clone)
    assert not asks_python(clone)
    clone.write({".gitaudit/config.toml": CONFIG, ".git/info/exclude": ".gitaudit\n"})
    assert asks_python(clone)


@pytest.mark.parametrize(
    "command",
    [
        ("commit", "-a"),
        ("commit", "log.md"),
        ("--literal-pathspecs", "commit", "-a"),
        ("--noglob-pathspecs", "commit", "-a"),
    ],
)
def test_every_way_of_staging_is_seen(clone, command):
    clone.write({"log.md": DOCTORED})
    assert "log-append-only" in clone.run("git", *command, "-m", "Edit", code=1).output


def test_a_linked_work_tree_has_its_own_watch_file(clone, tmp_path, asks_python):
    clone.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Clone(tmp_path / "linked")
    assert asks_python(linked)
    commit_through_hooks(linked, {"a": "2"})
    (tmp_path / "python").write_text("#!/bin/sh\nexit 1\n")
    commit_through_hooks(linked, {"a": "3"})
