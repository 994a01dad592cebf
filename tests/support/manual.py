"""The manual as data: its pages, code blocks, links, and the examples in each command's help."""

import re
import textwrap
from pathlib import Path

from docs.command_reference import every_command

PROJECT = Path(__file__).parents[2]
PAGES = {
    page.relative_to(PROJECT).as_posix(): page.read_text()
    for page in sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])
}
COMMANDS = [context for _, group in every_command() for context in group]
_BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")


def blocks(page, language):
    return [textwrap.dedent(body) for kind, body in _BLOCK.findall(PAGES[page]) if kind == language]


def prose(page):
    return _BLOCK.sub("", PAGES[page])


def links(page):
    return re.findall(r"""(?:\]\(|src=")([^)"\s]+)""", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def help_examples(context):
    found = re.search(r"(?m)^  Example:\n((?:    .+\n?)+)", context.get_help())
    return textwrap.dedent(found[1]).splitlines() if found else []


def shell_examples(page):
    """A block that only lists calls of gitaudit gives each call; any other is one script."""
    for block in blocks(page, "sh"):
        lines = [re.sub(r" +# .*", "", line) for line in block.splitlines()]
        is_list = all(line.startswith("gitaudit ") for line in lines)
        yield from lines if is_list else ["\n".join(lines)]
    for block in blocks(page, "console"):
        yield from re.findall(r"(?m)^\$ (.+)", block)
