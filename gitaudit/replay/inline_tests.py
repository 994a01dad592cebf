"""Tests that share a file with the code: puts back Rust's, and unittest's `load_tests`."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gitaudit.replay.brackets import RUST_TEXT, blanked, end_of
from gitaudit.replay.change import Versions

_FOR_TESTS = re.compile(r"#\[\s*(?:cfg\(\s*(?:all\(\s*)?test\b|(?:\w+::)*(?:rs)?test\b)")
_ITEM_NAME = re.compile(r"\b(?:mod|fn) \w+")
_TEST_FUNCTION = re.compile(r"#\[\s*(?:\w+::)*(?:rs)?test\b[^{;]*?\bfn (\w+)")
_ATTRIBUTES_BEFORE = re.compile(r"(?:#\[[^][]*\]\s*)*\Z")
_LONGEST_ATTRIBUTES = 500
_LOADER = re.compile(r"^def load_tests\(.*(?:\n+[ \t)].*)*", re.MULTILINE)


class RustTests(NamedTuple):
    texts: dict[str, str]
    """The new text of each file, with the old tests."""
    changed: bool
    """Whether any old test had to be put back."""
    inseparable: list[str]
    """The files whose old tests have no place in the new code."""


def with_old_loader(file: Versions) -> str:
    """Return a module's new text with its old `load_tests`, which chooses unittest's tests."""
    old = _LOADER.findall(file.old)
    if old == _LOADER.findall(file.new):
        return file.new
    return "\n".join([_LOADER.sub("", file.new), *old, ""])


def with_old_rust_tests(
    files: Mapping[str, Versions], follow: Callable[[Versions], str]
) -> RustTests:
    """Give each changed Rust source file its old `#[cfg(test)]` and `#[test]` items.

    `follow` returns an old test as it would name the source now.
    """
    texts = {path: file.new for path, file in files.items()}
    homes = {path: _test_functions(file.new) for path, file in files.items()}
    followed: set[str] = set()
    inseparable = []
    changed = False
    for path, file in files.items():
        tests = _test_functions(file.old)
        gone = tests.keys() - homes[path].keys()
        others = [
            other
            for other in files
            if gone & (homes[other].keys() - _test_functions(files[other].old).keys())
        ]
        # Tests that moved with their code, or stand in an inner module, go back one by one.
        if others or (tests and not file.new) or _has_inner_tests(file.old):
            followed |= {path, *others}
            for name, span in tests.items():
                home = next((each for each in (path, *others) if name in homes[each]), None)
                if home is None:
                    test = follow(Versions(file.old[span], ""))
                    if home := _home_of(test, {each: texts[each] for each in (path, *others)}):
                        end = list(_test_functions(texts[home]).values())[-1].stop
                        texts[home] = f"{texts[home][:end]}\n{test}{texts[home][end:]}"
                        changed = True
                    else:
                        inseparable.append(path)
                    continue
                now = _test_functions(texts[home])[name]
                test = follow(Versions(file.old[span], texts[home][now]))
                changed |= _squeezed(texts[home][now]) != _squeezed(test)
                texts[home] = texts[home][: now.start] + test + texts[home][now.stop :]
    for path, file in files.items():
        if path not in followed and file.new:
            new = [file.new[span] for span in _test_items(file.new)]
            old = [follow(Versions(file.old[span], "".join(new))) for span in _test_items(file.old)]
            if old != new:
                texts[path] = _with_items(file.new, old)
                changed |= bool(old)
    return RustTests(texts, changed, list(dict.fromkeys(inseparable)))


def _home_of(test: str, files: Mapping[str, str]) -> str | None:
    """Return the file whose functions a test calls, if there is just one and it has tests."""
    calls = set(re.findall(r"(\w+)\(", test))
    homes = [path for path, text in files.items() if calls & set(re.findall(r"\bfn (\w+)", text))]
    return homes[0] if len(homes) == 1 and _test_functions(files[homes[0]]) else None


def _with_items(source: str, items: list[str]) -> str:
    """Return the source with these test items in place of its own."""
    names = {_name_of(item) for item in items if _TEST_FUNCTION.search(item)}
    for span in reversed(_items(source)):
        if _is_for_tests(source[span]) or _name_of(source[span]) in names:
            source = source[: span.start] + source[span.stop :]
    return "\n".join([source, *items, ""])


def _items(source: str) -> list[slice]:
    """Return the top-level items of Rust source, each with its attributes and comments."""
    code = blanked(source, RUST_TEXT)
    spans: list[slice] = []
    start = 0
    while code[start:].strip():
        if inner_attribute := re.compile(r"\s*#!\[").match(code, start):
            start = end_of(code, inner_attribute.end() - 1, "]")
            continue
        end = max(end_of(code, start, "};"), start + 1)
        end += code.startswith(";", end)
        inner_docs = list(re.finditer(r"(?m)^//!.*\n", source[start:end])) if not spans else []
        spans.append(slice(start + inner_docs[-1].end() if inner_docs else start, end))
        start = end
    return spans


def _test_items(source: str) -> list[slice]:
    if not _FOR_TESTS.search(source):
        return []
    return [span for span in _items(source) if _is_for_tests(source[span])]


def _is_for_tests(item: str) -> bool:
    return bool(_FOR_TESTS.search(blanked(item, RUST_TEXT).partition("{")[0]))


def _has_inner_tests(source: str) -> bool:
    others = [source[span] for span in _items(source) if not _is_for_tests(source[span])]
    return any(_TEST_FUNCTION.search(blanked(item, RUST_TEXT)) for item in others)


def _name_of(item: str) -> str | None:
    found = _ITEM_NAME.search(blanked(item, RUST_TEXT).partition("{")[0])
    return found[0] if found else None


def _test_functions(source: str) -> dict[str, slice]:
    """Return where each test function stands, with its attributes."""
    code = blanked(source, RUST_TEXT)
    spans = {}
    for found in _TEST_FUNCTION.finditer(code):
        earliest = max(found.start() - _LONGEST_ATTRIBUTES, 0)
        attributes = _ATTRIBUTES_BEFORE.search(code, earliest, found.start())
        assert attributes
        spans[found[1]] = slice(attributes.start(), end_of(code, found.start(), "}"))
    return spans


def _squeezed(text: str) -> str:
    return "".join(text.split())
