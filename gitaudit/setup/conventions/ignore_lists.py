"""Adds paths to a tool's list of ignored files, and changes no other byte of its settings.

Each function takes a file's text and returns the new one, or None if it cannot be sure of it.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from gitaudit.config.toml_edit import edit_toml

_COMMENT = "# gitaudit's log is signed and append-only, so no tool may rewrite it."
_JSON_TOKEN = r'(?s)"(?:\\.|[^"\\])*"|//[^\n]*|/\*.*?\*/|[][{}]'
_FORMATTERS_WIDTH = 80


def add_lines(text: str, globs: Sequence[str]) -> str:
    """Add to a file that has the syntax of .gitignore."""
    above = f"{text.rstrip()}\n\n" if text.strip() else ""
    return above + "\n".join([_COMMENT, *(f"/{glob}" for glob in globs), ""])


def add_to_json(text: str, key: str, globs: Sequence[str]) -> str | None:
    """Add to a top-level list in JSON, which may have comments."""
    items = [json.dumps(glob, ensure_ascii=False) for glob in globs]
    if re.fullmatch(r'\{ ".* \}\n', text):  # a formatter keeps only a short object on one line
        members = re.sub(r'"(?:\\.|[^"\\])*"|\[[^]]*\]|\{[^}]*\}|(, )', _break_at_comma, text[2:-3])
        text = f"{{\n  {members}\n}}\n"
    depth = 0
    opening = None
    for token in re.finditer(_JSON_TOKEN, text):
        if token[0] in "{[":
            depth += 1
            opening = opening or token.end()
        elif token[0] in "]}":
            depth -= 1
        elif depth == 1 and token[0] == f'"{key}"':
            return _add_to_list(text, token.end(), items)
    if not opening:
        return None
    above, below = text[:opening], text[opening:]
    if below.lstrip().startswith("}"):
        return f'{above}\n  "{key}": [{", ".join(items)}]\n{below.lstrip()}'
    space = re.split(r"\S", below, maxsplit=1)[0]
    return f'{above}{space}"{key}": [{", ".join(items)}],{below}'


def _break_at_comma(token: re.Match[str]) -> str:
    return ",\n  " if token[1] else token[0]


def _add_to_list(text: str, after_key: int, items: list[str]) -> str | None:
    """Add to the bracketed list after a key, laid out as a formatter would."""
    found = re.compile(r"\s*:\s*\[(\s*)").match(text, after_key)
    if not found:
        return None
    above, space, below = text[: found.start(1)], found[1], text[found.end() :]
    if below.startswith("]"):
        return above + ", ".join(items) + below
    if "\n" in space:
        return above + "".join(f"{space}{item}," for item in items) + space + below
    start = above.rpartition("\n")[2]
    rest, newline, after = below.partition("\n")
    joined = ", ".join([*items, rest])
    plain = re.fullmatch(r'((?:"[^"]*"(?:, )?)+)(\],?)', rest)
    indent = start.removesuffix(start.lstrip())
    if len(start + joined) <= _FORMATTERS_WIDTH or not plain or not indent:
        return above + joined + newline + after
    lines = ",\n".join(2 * indent + item for item in [*items, *re.findall('"[^"]*"', plain[1])])
    return f"{above}\n{lines}\n{indent}{plain[2]}{newline}{after}"


def add_to_yaml(text: str, key: str, globs: Sequence[str]) -> str | None:
    """Add to a top-level list in YAML."""
    items = [json.dumps(glob, ensure_ascii=False) for glob in globs]
    # With no quotes, they suit a formatter that wants either kind.
    bare = [item[1:-1] if re.fullmatch(r'"[\w.][\w./*-]*"', item) else item for item in items]
    found = re.search(rf"(?m)^{key}(?=:)", text)
    if not found:
        return _with_yaml_key(text, f"{key}:" + "".join(f"\n  - {item}" for item in bare))
    block = re.compile(r":[^\S\n]*(?:#.*)?\n(?:\s*#.*\n)*( *)- ").match(text, found.end())
    if not block:
        return _add_to_list(text, found.end(), items)
    lines = "".join(f"{block[1]}- {item}\n" for item in bare)
    return text[: block.start(1)] + lines + text[block.start(1) :]


def add_to_exclude(text: str, globs: Sequence[str]) -> str | None:
    """Add to the regular expression in the top-level `exclude` of a pre-commit config."""
    # With no backslash, it means the same in each of YAML's kinds of quotes.
    paths = (re.sub(r"[^\w/*-]", r"[\g<0>]", glob) for glob in globs)
    paths = (re.sub(r"\*+", ".*", path) for path in paths)
    pattern = f"^({'|'.join(paths)})$"
    if not re.search(r"(?m)^exclude:", text):
        return _with_yaml_key(text, f"exclude: {pattern}")
    if block := re.search(r"(?m)^exclude: *[|>].*\n( +)\(\?x\).*\n(?:\1.*\n)*", text):
        return f"{text[: block.end()]}{block[1]}|{pattern}\n{text[block.end() :]}"
    value = r"""(?:'[^'\n]+(?=')|"[^"\n]+(?=")|[^\s'"|>&*#]\S*(?= *$| +#))"""
    if line := re.search(rf"(?m)^exclude: +{value}(?!.*\n +[^\s#])", text):
        return f"{text[: line.end()]}|{pattern}{text[line.end() :]}"
    return None


def _with_yaml_key(text: str, setting: str) -> str | None:
    if not text.strip():
        return f"{setting}\n"
    first_key = re.search(r"(?m)^[\w$]+:", text)
    return first_key and f"{text[: first_key.start()]}{setting}\n{text[first_key.start() :]}"


def add_to_toml(text: str, keys: Sequence[str], globs: Sequence[str]) -> str:
    """Add to the list, or the comma-separated text, that `keys` lead to."""

    def add(table: Any) -> None:
        for key in keys[:-1]:
            table = table.setdefault(key, {})
        if isinstance(old := table.get(keys[-1]), list):
            old.extend(globs)
        elif old or keys[-1] == "skip":  # codespell's is text
            table[keys[-1]] = ",".join(filter(None, [old, *globs]))
        else:
            table[keys[-1]] = list(globs)

    return edit_toml(text.encode(), add).decode()


def add_to_codespell_ini(text: str, globs: Sequence[str]) -> str:
    skipped = ",".join(globs)
    if found := re.search(r"(?m)^\[codespell\]\n(?:(?!\[).*\n)*?skip *[=:] *", text):
        return f"{text[: found.end()]}{skipped},{text[found.end() :]}"
    return (text or "[codespell]\n").replace("[codespell]\n", f"[codespell]\nskip = {skipped}\n", 1)
