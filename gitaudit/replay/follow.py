"""Lets an old test or harness file reach source that a task moved or renamed.

An address is a name, dotted or a path: `price`, `shop.tax.RATE`, `../lib/db`, `years::leap`. An old
one that names something which moved gives way to the one by which the new tests reach that thing.
Imports, calls and fakes follow too. Nothing else is taken from the new tests.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gitaudit.replay import fakes, imports
from gitaudit.replay.brackets import QUOTED
from gitaudit.replay.calls import with_new_calls
from gitaudit.replay.change import Versions
from gitaudit.replay.definitions import definitions
from gitaudit.replay.imports import Import
from gitaudit.replay.moves import Moves, parts

_ADDRESS = re.compile(r"(?:[@~]/|(?:\.\.?/)*)\w[\w-]*(?:(?:[./]|::)\w[\w-]*)*")
_WORD = re.compile(r"\w+")
_MEMBER = re.compile(r"(?:\.|::)(\w+)")
_RELATIVE_PATH = re.compile(r"""(?<=["'])\.\.?/[^"'\n]*(?=["'])""")
# What comes before a string that is a result, or the title by which a snapshot is found.
_BEFORE_FIXED_TEXT = re.compile(
    r"(?:[=!]=|\.to[A-Z]\w*\(|\b(?:want|expected)\w* *[:=]+|\bmatch="
    r"|(?:Equal|_eq!)\([^([]*(?:[([].*[)\]][^([]*)?,|\b(?:describe|it|test)\()\s*$"
)


def followed(moves: Moves, file: Versions, others: Iterable[str] = ()) -> str:
    """Return the old text of a file, as it would name the source now.

    `others` are the new texts of the task's other tests, to which parts of it may have gone.
    """
    texts = [file.new]
    text = file.old
    if moves.gone or moves.homes or moves.renamed or moves.reshaped or moves.dropped_imports:
        texts += others
        text = _with_new_addresses(moves, file, texts)
        text = with_new_calls(text, texts, moves.reshaped, moves.places | moves.new_names)
    text = fakes.with_new_methods(Versions(text, file.new), moves.new_names)
    return _with_new_imports(moves, file.old, text, texts)


def rebased(text: str, folder: str, new_folder: str) -> str:
    """Return a text whose quoted relative paths reach the same files from another folder."""

    def rebase(path: re.Match[str]) -> str:
        moved = posixpath.relpath(f"/{folder}/{path[0]}", f"/{new_folder}")
        return moved if moved.startswith("..") else f"./{moved}"

    return text if folder == new_folder else _RELATIVE_PATH.sub(rebase, text)


def from_new_folder(file: Versions, folder: str, new_folder: str) -> str:
    """Return an old test as it would stand in the folder to which it moved with its code."""

    def relocate(path: re.Match[str]) -> str:
        moved = rebased(f'"{path[0]}"', folder, new_folder).strip('"')
        # Any other path leads to something that moved too.
        return moved if moved in paths and path[0] not in paths else path[0]

    paths = set(_RELATIVE_PATH.findall(file.new))
    return _RELATIVE_PATH.sub(relocate, file.old)


def _with_new_addresses(moves: Moves, file: Versions, texts: Sequence[str]) -> str:
    known = dict.fromkeys(
        (found[0], quoted) for text in texts for found, quoted in _addresses(text)
    )
    kept = {(found[0], quoted) for found, quoted in _addresses(file.new)} if file.new else known
    by_end: dict[bool, dict[str, list[str]]] = {True: {}, False: {}}
    for address, quoted in known:
        by_end[quoted].setdefault(_last(address), []).append(address)
    fresh = set(_WORD.findall(" ".join(texts))) - set(_WORD.findall(file.old))
    renames = {old: new for old, new in moves.renamed.items() if new in fresh}
    modules = {each.name for text in (file.old, *texts) for each in imports.imports_in(text)}
    name_lists = imports.name_lists(file.old)
    own = definitions(file.old).keys() - modules
    text = file.old
    for found, quoted in reversed(list(_addresses(file.old))):
        if (found[0], quoted) in kept:
            continue
        renamed = _WORD.sub(lambda word: renames.get(word[0], word[0]), found[0])
        is_listed = any(found.start() in each for each in name_lists)
        is_own = not quoted and found[0] in own
        new = None if is_listed or is_own else _successor(moves, found[0], by_end[quoted], modules)
        if new or not quoted:
            text = text[: found.start()] + (new or renamed) + text[found.end() :]
    return text


def _successor(
    moves: Moves, address: str, by_end: Mapping[str, list[str]], modules: set[str]
) -> str | None:
    """Return the new tests' address for what an old one named, if that moved."""
    old = set(parts(address))
    patched = moves.dropped_imports if _joiner(address) == "." else set()
    moved = (moves.gone, moves.homes, moves.renamed, patched)
    if not any(part in names for part in old for names in moved):
        return None
    end = _last(address)
    ends = dict.fromkeys([end, moves.renamed.get(end, end), *sorted(moves.gone.get(end, ()))])
    renamed = {name for part in old & moves.renamed.keys() for name in (part, moves.renamed[part])}
    differences = {
        new: old.symmetric_difference(parts(new))
        for each in ends
        for new in by_end.get(each, ())
        if new not in (address, f"{address}/index")
    }
    may_differ = moves.places | patched | modules | renamed
    fitting = [new for new, names in differences.items() if names <= may_differ]
    # One of the same form comes first: a module's path, and not the variable that holds it.
    return min(
        fitting,
        key=lambda new: (_joiner(new) != _joiner(address), len(differences[new])),
        default=None,
    )


def _with_new_imports(moves: Moves, old: str, text: str, texts: Sequence[str]) -> str:
    """Return `text`, which was `old`, importing what moved as the new tests do."""
    offered = [each for new in texts for each in imports.imports_in(new)]
    by_name = {each.name: each for each in reversed(offered) if each.name != "*"}
    before, now = imports.words_used(old), imports.words_used(text)
    members = set(_MEMBER.findall(text)) - set(_MEMBER.findall(old))
    stale = {
        each.name
        for each in imports.imports_in(old)
        if not moves.gone.keys().isdisjoint(parts(each.origin))
    }
    stale |= moves.homes.keys() | (now - before)

    def replacement(each: Import) -> Import | None:
        became_a_method = each.name in moves.reshaped.keys() & members - by_name.keys()
        if each.name in before - now or became_a_method:
            return None
        new = by_name.get(each.name, each)
        if new.origin == each.origin:  # a default export may have become a named one, or back
            return new if ("{" in new.statement) != ("{" in each.statement) else each
        return new if each.name in stale else each

    bound = imports.imports_in(text)
    missing = (now - before) | (now & moves.homes.keys())
    missing -= {each.name for each in bound}
    needed = [by_name[name] for name in sorted(missing) if name in by_name]
    if missing & moves.homes.keys():
        origins = {each.origin for each in bound}
        needed += [each for each in offered if each.name == "*" and each.origin not in origins]
    return imports.replaced(imports.added(text, needed), replacement)


def _addresses(text: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Yield each address that is not expected text, and whether it is in quotes."""
    start = 0
    for string in QUOTED.finditer(text):
        yield from ((found, False) for found in _ADDRESS.finditer(text, start, string.start()))
        start = string.end()
        line = text.rfind("\n", 0, string.start()) + 1
        if not _BEFORE_FIXED_TEXT.search(text, max(line, string.start() - 200), string.start()):
            yield from ((found, True) for found in _ADDRESS.finditer(text, *string.span()))
    yield from ((found, False) for found in _ADDRESS.finditer(text, start))


def _last(address: str) -> str:
    return "".join(parts(address)[-1:])


def _joiner(address: str) -> str:
    return next((mark for mark in ("/", "::", ".") if mark in address), "")
