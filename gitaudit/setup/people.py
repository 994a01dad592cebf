"""Finds who else commits to a repository, so that `init` can choose a policy that suits them."""

import re
from typing import NamedTuple

from gitaudit.git import config
from gitaudit.git.config import Identity
from gitaudit.git.log import authors
from gitaudit.git.repo import Repo
from gitaudit.record import AGENT_DOMAIN
from gitaudit.report.attribution import is_agent

COMMITS_READ = 20_000
_BOT_NAME = re.compile(
    r"\[bot\]|(?:^|[ _-])(?:ro)?bot$|^(?:dependabot|renovate|weblate|github[ -]actions?$|gitea$)"
)
_BOT_ADDRESS = re.compile(
    rf"\[bot\]|(?:^|[._-])bot@|^(?:actions?|noreply)@github\.com$|@{re.escape(AGENT_DOMAIN)}$"
)
_GITHUB_ACCOUNT = re.compile(r"(?:\d+\+)?(.+)@users\.noreply\.github\.com")


class Others(NamedTuple):
    """The names of the authors besides the user, the most recent first."""

    people: list[str]
    bots: list[str]


def find_others(repo: Repo) -> Others:
    """Return who else has written commits on any branch.

    Authors count as one if .mailmap says so, or if they share a name, an address or a GitHub login.
    """
    me = config.committer(repo)
    mine = _aliases(me) if me else set()
    others: list[tuple[str, set[str]]] = []
    bots = []
    for written, mapped in authors(repo, COMMITS_READ):
        if _is_bot(written):
            bots.append(written.name)
        elif not is_agent(*written):
            others.append((mapped.name, _aliases(written) | _aliases(mapped)))
    while same := [aliases for _, aliases in others if aliases & mine]:
        mine = mine.union(*same)
        others = [(name, aliases) for name, aliases in others if aliases not in same]
    people = dict.fromkeys(name for name, _ in others)
    return Others(list(people), [name for name in dict.fromkeys(bots) if "(gitaudit)" not in name])


def _is_bot(author: Identity) -> bool:
    return bool(_BOT_NAME.search(author.name.lower()) or _BOT_ADDRESS.search(author.email.lower()))


def _aliases(author: Identity) -> set[str]:
    """Return its address, and its name and login without letter case or punctuation."""
    address = author.email.lower()
    account = _GITHUB_ACCOUNT.fullmatch(address)
    names = [author.name, account[1]] if account else [author.name]
    return {address, *(re.sub(r"[\W_]", "", name.casefold()) for name in names)} - {""}
