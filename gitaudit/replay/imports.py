"""Lets the old tests import source that a task moved."""

import posixpath
import re
from collections.abc import Collection, Mapping

from gitaudit.replay.inline_tests import Versions

_RELATIVE_PATH = re.compile(r"""(?<=["'])\.\./[^"'\n]*(?=["'])""")
_NAMED_IMPORTS = (
    re.compile(r"(?m)^ *from (?P<module>[\w.]+) import (?P<names>[\w ,]+)(?=\r?$)"),
    re.compile(r"(?m)^ *from (?P<module>[\w.]+) import \((?P<names>[\w\s,]+)\)"),
    re.compile(
        r"""(?m)^ *(?:import|const) \{(?P<names>[\w\s,]+)\} (?:from |= require\()"""
        r"""["'](?P<module>[^"'\n]+)["']\)?;?"""
    ),
)
_GO_MODULE = re.compile(r"(?m)^module +(\S+)")
_PYTEST_SECTION = re.compile(r"(?m)^\[(?:tool[.:])?pytest(?:\.ini_options)?\][ \t\r]*$")
_IMPORT_PATH = re.compile(r"(?m)^pythonpath *=(.*)")


def from_new_folder(file: Versions, old_folder: str, new_folder: str) -> str:
    """Return an old test whose `../` paths reach the same files from the folder it moved to."""

    def relocate(path: re.Match[str]) -> str:
        moved = posixpath.relpath(f"/{old_folder}/{path[0]}", f"/{new_folder}")
        moved = moved if moved.startswith("../") else f"./{moved}"
        # A path that the new test keeps leads to something that moved with it.
        return moved if moved in file.new and path[0] not in kept else path[0]

    kept = set(_RELATIVE_PATH.findall(file.new))
    return _RELATIVE_PATH.sub(relocate, file.old)


def from_new_modules(file: Versions, homes: Mapping[str, str]) -> str:
    """Return an old test that imports each moved definition from where the new test does.

    `homes` gives the path of the source file that each such definition moved to.
    """
    statements = {
        name: _importing(found, [name])
        for pattern in _NAMED_IMPORTS
        for found in pattern.finditer(file.new)
        for name in _names_in(found)
        if name in homes and _module_name(homes[name]) in re.split(r"[./]", found["module"])
    }

    def split(found: re.Match[str]) -> str:
        names = _names_in(found)
        if statements.keys().isdisjoint(names):
            return found[0]
        staying = [name for name in names if name not in statements]
        lines = [_importing(found, staying)] if staying else []
        lines += [statements[name] for name in names if name in statements]
        indent = found[0].removesuffix(found[0].lstrip())
        return "\n".join(indent + line for line in lines)

    text = file.old
    for pattern in _NAMED_IMPORTS:
        text = pattern.sub(split, text)
    return text


def from_renamed_go_module(test: str, go_mod: Versions) -> str:
    """Return an old Go test that imports its own module by the path that go.mod now gives."""
    old, new = _GO_MODULE.search(go_mod.old), _GO_MODULE.search(go_mod.new)
    if not old or not new:
        return test
    imported = rf'(?m)^((?:import)?[ \t]+(?:[\w.]+ )?"){re.escape(old[1])}(?=(?:/[^"\n]*)?"\r?$)'
    return re.sub(imported, lambda line: line[1] + new[1], test)


def with_new_import_path(settings: Versions, folders: Collection[str]) -> str:
    """Return pytest's old settings, with the new `pythonpath` if it adds only these folders."""
    old, new = _IMPORT_PATH.search(settings.old), _IMPORT_PATH.search(settings.new)
    section = _PYTEST_SECTION.search(settings.new)
    if not new or not section or new[1].count("[") != new[1].count("]"):
        return settings.old
    added = _folders_in(new) - _folders_in(old)
    if not added or not added.issubset(folders):
        return settings.old
    if old:
        is_one_line = _folders_in(old) and old[1].count("[") == old[1].count("]")
        return settings.old.replace(old[0], new[0]) if is_one_line else settings.old
    if old_section := _PYTEST_SECTION.search(settings.old):
        return settings.old.replace(old_section[0], f"{old_section[0]}\n{new[0]}", 1)
    return f"{settings.old}\n{section[0]}\n{new[0]}\n"


def _folders_in(setting: re.Match[str] | None) -> set[str]:
    return set(map(posixpath.normpath, re.findall(r"[\w./-]+", setting[1]))) if setting else set()


def _names_in(statement: re.Match[str]) -> list[str]:
    return [name.strip() for name in statement["names"].split(",") if name.strip()]


def _importing(statement: re.Match[str], names: list[str]) -> str:
    """Return the import statement with these names in place of its own."""
    before = statement.string[statement.start() : statement.start("names")]
    after = statement.string[statement.end("names") : statement.end()]
    return before.lstrip() + ", ".join(names) + after


def _module_name(path: str) -> str:
    module = re.sub(r"/(?:index|__init__)$", "", posixpath.splitext(path)[0])
    return posixpath.basename(module).partition(".")[0]
