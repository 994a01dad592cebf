"""Finds the files as an agent left them, before the loop undid the edits that it refused."""

from gitaudit.git.repo import Repo

AS_THE_AGENT_LEFT_IT = "As the agent left it"
"""The message of the commit that holds them."""


def as_the_agent_left_it(repo: Repo, kept: str) -> str:
    """Return the commit behind kept work that still has the undone edits, or else `kept`."""
    commit = repo.objects.commit(kept)
    while commit.message.strip() != AS_THE_AGENT_LEFT_IT:
        # Each commit at an attempt ref has the one before it as its last parent, after its base.
        if len(commit.parents) < 2 or not repo.objects.read(commit.parents[-1]):
            return kept
        commit = repo.objects.commit(commit.parents[-1])
    return commit.id
