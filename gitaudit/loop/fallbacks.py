"""Finds the agents that `fallback` in loop.toml names, and checks that they could take over."""

from typing import NamedTuple

from gitaudit.agents.registry import NAMES, PLAIN, adapter
from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.loop_toml import Settings
from gitaudit.gate.policy import Policy
from gitaudit.git.repo import Repo
from gitaudit.loop import preflight
from gitaudit.loop.schedule.lineup import Agent
from gitaudit.util.errors import GitauditError


class Fallbacks(NamedTuple):
    ready: list[Agent]
    unfit: dict[str, GitauditError]
    """Why each of the others cannot run here. The file is shared, so that is only a warning."""


def find_fallbacks(repo: Repo, policy: Policy, settings: Settings) -> Fallbacks:
    """Return the fallbacks, in order. Raise if an entry names no agent."""
    found = Fallbacks([], {})
    for entry in settings.fallback:
        name, _, model = (part.strip() for part in entry.partition(":"))
        _check_name(entry, name)
        try:
            chosen = preflight.choose_agent(settings._replace(agent=name, command=None))
            signing = preflight.checked_signing(repo, policy, chosen.name)
        except GitauditError as error:
            found.unfit[entry] = error
        else:
            found.ready.append(Agent(chosen, model or None, None, signing))
    return found


def _check_name(entry: str, name: str) -> None:
    try:
        is_known = adapter(name).name != PLAIN
    except GitauditError:
        is_known = False
    if not is_known:
        raise GitauditError(
            f"`fallback` in {LOOP_PATH} holds {entry!r}, which names no agent",
            f'Write "AGENT" or "AGENT:MODEL", where AGENT is one of {", ".join(NAMES)}.',
        )
