"""Fits an old Go test file to the new packages, since a test compiles only inside its own."""

import re
from collections.abc import Collection

from gitaudit.replay import imports
from gitaudit.replay.brackets import JAVASCRIPT_TEXT, blanked, end_of
from gitaudit.replay.change import Versions

_PACKAGE = re.compile(r"(?m)^package (\w+?)(_test)?\b")
_DECLARATION = re.compile(r"(?m)^(?:func|type|var|const) (?:\((?:\w+ )?\*?(\w+)\) )?(\w+)")
_METHOD_HEAD = re.compile(r"(?m)^func \((?:\w+ )?\*?(\w+)\) (\w+)\(.*? \{")
_TEST = re.compile(r"(?:Test|Example|Fuzz|Benchmark)(?!Main$)\w*")


def tests_in(source: str) -> dict[str, str]:
    """Return the text of each test function."""
    return {name: text for name, text in _declarations(source).items() if _TEST.fullmatch(name)}


def with_only(source: str, tests: Collection[str]) -> str:
    """Return a file with only these tests, less the helpers and imports of the others."""
    declarations = _declarations(source)
    others = tests_in(source).keys() - set(tests)
    text = source
    for name in _needed_by(others, declarations) - _needed_by(tests, declarations):
        text = text.replace(declarations[name], "")
    unused = _qualifiers(source) - _qualifiers(text)
    return imports.replaced(text, lambda each: None if each.name in unused else each)


def in_package_of(test: str, neighbour: str, *, is_like_it: bool = False) -> str:
    """Return a test in a neighbour's package. Unless `is_like_it`, an external one stays so."""
    if not (package := _PACKAGE.search(neighbour)):
        return test
    return _PACKAGE.sub(package[0] if is_like_it else rf"package {package[1]}\2", test, count=1)


def with_new_methods(file: Versions) -> str:
    """Return an old test whose fakes have the methods and signatures that interfaces now demand."""
    heads = {each.groups(): each[0] for each in _METHOD_HEAD.finditer(file.new)}
    source = _METHOD_HEAD.sub(lambda each: heads.get(each.groups(), each[0]), file.old)
    old = _declarations(file.old)
    methods = "\n".join(
        text
        for name, text in _declarations(file.new).items()
        if name not in old and name.partition(".")[0] in old
    )
    if not methods and source == file.old:
        return file.old
    needed = _qualifiers(source + methods) - {each.name for each in imports.imports_in(file.old)}
    more = [each for each in imports.imports_in(file.new) if each.name in needed]
    return imports.added(source, more) + (f"\n{methods}\n" if methods else "")


def _declarations(source: str) -> dict[str, str]:
    """Return the text of each top-level declaration. A method is named `Type.Method`."""
    code = blanked(source, JAVASCRIPT_TEXT)
    texts = {}
    for found in _DECLARATION.finditer(code):
        end = found.end()
        while bracket := re.compile(r"[^\n([{]*[([{]").match(code, end):
            end = end_of(code, bracket.end() - 1, ")]}")
        end = f"{source}\n".index("\n", end)
        texts[".".join(filter(None, found.groups()))] = source[found.start() : end]
    return texts


def _needed_by(names: Collection[str], declarations: dict[str, str]) -> set[str]:
    """Return these declarations, and those that they name at any depth."""
    needed = set(names)
    while True:
        words = set(re.findall(r"\w+", " ".join(declarations[name] for name in needed)))
        found = {name for name in declarations if name.partition(".")[0] in words}
        if found <= needed:
            return needed
        needed |= found


def _qualifiers(source: str) -> set[str]:
    return set(re.findall(r"(\w+)\.\w", blanked(source, JAVASCRIPT_TEXT)))
