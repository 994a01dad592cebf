"""The manual as data: its pages, code blocks, links, and the examples in each command's help."""

import re
import shlex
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


def gitaudit_calls(script):
    """The arguments of each call of gitaudit, those inside `sh -c '…'` included."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        commands = [[]]
        for word in lexer:
            if word in ("|", "&&", ";", ">", "<"):
                commands.append([] if word not in "<>" else [word])
            else:
                commands[-1].append(word)
        for words in commands:
            words = words[1:] if words[:1] == ["sudo"] else words
            if words and Path(words[0]).name == "gitaudit":
                yield words[1:]
            elif words[-3:-1] == ["sh", "-c"]:
                yield from gitaudit_calls(words[-1])
