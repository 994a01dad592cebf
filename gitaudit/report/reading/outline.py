"""Lists the tests in a file's text, and says whether each would run.

Nesting is taken from indentation, so no parser is needed for each language, and a file with a
syntax error can still be read.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from gitaudit.report.reading.languages import Language, line_pattern

_STRING = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`[^`]*`"""
_CONDITION = (
    r"(?i:if|unless)\b|[a-z](?:If|Unless|On|For|In|Or)|\?|cfg_attr|assume|importorskip"
    r"|^test\.(?:skip|fixme)\((?![)']|true)"
)
_ALWAYS = r"(?i:if)\((?:[Tt]rue|1)\b|(?:runIf|Unless|assumeTrue)\([Ff]alse\b"
_SETUP = r"(?i)before|set_?up"


class Skip(IntEnum):
    NEVER = 0
    SOMETIMES = 1
    ALWAYS = 2


class Test(NamedTuple):
    path: str
    groups: tuple[str, ...]
    name: str
    skip: Skip
    body: str

    @property
    def label(self) -> str:
        """Its name, or its parent's if the name is a variable such as `tc.name`."""
        is_variable = self.groups and re.fullmatch(r"\w+(?:\.\w+)+|name", self.name)
        return self.groups[-1] if is_variable else self.name


class Outline(NamedTuple):
    tests: list[Test]
    focused: list[Test]
    """The tests that shut out all others."""
    code: str
    """The text without its comments."""


class _Block:
    def __init__(self, kind: str, name: str, indent: int, start: int) -> None:
        self.kind = kind
        self.name = name
        self.indent = indent
        self.start = start
        self.end: int | None = None
        self.skip = Skip.NEVER
        self.focused = False
        self.children: list[_Block] = []


def landmarks(text: str, language: Language) -> list[str]:
    """Return the lines that declare or skip a test: a summary that clears most changes quickly."""
    return [found[0] for found in line_pattern(language, functions=False).finditer(f"\n{text}")]


def may_lose_tests(old: list[str], new: list[str], language: Language) -> bool:
    """Return whether any old landmark is missing, or a new one does more than declare a test."""
    if not old:  # a skip that arrives with a new test is no loss
        return any(re.search(language.focus_in_declaration, _declaration(line)) for line in new)
    kept = 0
    for line in new:
        if kept < len(old) and line == old[kept]:
            kept += 1
        elif not _only_declares(line, language):
            return True
    return kept < len(old)


def _only_declares(line: str, language: Language) -> bool:
    found = line_pattern(language, functions=False).match(line)
    if not found or found.lastgroup not in ("test", "group", "test_attribute"):
        return False
    switches = (language.skip_in_declaration, language.focus_in_declaration)
    return not any(re.search(switch, _declaration(line)) for switch in switches)


def read_outline(path: str, text: str, language: Language) -> Outline:
    code = re.sub(language.not_code, "", f"\n{text}")
    code = re.sub(r"\n[ \t]*(?://(?!go:build)|#(?!\[)).*", "", code)
    file = _blocks(code, language)
    skipping = [each for each in _descendants(file) if each.kind == "function" and each.skip]
    outline = Outline([], [], code)

    def add_tests(block: _Block, names: tuple[str, ...], inherited: Skip, focused: bool) -> None:
        setups = (each.skip for each in block.children if _is_setup(each))
        skip = max(inherited, block.skip, *setups)
        if block.kind == "test":
            body = code[block.start : block.end]
            helpers = (each.skip for each in skipping if re.search(rf"\b{each.name}\b", body))
            test = Test(path, names[:-1], block.name, max([skip, *helpers]), body)
            outline.tests.append(test)
            if focused:
                outline.focused.append(test)
        for child in block.children:
            add_tests(child, (*names, child.name), skip, focused or child.focused)

    add_tests(file, (), Skip.NEVER, focused=False)
    return outline


def _blocks(code: str, language: Language) -> _Block:
    """Return the file as a tree of groups, tests and other functions."""
    stack = [_Block("group", "", -1, 0)]
    skip_next = Skip.NEVER
    test_next = False
    for found in line_pattern(language).finditer(code):
        kind = found.lastgroup or ""
        line = found[kind]
        indent = found.start(kind) - found.start() - 1
        while stack[-1].indent >= indent:
            stack.pop().end = found.start()
        parent = stack[-1]
        test_next |= bool(re.match(language.test_attribute, line))
        if kind == "skip_attribute":
            skip_next = max(skip_next, _skip_of(line))
        elif kind == "skip_statement":
            nested = indent > _body_indent(code, parent)
            parent.skip = max(parent.skip, Skip.SOMETIMES if nested else _skip_of(line))
        elif kind != "test_attribute":
            name = next(filter(None, re.split(getattr(language, kind), line, maxsplit=1)[1:]), "")
            block = _Block(kind, name, indent, found.start())
            block.skip = skip_next
            if kind == "function" and test_next:
                block.kind = "test"
            declaration = _declaration(line)
            if re.search(language.skip_in_declaration, declaration):
                block.skip = _skip_of(declaration)
            block.focused = bool(re.search(language.focus_in_declaration, declaration))
            parent.children.append(block)
            stack.append(block)
            skip_next = Skip.NEVER
            test_next = False
    return stack[0]


def _declaration(line: str) -> str:
    return re.sub(_STRING, "''", line.lstrip())


def _skip_of(line: str) -> Skip:
    code = re.sub(_STRING, "''", line)
    is_conditional = re.search(_CONDITION, code) and not re.search(_ALWAYS, code)
    return Skip.SOMETIMES if is_conditional else Skip.ALWAYS


def _body_indent(code: str, block: _Block) -> int:
    """Return the indentation of the first line inside a block."""
    inside = re.compile(rf"\n([ \t]{{{block.indent + 1},}})\S").search(code, block.start)
    return len(inside[1]) if inside else 0


def _is_setup(block: _Block) -> bool:
    return block.kind == "function" and bool(re.match(_SETUP, block.name))


def _descendants(block: _Block) -> Iterator[_Block]:
    for child in block.children:
        yield child
        yield from _descendants(child)
