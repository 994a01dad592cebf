"""Says which lines of a log are at fault. Nothing here decides a verdict."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Sequence

from gitaudit.config.config_toml import LogConfig
from gitaudit.log.growth import in_order
from gitaudit.log.layout import header_length, normalise
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import counted, one_line

_UTF_16 = (BOM_UTF16_LE, BOM_UTF16_BE)
_SHOWN = 3
_WIDTH = 100
_MARKS = {" ": "·", "\t": "→", "\r": "␍"}
Numbered = list[tuple[int, bytes]]


def explain(old: bytes, new: bytes, config: LogConfig) -> tuple[str, list[str]]:
    """Return what happened to the old text, and the first lines that show it."""
    if new.startswith(_UTF_16) and not old.startswith(_UTF_16):
        return "was saved as UTF-16, which changes every line: save it as UTF-8", []
    before, after = _numbered(old, config), _numbered(new, config)
    same = 0
    for (_, old_line), (_, new_line) in zip(before, after, strict=False):
        if old_line != new_line:
            break
        same += 1
    before, after = before[same:], after[same:]
    lost, gained = _only_in(before, after), _only_in(after, before)
    if lost:
        what = f"{counted(len(lost), 'old line')} changed or removed"
        if _words(lost) == _words(gained):
            what += ", in whitespace only (· is a space, → a tab)"
        return what, _compared(_first(lost), _first(gained[: len(lost)]))
    if gained and in_order((line for _, line in before), (line for _, line in after)):
        return "text was inserted where the log may not grow", _shown("+", gained)
    return "old lines were reordered", _shown("-", before[:1]) + _shown("+", after[:1])


def locate(block: bytes, result: bytes, parents: Sequence[bytes]) -> list[str]:
    """Return a block's first lines, marked `+` if the merge holds it or `-` if a parent does."""
    for sign, text in [("+", result), *(("-", parent) for parent in parents)]:
        above, found, _ = normalise(text).partition(block + b"\n")
        if found:
            return _shown(sign, list(enumerate(block.split(b"\n"), above.count(b"\n") + 1)))
    return []


def excerpt(text: bytes) -> str:
    """Return the start of some text from a log, safe to print."""
    return one_line(mask_secrets(text[:2000].decode(errors="replace")), _WIDTH)


def _numbered(data: bytes, config: LogConfig) -> Numbered:
    text = normalise(data)
    header = header_length(text, config) or 0
    return list(enumerate(text[header:].split(b"\n")[:-1], text.count(b"\n", 0, header) + 1))


def _only_in(lines: Numbered, others: Numbered) -> Numbered:
    available = Counter(line for _, line in others)
    unmatched = []
    for number, line in lines:
        available[line] -= 1
        if available[line] < 0:
            unmatched.append((number, line))
    return unmatched


def _shown(sign: str, lines: Numbered) -> list[str]:
    return [f"{sign}{number}: {_visible(line, [])}" for number, line in _first(lines)]


def _first(lines: Numbered) -> Numbered:
    non_blank = [(number, line) for number, line in lines if line.strip()]
    return (non_blank or lines)[:_SHOWN]


def _words(lines: Numbered) -> str:
    return "".join(word for _, line in lines for word in line.decode(errors="replace").split())


def _compared(lost: Numbered, gained: Numbered) -> list[str]:
    return [
        f"{sign}{number}: {_visible(line, others)}"
        for sign, lines, others in (("-", lost, gained), ("+", gained, lost))
        for number, line in lines
    ]


def _visible(line: bytes, others: Numbered) -> str:
    """Return a line's excerpt. If one of `others` has the same, show where the two differ."""
    shown = excerpt(line)
    twin = next((other for _, other in others if excerpt(other) == shown), None)
    if shown and twin is None:
        return shown
    text, other_text = (mask_secrets(each.decode(errors="replace")) for each in (line, twin or b""))
    pairs = enumerate(zip(text, other_text, strict=False))
    same = next((at for at, (a, b) in pairs if a != b), min(len(text), len(other_text)))
    start = same - _WIDTH // 2 if same >= _WIDTH - 1 else 0
    marked = re.sub(r"\s", _mark, text[start : start + 2 * _WIDTH])
    return one_line(f"…{marked}" if start else marked, _WIDTH)


def _mark(space: re.Match[str]) -> str:
    return _MARKS.get(space[0], f"<U+{ord(space[0]):04X}>")
