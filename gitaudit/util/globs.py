"""Path globs, matched from the repository's root."""

import re
from collections.abc import Callable, Iterable

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def fold(path: str) -> str:
    """Return the name under which a file system such as macOS's treats two paths as one."""
    if path.isascii():
        return path.lower()
    import unicodedata

    return unicodedata.normalize("NFC", path).casefold()


def literal_prefix(glob: str) -> str:
    """Return the leading folders of a glob that have no wildcard, or all of a plain path."""
    return re.sub(r"/?[^/]*[*?].*", "", glob, flags=re.DOTALL)


def with_parents(path: str) -> list[str]:
    """Return a path and its parents: `a`, `a/b` and `a/b/c` for `a/b/c`."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Return a function that tells whether a path matches any glob, in any letter case.

    A folder covers all below it. Brackets are literal, since web frameworks put them in file names.
    """
    patterns = [
        "".join(
            _WILDCARDS.get(part) or re.escape(part)
            for part in re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"(\*\*/)+", "**/", fold(glob)))
        )
        for glob in globs
    ]
    if not patterns:
        return lambda _: False
    match = re.compile(f"(?:{'|'.join(patterns)})(?:/|\\Z)", re.DOTALL).match
    return lambda path: match(fold(path)) is not None
