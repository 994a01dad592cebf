"""Lets a project's pre-commit checks see a change as staged, without touching the repository."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gitaudit.fresh.folders import scratch_folder
from gitaudit.git.repo import Repo
from gitaudit.git.scratch_git_dir import make_git_dir
from gitaudit.sandbox.mounts import Mount, Mounts
from gitaudit.sandbox.paths import innermost
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.util.shipped import shipped

# The id of gitaudit's own hook in a .pre-commit-config.yaml. The gate judges the commit anyway.
_SKIP_OWN_HOOK = "export SKIP=gitaudit\n"
_UNSEEN = "The sandbox does not show the scratch git directory, which `hooks` need."


class Staging(NamedTuple):
    git_dir: Path
    sandbox: Sandbox
    preamble: str
    """The shell lines that go before a hook's command."""


@contextmanager
def staging(repo: Repo, sandbox: Sandbox, head: str, tree: str) -> Iterator[Staging]:
    """Yield a scratch git directory in which `tree`, which the files hold, is staged on `head`.

    GIT_DIR cannot lead git there, since lint-staged unsets it. So bubblewrap mounts it on `.git`,
    and elsewhere a script stands in for git.
    """
    with scratch_folder([repo.root]) as folder:
        git_dir = make_git_dir(repo, head, tree, folder)
        preamble = _SKIP_OWN_HOOK
        if mounts := sandbox.mounts:
            mounts = mounts._replace(common=mounts.common | {str(git_dir): Mount("write")})
            if sandbox.bubblewrap:
                mounts = _mounted_on_dot_git(mounts, repo, git_dir)
        if not sandbox.bubblewrap:
            preamble += _stand_in_for_git(repo, git_dir)
        yield Staging(git_dir, sandbox._replace(mounts=mounts), preamble)


def _mounted_on_dot_git(mounts: Mounts, repo: Repo, git_dir: Path) -> Mounts:
    dot_git = os.path.realpath(os.path.join(mounts.root, ".git"))
    if os.path.isfile(dot_git):  # a linked work tree
        pointer = git_dir.with_name("pointer")
        pointer.write_bytes(b"gitdir: " + bytes(git_dir) + b"\n")
        return mounts._replace(common=mounts.common | {dot_git: Mount("copy", str(pointer))})
    # The mount covers the real directory, so the parts that are still needed get new places.
    borrowed = git_dir.with_name("objects")
    borrowed.mkdir()
    (git_dir / "objects/info/alternates").write_bytes(bytes(borrowed) + b"\n")
    common = {path: kind for path, kind in mounts.common.items() if not innermost(path, [dot_git])}
    common[str(borrowed)] = Mount("copy", os.path.join(repo.common_dir, "objects"))
    common[dot_git] = Mount("write", str(git_dir))
    common[f"{dot_git}/modules"] = Mount("read")
    settings = (file for file in mounts.git_settings if not _is_main_config(file, dot_git))
    return mounts._replace(common=common, git_settings=tuple(settings))


def _is_main_config(file: str, dot_git: str) -> bool:
    return os.path.realpath(file) == os.path.join(dot_git, "config")


def _stand_in_for_git(repo: Repo, git_dir: Path) -> str:
    """Write the script, and return the shell lines that put it first on PATH."""
    script = git_dir / "bin/git"
    script.parent.mkdir()
    shutil.copyfile(shipped("hooks/scratch-git"), script)
    script.chmod(0o755)
    variables = {
        "GITAUDIT_GIT": shutil.which("git") or "git",
        "GITAUDIT_GIT_DIR": os.path.realpath(repo.git_dir),
        "GITAUDIT_WORK_TREE": repo.root,
        # As git sets it for a hook: a tool that finds the real git still sees what is staged.
        "GIT_INDEX_FILE": str(git_dir / "index"),
    }
    exported = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    programs = shlex.quote(str(script.parent))
    return (
        f"[ -x {programs}/git ] || {{ echo {shlex.quote(_UNSEEN)}; exit 1; }}\n"
        f'export PATH={programs}:"$PATH" {exported}\n'
    )
