"""Path globs, matched from the repository's root."""

import re
from collections.abc import Callable, Iterable
from functools import cache

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def fold(path: str) -> str:
    """Return the name under which a file system such as macOS's treats two paths as one."""
    if path.isascii():
        return path.lower()
    import unicodedata

    return unicodedata.normalize("NFC", path).casefold()


def literal_prefix(glob: str) -> str:
    """Return the leading folders of a glob that have no wildcard, or all of a plain path."""
    before, wildcard, _ = glob.replace("?", "*").partition("*")
    return before.rpartition("/")[0] if wildcard else glob


def with_parents(path: str) -> list[str]:
    """Return a path and its parents: `a`, `a/b` and `a/b/c` for `a/b/c`."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Return a function that tells whether a path matches any glob, in any letter case.

    A folder covers all below it. Brackets are literal, since web frameworks put them in file names.
    """
    folded = list(map(fold, globs))
    # Compiling is what costs a hook time. So a plain path, or one in any folder, needs no pattern,
    # and the rest are compiled only for a path that holds the longest plain part of one.
    at_root = tuple(f"/{glob}/" for glob in folded if _is_plain(glob))
    tails = (glob.removeprefix("**/") for glob in folded if glob.startswith("**/"))
    anywhere = [f"/{tail}/" for tail in tails if _is_plain(tail)]
    wild = [glob for glob in folded if not _is_plain(glob.removeprefix("**/"))]
    clues = [max(glob.replace("?", "*").split("*"), key=len).strip("/") for glob in wild]

    @cache
    def pattern() -> re.Pattern[str]:
        return re.compile(f"(?:{'|'.join(map(_pattern, wild))})(?:/|\\Z)", re.DOTALL)

    def matches(path: str) -> bool:
        name = fold(path)
        enclosed = f"/{name}/"
        if enclosed.startswith(at_root) or any(map(enclosed.__contains__, anywhere)):
            return True
        return any(map(enclosed.__contains__, clues)) and bool(pattern().match(name))

    return matches


def _is_plain(glob: str) -> bool:
    return "*" not in glob and "?" not in glob


def _pattern(glob: str) -> str:
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"(\*\*/)+", "**/", glob))
    return "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)
