"""Git notes whose text is a set of lines, so that two versions merge by union.

`git notes append` moves its ref without checking the old value, and so loses one of two notes
written at once. Here every write is a compare-and-swap.
"""

import secrets
from collections.abc import Mapping, Sequence

from gitaudit.git.diff import empty_tree, tree_entries
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.objects import read_objects
from gitaudit.git.repo import MAX_BLOB_BYTES, GitError, Repo, failure
from gitaudit.git.write import commit_tree, write_blob
from gitaudit.util.errors import LimitError

_TRIES = 50


def read_notes(repo: Repo, revision: str) -> dict[str, list[bytes]]:
    """Return the lines of each note, by the id of the commit that it annotates."""
    tip = repo.resolve(revision)
    entries = tree_entries(repo, tip) if tip else {}
    blobs = read_objects(repo, (entry.id for entry in entries.values()))
    notes: dict[str, list[bytes]] = {}
    for path, blob in zip(entries, blobs, strict=True):
        notes.setdefault(_annotated(path), []).extend(_lines(blob.data))
    return notes


def add_lines(
    repo: Repo, ref: str, notes: Mapping[str, Sequence[bytes]], message: str, merged: str = ""
) -> None:
    """Add the lines that each commit's note lacks. `merged` is the commit they came from."""
    for _ in range(_TRIES):
        tip = repo.resolve(ref)
        if tip and merged and repo.is_ancestor(merged, tip):
            return
        parents = [parent for parent in (tip, merged) if parent]
        tree = _tree_with(repo, tip, notes)
        if merged and _can_fast_forward(repo, tip, merged, tree):
            new = merged
        else:
            new = commit_tree(repo, tree, parents, f"{message}\n", None)
        moved = repo.attempt("update-ref", "-m", message, ref, new, tip or "")
        if not moved.returncode:
            return
        if repo.resolve(ref) == tip:
            raise failure(("update-ref",), moved.stderr)
    raise GitError(f"{ref} keeps moving", "Run the command again.")


def exchange(repo: Repo, ref: str, remote: str) -> dict[str, list[bytes]]:
    """Merge the remote's notes into ours, push the result, and return what the remote had."""
    theirs = _fetch(repo, ref, remote)
    for _ in range(_TRIES):
        had = read_notes(repo, theirs) if theirs else {}
        if theirs:
            add_lines(repo, ref, had, "Merge notes", merged=theirs)
        if repo.resolve(ref) == theirs:
            return had
        pushed = repo.attempt("push", "--quiet", "--no-follow-tags", "--", remote, f"{ref}:{ref}")
        if not pushed.returncode:
            return had
        seen = theirs
        theirs = _fetch(repo, ref, remote)
        if theirs == seen:
            raise failure(("push",), pushed.stderr)
    raise GitError(f"{ref} keeps moving on {remote}", "Run the command again.")


def _fetch(repo: Repo, ref: str, remote: str) -> str | None:
    if not repo.run("ls-remote", "--", remote, ref):
        return None
    temporary_ref = f"refs/gitaudit/fetched-notes/{secrets.token_hex(4)}"
    # An empty refmap keeps a configured `+refs/notes/*` from overwriting our notes.
    options = ("--quiet", "--no-tags", "--refmap=", "--no-write-fetch-head")
    repo.run("fetch", *options, "--", remote, f"{ref}:{temporary_ref}")
    tip = repo.resolve(temporary_ref)
    repo.run("update-ref", "-d", temporary_ref)
    return tip


def _tree_with(repo: Repo, tip: str | None, notes: Mapping[str, Sequence[bytes]]) -> str:
    entries = tree_entries(repo, tip) if tip else {}
    paths = {_annotated(path): path for path in entries}
    changed = {}
    for commit, lines in notes.items():
        path = paths.get(commit, f"{commit[:2]}/{commit[2:]}")
        old = _lines(repo.objects.blob(entries[path].id) or b"") if path in entries else []
        if not set(old).issuperset(lines):
            note = b"\n".join(sorted({*old, *lines})) + b"\n"
            if len(note) > MAX_BLOB_BYTES:  # no reader could open it again
                raise LimitError(
                    f"the note on {commit[:8]} would be over {MAX_BLOB_BYTES:,} bytes",
                    "Add nothing more to that iteration.",
                )
            changed[path] = write_blob(repo, note)
    tree = repo.objects.commit(tip).tree if tip else empty_tree(repo)
    return with_entries(repo, tree, changed)


def _can_fast_forward(repo: Repo, ours: str | None, theirs: str, union: str) -> bool:
    if ours is None:
        return True
    return repo.objects.commit(theirs).tree == union and repo.is_ancestor(ours, theirs)


def _annotated(path: str) -> str:
    return path.replace("/", "")


def _lines(data: bytes) -> list[bytes]:
    return [line for line in data.splitlines() if line]
