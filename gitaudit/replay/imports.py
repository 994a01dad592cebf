"""Reads and edits the import statements of Python, JavaScript, Go and Rust."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gitaudit.replay.brackets import blanked

_FROM = r"""(?: from | = (?:require|await import)\()["'](?P<module>[^"'\n]+)["']\)?;?"""
_GO_IMPORT = r'(?:[\w.]+ )?"[^"\n]+"'
_STATEMENTS = [
    re.compile(rf"(?m)^(?P<indent>[ \t]*){statement}(?=[ \t]*(?:#.*|//.*)?\r?$)")
    for statement in (
        r"from (?P<module>[\w.]+) import (?P<names>[\w ,*]*[\w*])",
        r"from (?P<module>[\w.]+) import \((?P<names>[\w\s,]+)\)",
        r"import (?P<names>[\w.]+(?: as \w+)?)",
        rf"(?:import|const|let|var) \{{(?P<names>[\w\s,:]+)\}}{_FROM}",
        rf"(?:import|const|let|var) (?P<names>(?:\* as )?\w+){_FROM}",
        rf"import (?P<names>{_GO_IMPORT})",
        r'import \((?P<names>[^()]*"[^()]*)\)',
        r"use (?P<module>[\w:]+)::\{(?P<names>[\w\s,:*]+)\};",
        r"use (?P<names>[\w:*]+(?: as \w+)?);",
    )
]


class Import(NamedTuple):
    name: str
    """What the file calls it, or `*`."""
    origin: str
    """The module and the item, as written."""
    statement: str
    """A statement that imports nothing else."""


def imports_in(text: str) -> list[Import]:
    return [_import_of(found, item) for found in _statements(text) for item in _items(found)]


def name_lists(text: str) -> list[range]:
    """Return where statements list the names that they take from a module."""
    found = [each for each in _statements(text) if "module" in each.groupdict()]
    return [range(*each.span("names")) for each in found]


def blanked_imports(text: str) -> str:
    """Return a text with spaces in place of its import statements."""
    for pattern in _STATEMENTS:
        text = blanked(text, pattern)
    return text


def words_used(text: str) -> set[str]:
    """Return the words of a text outside its import statements."""
    return set(re.findall(r"\w+", blanked_imports(text)))


def replaced(text: str, replacement: Callable[[Import], Import | None]) -> str:
    """Return the text with `replacement(each)` in place of each import. None drops it."""
    for found in reversed(_statements(text)):
        old = {item: _import_of(found, item) for item in _items(found)}
        new = {item: replacement(each) for item, each in old.items()}
        if new != old:
            staying = [item for item in old if new[item] == old[item]]
            lines = [_importing(found, staying)] if staying else []
            lines += [each.statement for item, each in new.items() if each and item not in staying]
            statements = "\n".join(found["indent"] + line for line in lines)
            text = text[: found.start()] + statements + text[found.end() :]
    return text


def added(text: str, imports: Iterable[Import]) -> str:
    """Return the text with these imports after the last of its outermost ones."""
    last = min(reversed(_statements(text)), key=lambda found: len(found["indent"]), default=None)
    lines = dict.fromkeys(each.statement for each in imports)
    if not last:
        start = re.search(r"(?m)^(?:package \w+|[ \t]*mod \w+ \{).*\n|\A(?=[^/#p])|\Z", text)
        assert start
        return text[: start.end()] + "".join(f"{line}\n" for line in lines) + text[start.end() :]
    more = "".join(f"\n{last['indent']}{line}" for line in lines)
    return text[: last.end()] + more + text[last.end() :]


def _statements(text: str) -> list[re.Match[str]]:
    found = (each for pattern in _STATEMENTS for each in pattern.finditer(text))
    return sorted(found, key=re.Match.start)


def _items(statement: re.Match[str]) -> list[str]:
    if '"' in statement["names"]:
        return re.findall(rf"(?m)^[ \t]*({_GO_IMPORT})", statement["names"])
    return [item.strip() for item in statement["names"].split(",") if item.strip()]


def _import_of(statement: re.Match[str], item: str) -> Import:
    module = statement.groupdict().get("module", "")
    if '"' in item:
        alias, path, _ = item.split('"')
        name = alias.strip() or re.sub(r"[./]v\d+$", "", path).rpartition("/")[2]
    elif item == "self":
        name = module.rpartition(":")[2]
    else:
        name = re.split(r"[\s:]", item)[-1]
    return Import(name, f"{module} {item}", _importing(statement, [item]))


def _importing(statement: re.Match[str], items: list[str]) -> str:
    """Return the import statement with these items in place of its own."""
    before = statement.string[statement.end("indent") : statement.start("names")]
    after = statement.string[statement.end("names") : statement.end()]
    return before + ("\n" if '"' in items[0] else ", ").join(items) + after
