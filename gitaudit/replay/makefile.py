"""Separates the rules and variables of a Makefile or justfile that test from those that build."""

import re
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from gitaudit.replay.commands import (
    has_build_name,
    has_lint_name,
    has_test_name,
    runs_tests,
    without_linters,
)

_LINE = re.compile(r"(?:define\s.*?\nendef[^\n]*|(?:\\\n|[^\n])*)\n", re.DOTALL)
_VARIABLE = re.compile(r" *(?:(?:export|override) +)*(?:define +([\w.-]+)|([\w.-]+)\s*[:?+!]*=)")
_RULE = re.compile(r"([^\s:#][^:#]*)::?([^;#\n]*)")
_CONDITIONAL = re.compile(r" *(?:ifn?eq|ifn?def|else|endif)\b")
_COMPILES = re.compile(r"\$[@<^]|\$[({](?:CC|CXX)|\s-o\s")
_CHANGES_EVERY_RECIPE = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".DEFAULT_GOAL", "PATH")


class _Block(NamedTuple):
    kind: Literal["rule", "variable", "directive", "comment"]
    name: str
    text: str


def is_makefile(path: str) -> bool:
    return bool(re.search(r"(?:^|/)(?:(?:gnu)?makefile|\.?justfile)$|\.mk$", path.lower()))


def recipes_that_test(text: str, targets: Collection[str]) -> list[str]:
    """Return the commands that the test rules run, and the values of their variables."""
    blocks = _parse(text)
    tests = _test_names(blocks, targets)
    return [
        re.sub(r"^[^\n;=]*[;=]?", "", block.text, count=1)
        for block in blocks
        if block.name in tests and block.kind in ("rule", "variable")
    ]


def included_by(text: str) -> list[str]:
    """Return the files that a Makefile includes, unless a variable or a pattern names them."""
    lines = re.findall(r"(?m)^ *(?:-|s)?include +([^#\n]*)", text)
    return [name for line in lines for name in line.split() if re.fullmatch(r"[\w./-]+", name)]


def has_target(text: str, target: str) -> bool:
    return any(block.kind == "rule" and target in block.name.split() for block in _parse(text))


def with_old_tests(
    old: str,
    new: str,
    targets: Collection[str],
    follows_source: Callable[[str, str], bool],
    read_with: str = "",
) -> str:
    """Return `new` if its test parts are those of `old`, or else `old` with the new build parts.

    `targets` are those that the checks name. A part stays new if `follows_source(old, new)`.
    `read_with` is the old text of all the files that make reads together with this one.
    """
    before, after = _parse(old), _parse(new)
    whole = _parse(read_with) if read_with else before
    tests = _test_names(whole, targets)
    used = {name for block in whole if block.name in tests for name in _variables_in(block)}
    old_texts, new_texts = _texts_by_name(before), _texts_by_name(after)
    tests |= {block.name for block in after if _acts_on_all(block) or block.name in used}
    tests = {
        name
        for name in tests
        if not follows_source("".join(old_texts.get(name, ())), "".join(new_texts.get(name, ())))
    }
    is_same = all(old_texts.get(name) == new_texts.get(name) for name in tests)
    is_same = is_same and ("" not in targets or _first_rule(before) == _first_rule(after))
    if is_same and _phony(before) & tests <= _phony(after):
        return new
    added = [block for block in after if block.name not in {*tests, *old_texts}]
    pieces = [block.text for block in added if block.kind == "variable"]
    for block in before:
        if block.name in tests or block.kind == "comment" or block.name == ".PHONY":
            pieces.append(block.text)
        elif remaining := new_texts.get(block.name):
            old_texts[block.name].pop()
            count = 1 if old_texts[block.name] else len(remaining)
            pieces += remaining[:count]
            del remaining[:count]
    return "".join(pieces + [block.text for block in added if block.kind == "rule"])


def without_lint_recipes(text: str) -> str:
    """Return the Makefile with recipes that run no linter, formatter or type checker."""
    pieces = []
    for block in _parse(text):
        first, *rest = _LINE.findall(block.text)
        if block.kind != "rule":
            pieces.append(block.text)
        elif has_lint_name(block.name) and "." not in block.name and not runs_tests(block.text):
            pieces.append("" if first[0].isspace() else f"{block.name}:\n")
        else:
            pieces += [first, *map(without_linters, rest)]
    return "".join(pieces)


def _parse(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    rule = None
    for line in _LINE.findall(text.replace("\r\n", "\n").removesuffix("\n") + "\n"):
        if not line.strip() or line.startswith("#"):
            blocks.append(_Block("comment", "#", line))
        elif _CONDITIONAL.match(line):
            blocks.append(_Block("directive", "", line))
        elif rule and line[0] in " \t":
            while blocks[-1].kind == "comment":
                blocks.pop()
            earlier = blocks.pop().text if blocks[-1].kind == "rule" else ""
            blocks.append(_Block("rule", rule, earlier + line))
        elif variable := _VARIABLE.match(line):
            rule = None
            blocks.append(_Block("variable", f"${variable[1] or variable[2]}", line))
        elif head := _RULE.match(line):
            rule = head[1].strip()
            blocks.append(_Block("rule", rule, line))
        else:
            blocks.append(_Block("directive", "", line))
    return blocks


def _test_names(blocks: list[_Block], targets: Collection[str]) -> set[str]:
    """Return the names of the blocks that decide whether the tests pass. Target "" is the first."""
    rules = [block for block in blocks if block.kind == "rule" and block.name != ".PHONY"]
    wanted = {target or _first_rule(blocks) for target in targets}
    names = {block.name for block in blocks if _acts_on_all(block)}
    names |= {each.name for each in blocks if each.kind == "variable" and has_test_name(each.name)}
    while True:
        found = set(names)
        for rule in rules:
            needs = _prerequisites(rule)
            builds = has_build_name(rule.name) or _COMPILES.search(rule.text) or "." in rule.name
            is_wanted = not wanted.isdisjoint(rule.name.split())
            tests = has_test_name(rule.name) or runs_tests(rule.text) or names & needs
            if not has_lint_name(rule.name) and (tests or (is_wanted and not builds)):
                found.add(rule.name)
                wanted |= needs
        for block in blocks:
            if block.name in found:
                found |= _variables_in(block)
        if found == names:
            return names
        names = found


def _acts_on_all(block: _Block) -> bool:
    if block.kind == "variable":
        return block.text.startswith("export") or block.name[1:] in _CHANGES_EVERY_RECIPE
    return block.kind == "directive" or block.name in (".IGNORE", ".ONESHELL", ".DEFAULT", "%")


def _variables_in(block: _Block) -> set[str]:
    return {f"${name}" for name in re.findall(r"(?:\$[({](?:call )?|\{\{ *)([\w.-]+)", block.text)}


def _prerequisites(rule: _Block) -> set[str]:
    head = _RULE.match(rule.text.replace("\\\n", " "))
    called = re.findall(r"(?:\$[({]MAKE[)}]|\bmake|\bjust) ([^\n;&|]*)", rule.text)
    return set(" ".join([head[2] if head else "", *called]).split())


def _first_rule(blocks: list[_Block]) -> str:
    return next((each.name for each in blocks if each.kind == "rule" and each.name[0] != "."), "")


def _phony(blocks: list[_Block]) -> set[str]:
    return {name for block in blocks if block.name == ".PHONY" for name in _prerequisites(block)}


def _texts_by_name(blocks: list[_Block]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for block in blocks:
        texts.setdefault(block.name, []).append(block.text)
    return texts
