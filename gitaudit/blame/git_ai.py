"""Reads git-ai's notes, as version 3.0.0 of its standard lays them out. Nobody signs them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from gitaudit.agents.fields import Fields, parse_json
from gitaudit.blame.origin import Evidence, Origin, Proof
from gitaudit.git.repo import Repo
from gitaudit.util.errors import LimitError

NOTES_REF = "refs/notes/ai"
_UNNAMED_AGENT = "ai"
_ENTRY = re.compile(r"  (\S+) (\S+)")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


class Note:
    """One commit's note. Its line numbers are those of that commit."""

    def __init__(self, data: bytes) -> None:
        attestations, _, self._metadata = (b"\n" + data).partition(b"\n---\n")
        self._ranges: dict[str, list[tuple[range, str]]] = {}
        self._files = dict(_files_in(os.fsdecode(attestations)))
        self._origins: dict[str, Origin] = {}

    def origin_of(self, path: str, line: int) -> Origin | None:
        """Return who wrote a line, or None if git-ai did not see. The last entry wins."""
        if path not in self._ranges:
            self._ranges[path] = list(_ranges_in(self._files.get(path, "")))[::-1]
        key = next((key for lines, key in self._ranges[path] if line in lines), None)
        if key and key not in self._origins:
            self._origins[key] = self._origin(key)
        return self._origins[key] if key else None

    def _origin(self, key: str) -> Origin:
        if key.startswith("h_") or key == "human":
            return Origin(evidence=Evidence.GIT_AI)
        # Before git-ai 1.4, a key was a bare hash and its agent stood under `prompts`.
        table = self._fields["sessions" if key.startswith("s_") else "prompts"]
        agent = table[key.partition("::")[0]]["agent_id"]
        name = agent.text("tool") or _UNNAMED_AGENT
        return Origin(name, Evidence.GIT_AI, Proof.CLAIM, model=agent.text("model") or None)

    @cached_property
    def _fields(self) -> Fields:
        return Fields(parse_json(self._metadata))


class Notes:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._tip = repo.resolve(NOTES_REF)

    def on(self, commit: str) -> Note | None:
        """Return a commit's note. Git spreads notes over more folders as they grow in number."""
        if self._tip is None:
            return None
        for path in (
            f"{commit[:2]}/{commit[2:]}",
            commit,
            f"{commit[:2]}/{commit[2:4]}/{commit[4:]}",
        ):
            with suppress(LimitError):  # old notes hold whole conversations
                if data := self._repo.objects.blob(f"{self._tip}:{path}"):
                    return Note(data)
        return None


def _files_in(attestations: str) -> Iterator[tuple[str, str]]:
    """Yield each path, without its quotes, and the indented lines below it."""
    for quoted, plain, entries in re.findall(
        r'(?m)^(?:"([^"]*)"|(\S.*))((?:\n  .*)+)', attestations
    ):
        yield quoted or plain, entries


def _ranges_in(entries: str) -> Iterator[tuple[range, str]]:
    for key, ranges in _ENTRY.findall(entries):
        for first, last in _RANGE.findall(ranges):
            yield range(int(first), int(last or first) + 1), key
