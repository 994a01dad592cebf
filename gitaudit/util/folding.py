"""Folds a long line of a commit message, as git allows for trailers, and unfolds it exactly."""

import re

# Deeper than `git merge --squash` indents a trailer, so no folded text can pass for one.
INDENT = " " * 6
# Release tools take a line that starts with BREAKING CHANGE for a major version.
_LONE_SPACE = r"(?i)(?<=[^ \\]) (?! |BREAKING)"


def fold(line: str, width: int) -> str:
    """Return `line` as indented lines of at most `width`.

    A break takes the place of one space. Anywhere else, a backslash marks it.
    """
    lines = []
    indent = ""
    while (room := fitting(line, width - len(indent))) < len(line):
        spaces = [found.start() for found in re.finditer(_LONE_SPACE, line[: room + 10])]
        spaces = [at for at in spaces if room // 2 <= at <= room and at < len(line) - 1]
        after_commas = [at for at in spaces if line[at - 1] == ","]
        if spaces:
            at = (after_commas or spaces)[-1]
            lines.append(indent + line[:at])
            line = line[at + 1 :]
        else:
            lines.append(f"{indent}{line[: room - 1]}\\")
            line = line[room - 1 :]
        indent = INDENT
    return "\n".join([*lines, indent + line])


def unfold(text: str, margin: str = "") -> str:
    """Undo `fold`. `margin` is what has since been put before every line."""
    if "\n" not in text:
        return text
    indent = f"\n{margin}{INDENT}"
    pattern = rf"\\\r?{indent}|(\r?{indent})"
    return re.sub(pattern, lambda found: " " if found[1] else "", text)


def fitting(text: str, width: int) -> int:
    """Return how many characters fit in `width`, as commitlint counts: an emoji takes two."""
    units = text[:width].encode("utf-16-le", "replace")[: 2 * width]
    return len(units.decode("utf-16-le", "ignore"))
