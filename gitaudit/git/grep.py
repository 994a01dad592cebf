"""Searches the files of a commit."""

import os

from gitaudit.git.repo import Repo, failure


def tree_holds(repo: Repo, tree: str, text: str) -> bool:
    """Return whether any file in a commit or tree holds `text`, which must be one line."""
    # On stdin, since other users of the machine can read a command line.
    arguments = ("grep", "--quiet", "--fixed-strings", "--text", "--no-recurse-submodules")
    done = repo.attempt(*arguments, "-f", "-", tree, "--", input=os.fsencode(text))
    if done.returncode not in (0, 1):
        raise failure(arguments, done.stderr)
    return done.returncode == 0


def files_with_word(repo: Repo, tree: str, word: str) -> list[str]:
    """Return the text files of a commit or tree that hold `word`, and not as part of another."""
    options = ("-Ilwz", "--fixed-strings", "--full-name", "--no-color", "--no-recurse-submodules")
    found = repo.answer("grep", *options, "-e", word, tree, "--") or ""
    return [name.removeprefix(f"{tree}:") for name in found.split("\0")[:-1]]
