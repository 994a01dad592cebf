"""Task ids: how they are written, compared, and made for items that have none."""

import hashlib
import re
import unicodedata
from collections import Counter

_DASHES = "\\-\u2010-\u2015"
_ID = (
    rf"(?i:task|story|iteration)[ {_DASHES}]?#?\d+(?:\.\d+)*[a-z]?"
    rf"|(?:[A-Za-z][A-Za-z\d]{{0,19}}[_{_DASHES}]){{1,3}}\d+(?:\.\d+)*[a-z]?"
    r"|(?:[A-Z]{1,5}|t|us)\d+(?:\.\d+)*[a-z]?"
    r"|#?\d+(?:\.\d+)*"
)
_LEADING = re.compile(
    rf"(?P<open>[*_`\[(]{{0,3}})(?P<id>{_ID})(?![^\W_]|-\w|\.\d)"
    rf"(?P<close>[*_`\])]{{0,3}}(?:\([^()\s]*\))?)"
    rf"(?P<stop>[:.](?!\w)|\s*[:|{_DASHES}](?!\S)|[\u2013\u2014])?[*_]{{0,2}}(?=\s|$|(?<=[\u2013\u2014]))"
)
# These need no colon or dash after them to be ids: `US-04 Add login`, `T001 Add`, `2.1 Add`.
_OBVIOUS_ID = re.compile(r"[A-Z][A-Z\d-]*-[\d.]+[a-z]?|T\d+|\d+(?:\.\d+)+|#\d+|Task-[\d.]+")
_NOT_AN_ID = re.compile(
    r"(?i)(?:utf|sha|md|iso|rfc|pep|aes|tls|ssl|http|ipv|es|ec|gpt|cve|x86|arm|html|css)[-\d.]+"
    r"|s3|p\d|v[\d.]+|\d{4}"
)
MILESTONE = re.compile(r"(?i)(?:m|ms|milestone|phase|e|epic|sprint)[-_]?\d")
CRITERION = re.compile(r"(?i)(?:ac|sc)[-_]?\d")


def leading_id(text: str) -> tuple[str | None, str]:
    """Split `US-04: Add login` into its id and the rest. The id is None if there is none."""
    found = _LEADING.match(text)
    if not found:
        return None, text
    written = re.sub(rf"[ {_DASHES}]#?", "-", found["id"])
    set_apart = found["stop"] or (found["open"] and found["close"])
    rest = text[found.end() :].strip()
    if _NOT_AN_ID.fullmatch(written) or not (
        set_apart or not rest or _OBVIOUS_ID.fullmatch(written)
    ):
        return None, text
    if found["open"].startswith("**") and "**" not in found[0][2:]:
        rest = rest.replace("**", "", 1)
    return written.removeprefix("#"), rest


def names_task(inner_id: str | None, outer_id: str) -> bool:
    """Return whether an id below another is a task's, and not a criterion's such as `AC-1`."""
    return bool(inner_id and (CRITERION.match(outer_id) or not CRITERION.match(inner_id)))


def ids_in(text: str) -> list[str]:
    """Return the ids in a list such as `US-01 (login), US-02 and US-03`, or `Tasks 1 and 2`."""
    pieces = re.split(r"[,;&+]|\b(?:and|[Tt]asks|[Ss]tories)\b", re.sub(r"\([^()]*\)", "", text))
    ids = []
    for piece in pieces:
        found, rest = leading_id(piece.strip(" \t\"'[]-").removesuffix(".")[:1000])
        while found:
            ids.append(found)
            if not rest[:1].isupper():
                break
            found, rest = leading_id(rest)
    return ids


def normalise_id(task_id: str) -> str:
    """Return one spelling for `US-04`, `us4` and `US_004`, but another for `US-040`."""
    parts = re.findall(r"\d+|[^\W\d_]+", task_id.casefold())
    return "-".join(part.lstrip("0") or "0" for part in parts)


class IdGenerator:
    """Makes ids from an item's own words, so that ticking or inserting another changes none."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def make(self, *texts: str) -> str:
        words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", " ".join(texts)).casefold())
        task_id = "T-" + hashlib.sha256(" ".join(words).encode()).hexdigest()[:6]
        self._seen[task_id] += 1
        return task_id if self._seen[task_id] == 1 else f"{task_id}-{self._seen[task_id]}"
