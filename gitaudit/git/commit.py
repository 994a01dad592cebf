"""A commit, parsed from the raw bytes that its signature covers."""

import re
from typing import NamedTuple

_HEADER_END = re.compile(rb"\n(?! )")
_PERSON = re.compile(rb"([^<]*)<([^>]*)> *(\d{1,11}(?!\d))?")
_OBJECT_ID = re.compile(rb"[0-9a-f]{40}|[0-9a-f]{64}").fullmatch


class Person(NamedTuple):
    name: str
    email: str
    time: int


class Commit:
    """A parsed commit. Parsing never fails: `defect` says why a commit cannot be trusted."""

    __slots__ = ("_body", "_headers", "_values", "defect", "id", "parents", "tree")

    def __init__(self, id: str, raw: bytes) -> None:
        self.id = id
        self.defect: str | None = None
        head, blank_line, message = raw.partition(b"\n\n")
        self._body = blank_line + message
        self._headers = _HEADER_END.split(head)
        self._values: dict[bytes, bytes] = {}
        parents: list[str] = []
        for position, header in enumerate(self._headers):
            key, _, value = header.partition(b" ")
            if key == b"parent":
                # Git reads only the parents that directly follow the tree.
                if position == len(parents) + 1 and _OBJECT_ID(value.lower()):
                    parents.append(value.decode().lower())
                else:
                    self.defect = "a misplaced parent header"
            elif key not in self._values:
                self._values[key] = value
            elif key in (b"tree", b"author", b"committer", b"encoding"):
                self.defect = f"a second {key.decode()} header"
        if b"\0" in raw:
            self.defect = "a NUL byte"
        self.parents = tuple(parents)
        self.tree = self._values.get(b"tree", b"").decode(errors="replace")

    @property
    def message(self) -> str:
        return self._decode(self._body[2:])

    @property
    def subject(self) -> str:
        return self.message.lstrip("\n").partition("\n")[0]

    @property
    def author(self) -> Person:
        return self._person(b"author")

    @property
    def committer(self) -> Person:
        return self._person(b"committer")

    def signed_parts(self) -> tuple[bytes, list[tuple[bytes, bytes]]]:
        """Return the bytes that a signature covers, and each signature with its header's name."""
        covered, signatures = [], []
        for header in self._headers:
            if header.startswith(b"gpgsig"):
                key, _, value = header.partition(b" ")
                signatures.append((key, value.replace(b"\n ", b"\n") + b"\n"))
            else:
                covered.append(header)
        return b"\n".join(covered) + self._body, signatures

    def _person(self, key: bytes) -> Person:
        found = _PERSON.match(self._values.get(key, b""))
        if not found:
            return Person("", "", 0)
        return Person(self._decode(found[1]).strip(), self._decode(found[2]), int(found[3] or 0))

    def _decode(self, data: bytes) -> str:
        try:
            return data.decode(self._values.get(b"encoding", b"utf-8").decode(), "replace")
        except (LookupError, ValueError):  # git shows text in an unknown encoding as it is
            return data.decode(errors="replace")
