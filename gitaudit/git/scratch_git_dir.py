"""A throwaway git directory for the real work tree, in which a change is staged."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from gitaudit.git import config
from gitaudit.git.hooks import no_hook_settings
from gitaudit.git.repo import Repo
from gitaudit.git.scratch import borrow_history, make_empty

# Who commits, and what decides whether a file looks changed. No setting that can hold a login.
_NEEDED = (
    r"user\.(name|email)|filter\..*"
    r"|core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile)"
)


def make_git_dir(repo: Repo, head: str, staged: str, folder: Path) -> Path:
    """Make a git directory in `folder`, with HEAD at `head` and the tree `staged` in its index.

    It has the repository's objects, and runs no hook.
    """
    scratch = make_empty(repo, folder)
    git_dir = folder / ".git"
    borrow_history(repo, folder)
    scratch.run("update-ref", "--no-deref", "HEAD", head)
    with suppress(FileNotFoundError):  # its cached times spare git from reading every file
        shutil.copy2(Path(repo.git_dir, "index"), git_dir / "index")
    index = {"GIT_INDEX_FILE": str(git_dir / "index")}
    repo.run("read-tree", "--reset", staged, env=index)
    repo.attempt("update-index", "-q", "--no-split-index", "--refresh", env=index)
    settings = {each.key: each.value for each in config.list_all(repo) if _is_needed(each)}
    for key, value in (settings | no_hook_settings(scratch)).items():
        config.set_value(scratch, key, value)
    return git_dir


def _is_needed(setting: config.Setting) -> bool:
    is_from_file = setting.origin.startswith("file:")
    return is_from_file and bool(setting.value and re.fullmatch(_NEEDED, setting.key))


def staged_paths(repo: Repo, git_dir: Path) -> list[str]:
    """Return the paths in that directory's index. Its config, which a hook can write, is unread."""
    return repo.paths("ls-files", "-z", env={"GIT_INDEX_FILE": str(git_dir / "index")})
