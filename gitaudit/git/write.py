"""Makes commits with plumbing, so that nothing the user has staged is swept in."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gitaudit.git.diff import Entry
from gitaudit.git.repo import Repo


class Signing(NamedTuple):
    """How git signs and whom it names. The default is the user's own configuration."""

    settings: Sequence[str] = ()
    """Each `key=value`, as for `git -c`."""
    env: Mapping[str, str] | None = None


@contextmanager
def scratch_index(repo: Repo, start: str | None) -> Iterator[dict[str, str]]:
    """The environment for an index of its own, which begins as the tree of `start`."""
    with tempfile.TemporaryDirectory(prefix="gitaudit-index-") as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        repo.run("read-tree", start or "--empty", env=env)
        yield env


def write_blob(repo: Repo, data: bytes) -> Entry:
    return Entry("100644", repo.text("hash-object", "-w", "--stdin", input=data))


def set_entries(
    repo: Repo, entries: Mapping[str, Entry | None], env: Mapping[str, str] | None = None
) -> None:
    """Put each entry in the index; None removes the path."""
    if removed := [path for path, entry in entries.items() if entry is None]:
        repo.run(
            "update-index", "-z", "--force-remove", "--stdin", input=nul_list(removed), env=env
        )
    if lines := [f"{entry.mode} {entry.id}\t{path}" for path, entry in entries.items() if entry]:
        repo.run("update-index", "-z", "--index-info", input=nul_list(lines), env=env)


def commit_tree(
    repo: Repo, tree: str, parents: Sequence[str], message: str, signing: Signing | None
) -> str:
    """A new commit that no ref names yet; unsigned if `signing` is None."""
    settings = [
        word for setting in (signing.settings if signing else ()) for word in ("-c", setting)
    ]
    return repo.text(
        *settings,
        "commit-tree",
        "--gpg-sign" if signing else "--no-gpg-sign",
        *(word for parent in parents for word in ("-p", parent)),
        tree,
        input=message.encode(errors="replace"),
        env=signing.env if signing else None,
    )


def land(repo: Repo, commit_id: str, paths: Sequence[str]) -> None:
    """Move HEAD on to its child, unless HEAD has moved meanwhile, and stage `paths`."""
    commit = repo.objects.commit(commit_id)
    expected = commit.parents[0] if commit.parents else ""
    repo.run("update-ref", "-m", f"gitaudit: {commit.subject}", "HEAD", commit_id, expected)
    stage = ("update-index", "-z", "--add", "--remove", "--replace", "--stdin")
    repo.run(*stage, input=nul_list(paths))


def nul_list(items: Sequence[str]) -> bytes:
    return b"".join(os.fsencode(item) + b"\0" for item in items)
