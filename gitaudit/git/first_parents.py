"""Lists the far end of history, with no more work than one walk."""

from gitaudit.git.repo import Repo


def first_parents(repo: Repo, tip: str) -> list[str]:
    """Return the ids of the commits on the first-parent line of `tip`, oldest first."""
    return repo.text("rev-list", "--first-parent", "--reverse", tip, "--").split()


def roots(repo: Repo, tip: str) -> list[str]:
    """Return the commits with no parent that `tip` reaches."""
    return repo.text("rev-list", "--max-parents=0", tip, "--").split()
