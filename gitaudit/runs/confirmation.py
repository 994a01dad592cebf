"""Holds back the settings of loop.toml that reach outside the sandbox, until someone vouches.

Either an enrolled person signed the commit that set one, or this machine's user has confirmed it.
"""

from collections.abc import Collection, Iterator
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.loop_toml import SandboxSettings, Settings, parse_settings
from gitaudit.gate.audit import audit
from gitaudit.gate.policy import policy_at
from gitaudit.git.commit import Commit
from gitaudit.git.graph import file_history
from gitaudit.git.repo import Repo
from gitaudit.signing.key_store import keys_folder
from gitaudit.util.errors import GitauditError
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import printable

SANDBOX = tuple(f"sandbox.{name}" for name in SandboxSettings._fields)
FRESH_CHECKOUT = ("copy", *SANDBOX)
SETTINGS = ("notify", "command", *FRESH_CHECKOUT)
_UNSAFE_TO_REMOVE = ("sandbox.prefix", "sandbox.hosts")
_UNREADABLE = object()


class Unconfirmed(NamedTuple):
    setting: str
    value: object
    commit: Commit
    """The commit that gave the setting this value."""

    @property
    def mark(self) -> Path:
        """The file that says it was confirmed. It lies with the keys, which the sandbox hides."""
        return keys_folder() / "confirmed" / f"{self.commit.id}.{self.setting}"


def find_unconfirmed(
    repo: Repo, revision: str, settings: Collection[str] = SETTINGS
) -> list[Unconfirmed]:
    """Return those of these settings, as `revision` has them, for which nobody has vouched."""
    waiting = [each for each in _changed(repo, revision, settings) if not each.mark.exists()]
    vouched = {
        found.commit.id
        for found in audit(repo, {each.commit.id for each in waiting})
        # Where a shallow clone ends, the commit that really set it is out of sight.
        if (
            not policy_at(repo, revision).config.allow_unsigned
            if any(not repo.resolve(parent) for parent in found.commit.parents)
            else found.by_person or not found.has_keys
        )
    }
    return [each for each in waiting if each.commit.id not in vouched]


def require_confirmed(repo: Repo, revision: str, settings: Collection[str] = SETTINGS) -> None:
    """Raise if nobody has vouched for one of these settings."""
    if waiting := find_unconfirmed(repo, revision, settings):
        raise unconfirmed_error(waiting)


def confirm(waiting: Collection[Unconfirmed]) -> None:
    """Remember, for every clone on this machine, that the user accepts these settings."""
    keys_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    for each in waiting:
        each.mark.parent.mkdir(exist_ok=True)
        each.mark.touch()


def describe(waiting: Collection[Unconfirmed]) -> str:
    """Return a heading and a line for each setting, with its whole value."""
    lines = [f"no enrolled person signed these settings in {LOOP_PATH}:"]
    for setting, value, commit in waiting:
        shown = list(value) if isinstance(value, tuple) else value
        change = "is removed" if value in (None, ()) else f"= {shown!r}"
        origin = f"{commit.id[:12]}, whose author line says {commit.author.name!r}"
        lines.append(printable(mask_secrets(f"  {setting} {change}  ({origin})")))
    return "\n".join(lines)


def unconfirmed_error(waiting: Collection[Unconfirmed]) -> GitauditError:
    commits = " ".join(dict.fromkeys(each.commit.id[:12] for each in waiting))
    return GitauditError(
        describe(waiting),
        "They reach outside the sandbox, and an agent could have written them. "
        f"If they are right, run `gitaudit confirm {commits}`.",
    )


def _changed(repo: Repo, revision: str, settings: Collection[str]) -> Iterator[Unconfirmed]:
    """Yield each setting that matters, with the commit that set it. Later edits pass it over."""

    @cache
    def parsed(commit: str) -> Settings | None:
        try:
            return parse_settings(repo.objects.blob(f"{commit}:{LOOP_PATH}"))
        except GitauditError:
            return None

    def value_at(commit: str, setting: str) -> object:
        return attrgetter(setting)(found) if (found := parsed(commit)) else _UNREADABLE

    history = file_history(repo, revision, LOOP_PATH)
    if not history:
        return
    for setting in settings:
        commit = next(reversed(history))
        value = value_at(commit, setting)
        is_default = value == attrgetter(setting)(Settings())
        if value is _UNREADABLE or (is_default and setting not in _UNSAFE_TO_REMOVE):
            continue
        while same := [each for each in history[commit] if value_at(each, setting) == value]:
            commit = same[0]
        if history[commit] or not is_default:
            yield Unconfirmed(setting, value, repo.objects.commit(commit))
