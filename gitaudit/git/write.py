"""Writes blobs, index entries and commits with plumbing, so nothing staged is included."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from gitaudit.git.diff import REGULAR_MODES, TreeEntry, empty_tree
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError


class Signing(NamedTuple):
    """The key and identity for a signed commit. The default is the user's own configuration."""

    settings: Sequence[str] = ()
    """Each `key=value`, as for `git -c`."""
    env: Mapping[str, str] | None = None


@contextmanager
def scratch_index(repo: Repo, start: str | None) -> Iterator[dict[str, str]]:
    """Yield the environment of a temporary index that holds the tree of `start`."""
    import tempfile  # here, because hooks import this module

    with tempfile.TemporaryDirectory(prefix="gitaudit-index-", dir=repo.temporary_root) as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        repo.run("read-tree", start or "--empty", env=env)
        yield env


def write_blob(repo: Repo, data: bytes) -> TreeEntry:
    """Store these exact bytes, and return their entry as a regular file."""
    return TreeEntry("100644", repo.text("hash-object", "-w", "--stdin", input=data))


def hash_file(repo: Repo, path: str, data: bytes, before: TreeEntry | None) -> TreeEntry:
    """Store `data` as `git add` would store it at `path`, and return its entry.

    `before` is the path's committed entry. The file keeps that mode and, if it was committed with
    CRLF, its line endings.
    """
    keeps_crlf = before and b"\r\n" in data and _keeps_crlf(repo, path, before)
    filters = "--no-filters" if keeps_crlf else f"--path={path}"
    blob = repo.text("hash-object", "-w", "--stdin", filters, input=data)
    return TreeEntry(before.mode if before and before.mode in REGULAR_MODES else "100644", blob)


def _keeps_crlf(repo: Repo, path: str, before: TreeEntry) -> bool:
    """Apply git's rule for `core.autocrlf` and `text=auto`, which `hash-object` skips."""
    if b"\r\n" not in (repo.objects.blob(before.id) or b""):
        return False
    fields = repo.paths("check-attr", "-z", "text", "eol", "filter", "--", path)
    text, eol, clean_filter = fields[2::3]  # each answer is a path, a name and a value
    always_converted = text == "set" or (text == "unspecified" and eol in ("lf", "crlf"))
    return not always_converted and clean_filter in ("unspecified", "unset")


def write_tree(repo: Repo, index: Mapping[str, str] | None = None) -> str:
    """Store the index as a tree, and return its id."""
    return repo.text("write-tree", env=index)


def stage(repo: Repo, paths: Sequence[str], index: Mapping[str, str] | None = None) -> None:
    """Update these paths in the index from the work tree, where they may be missing."""
    options = ("-z", "--add", "--remove", "--replace", "--stdin")
    repo.run("update-index", *options, input=nul_list(paths), env=index)


def set_entries(
    repo: Repo, entries: Mapping[str, TreeEntry | None], env: Mapping[str, str] | None = None
) -> None:
    """Put each entry in the index that `env` names; None removes the path."""
    if removed := [path for path, entry in entries.items() if entry is None]:
        repo.run(
            "update-index", "-z", "--force-remove", "--stdin", input=nul_list(removed), env=env
        )
    if lines := [f"{entry.mode} {entry.id}\t{path}" for path, entry in entries.items() if entry]:
        repo.run("update-index", "-z", "--index-info", input=nul_list(lines), env=env)


def commit_tree(
    repo: Repo,
    tree: str,
    parents: Sequence[str],
    message: str,
    signing: Signing | None,
    env: Mapping[str, str] | None = None,
) -> str:
    """Write a commit that no ref names yet; it is unsigned if `signing` is None."""
    settings = signing.settings if signing else ()
    return repo.text(
        *(word for setting in settings for word in ("-c", setting)),
        "commit-tree",
        "--gpg-sign" if signing else "--no-gpg-sign",
        *(word for parent in parents for word in ("-p", parent)),
        tree,
        input=message.encode(errors="replace"),
        env={**(env or {}), **(signing.env or {})} if signing else env,
    )


def commit_tree_signed_by(
    repo: Repo,
    tree: str,
    parents: Sequence[str],
    message: str,
    env: Mapping[str, str] | None,
    sign: Callable[[bytes], bytes],
) -> str:
    """Do as `commit_tree`, with the detached signature that `sign` returns for the commit."""
    unsigned = repo.objects.read(commit_tree(repo, tree, parents, message, None, env))
    assert unsigned
    name = b"gpgsig-sha256" if len(unsigned.id) == 64 else b"gpgsig"
    signature = sign(unsigned.data).strip().replace(b"\n", b"\n ")
    signed = unsigned.data.replace(b"\n\n", b"\n%b %b\n\n" % (name, signature), 1)
    return repo.text("hash-object", "-t", "commit", "-w", "--stdin", input=signed)


def trial_commit(repo: Repo, signing: Signing, seconds: float) -> str:
    """Sign an empty commit that no ref names, and give up after `seconds`."""
    settings = [word for setting in signing.settings for word in ("-c", setting)]
    command = [*settings, "commit-tree", "--gpg-sign", "-m", "Try signing", empty_tree(repo)]
    with repo.spawn(*command, env=signing.env) as git:
        try:
            stdout, stderr = git.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            _kill_with_children(git.pid)
            raise GitauditError(
                f"signing did not finish in {seconds:g} seconds",
                "If the key wants a passphrase, unlock it first (`ssh-add`, or one signed commit).",
            ) from None
    if git.returncode:
        said = stderr.decode(errors="replace").strip()
        raise GitauditError(f"git cannot sign: {said}", "Run `gitaudit doctor`.")
    return stdout.decode().strip()


def nul_list(items: Sequence[str]) -> bytes:
    """Encode items as the input of a git command that takes `-z`."""
    return b"".join(os.fsencode(item) + b"\0" for item in items)


def _kill_with_children(pid: int) -> None:
    import psutil

    git = psutil.Process(pid)
    for process in [*git.children(recursive=True), git]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
