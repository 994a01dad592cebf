"""Hooks that release 0.2.0 installed keep working once the package is upgraded in place.

shims-0.2.0/ holds the shims that it wrote, with placeholders for what varies. Never update them.
"""

import shlex
import sys
from pathlib import Path

import pytest

import gitaudit
from tests.support.hooked import (
    LOG,
    assert_guards_the_log,
    assert_refuses_a_doctored_log,
    commit_through_hooks,
    snapshot,
    write_script,
)

pytestmark = pytest.mark.slow

SHIMS = Path(__file__).with_name("shims-0.2.0")
CLONE_HOOKS = ("pre-commit", "pre-merge-commit", "pre-push")
PYTHON = shlex.quote(sys.executable)
ATTRIBUTES = """\
# gitaudit begins
/log.md merge=gitaudit-log
/log/*-log*.md merge=gitaudit-log
# gitaudit ends
"""
USERS_HOOK = "echo ran >> ~/ran"


def write_old_shim(file, follows, source=None):
    text = (SHIMS / (source or file.name)).read_text()
    package = shlex.quote(str(Path(gitaudit.__file__).parent))
    values = {"HOOK": file.name, "PYTHON": PYTHON, "PACKAGE": package, "FOLLOWS": follows}
    for name, value in values.items():
        text = text.replace(f"@{name}@", value)
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


def write_old_merge_driver(clone):
    command = f"{PYTHON} -E -P -m gitaudit.cli.hook merge-log %O %A %B %P"
    clone.git("config", "merge.gitaudit-log.driver", command)
    clone.write({".git/info/attributes": ATTRIBUTES})


def chained(clone):
    """Install as 0.2.0 did over a user's hook. Return the settings from before."""
    hook = write_script(clone.path / ".git/hooks/pre-commit", USERS_HOOK)
    before = settings(clone.path / ".git")
    (clone.path / ".git/hooks.before-gitaudit").mkdir()
    hook.rename(clone.path / ".git/hooks.before-gitaudit/pre-commit")
    for name in CLONE_HOOKS:
        write_old_shim(hook.with_name(name), "kept")
    write_old_merge_driver(clone)
    return before


def with_hooks_path(clone):
    """Install as 0.2.0 did when core.hooksPath was set. Return the settings from before."""
    users_hook = write_script(clone.path.parent / "shared/commit-msg", USERS_HOOK)
    clone.git("config", "core.hooksPath", users_hook.parent)
    before = settings(clone.path / ".git")
    folder = clone.path / ".git/gitaudit-hooks"
    for name in CLONE_HOOKS:
        write_old_shim(folder / name, "hooksPath")
    write_old_shim(folder / "commit-msg", "hooksPath", "forward")
    for condition, file, path in (
        ("gitdir:**", "anywhere.config", folder),
        ("gitdir:**/.git", "main-work-tree.config", ".git/gitaudit-hooks"),
    ):
        clone.git("config", "--file", folder / file, "core.hooksPath", path)
        clone.git("config", f"includeIf.{condition}.path", f"gitaudit-hooks/{file}")
    write_old_merge_driver(clone)
    return before


def settings(git_dir):
    ours = ("config", "hooks", "info/attributes", "gitaudit-")
    return {path: file for path, file in snapshot(git_dir).items() if path.startswith(ours)}


def assert_passes_doctor(repo):
    states = {check["topic"]: check["state"] for check in repo.json("doctor")["checks"]}
    assert states["hooks"] == states.get("merge driver", "ok") == "ok"


@pytest.mark.parametrize("upgrade", [False, True], ids=["as they are", "installed again"])
@pytest.mark.parametrize("install", [chained, with_hooks_path])
def test_a_clones_hooks_work_and_uninstall_cleanly(clone, host, home, install, upgrade):
    clone.commit({"log.md": LOG})
    before = install(clone)
    if upgrade:
        clone.gitaudit("install-hooks")
        assert "nothing changed" in clone.gitaudit("install-hooks").stdout
    assert_passes_doctor(clone)
    assert_guards_the_log(clone)

    (home / "ran").unlink(missing_ok=True)
    clone.git("switch", "-qc", "side")
    commit_through_hooks(clone, {"log.md": f"{LOG}\n### 2026-03-15T02:00:00Z - bob\n\nSide.\n"})
    assert (home / "ran").read_text() == "ran\n"
    clone.git("switch", "-q", "main")
    clone.commit({"log.md": f"{LOG}\n### 2026-03-16T02:00:00Z - ann\n\nMain.\n"})
    clone.git("merge", "--no-edit", "side")  # a conflict, without the merge driver
    clone.git("push", host.path, "main")
    clone.commit({"log.md": "# Log\n"})
    assert "log-append-only" in clone.run("git", "push", host.path, "main", code=1).output

    clone.gitaudit("uninstall-hooks")
    assert settings(clone.path / ".git") == before


@pytest.mark.parametrize("upgrade", [False, True], ids=["as it is", "installed again"])
def test_a_hosts_hook_works_and_uninstalls_cleanly(clone, host, upgrade):
    before = settings(host.path)
    write_old_shim(host.path / "hooks/pre-receive", "kept")
    if upgrade:
        host.gitaudit("install-hooks")
    clone.commit({"log.md": LOG})
    clone.git("push", host.path, "main")
    assert_passes_doctor(host)
    assert_refuses_a_doctored_log(clone, host.path)
    host.gitaudit("uninstall-hooks")
    assert settings(host.path) == before
