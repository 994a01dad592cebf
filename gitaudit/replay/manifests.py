"""Puts the old test settings back in a file that also holds dependencies or build settings."""

import configparser
import copy
import io
import json
import re
import tomllib
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from typing import Any

from gitaudit.replay.brackets import JAVASCRIPT_TEXT, blanked, end_of
from gitaudit.replay.commands import (
    has_build_name,
    has_lint_name,
    has_test_name,
    runs_tests,
    without_linters,
)

Table = dict[str, Any]

# Each is a path of keys, with wildcards.
_TEST_KEYS = {
    "package.json": "jest mocha ava tap c8 nyc vitest",
    "pyproject.toml": """tool/pytest tool/coverage tool/tox/env_run_base/commands
        tool/tox/env/*/commands tool/hatch/envs/*/scripts tool/pdm/scripts/*test*
        tool/poe/tasks/*test* tool/taskipy/tasks/*test* project/entry-points/pytest11""",
    "Cargo.toml": """test package/autotests lib/test lib/doctest lib/harness profile/test
        profile/dev/overflow-checks profile/dev/debug-assertions
        workspace/default-members workspace/exclude""",
    ".cargo/config.toml": "alias env target/*/runner",
    ".npmrc": "script-shell node-options",
    "setup.cfg": "tool:pytest coverage:*",
    "tox.ini": """pytest coverage:* tox/env*list testenv*/commands* testenv*/ignore_*
        testenv*/set*env testenv*/change*dir testenv*/platform""",
}
_VITE_CONFIG = re.compile(r"(?:^|/)vite\.config\.[cm]?[jt]s$")


def is_manifest(path: str) -> bool:
    return bool(_format_of(path) or _VITE_CONFIG.search(path))


def with_old_settings(path: str, old: str, new: str) -> str:
    """Return `new` with the test settings of `old`. Raise ValueError if either is unreadable."""
    name = _format_of(path)
    if not name:
        return _with_old_vite_tests(old, new)
    read, write = _SYNTAXES.get(name.rpartition(".")[2], (_read_ini, _write_ini))
    before, after = read(old), read(new)
    mixed = copy.deepcopy(after)
    for keys in _TEST_KEYS[name].split():
        _graft(before, mixed, keys.split("/"))
    return new if mixed == after else write(mixed)


def with_old_crates(cargo_toml: str, old: str, exists: Callable[[str], bool]) -> str:
    """Return a Cargo.toml with its old `dev-dependencies`, and each old member that `exists`.

    So too its old default features, since tests may be compiled only with those.
    """
    before, after = tomllib.loads(old), tomllib.loads(cargo_toml)
    mixed = copy.deepcopy(after)
    for name, crate in _table(before.get("dev-dependencies")).items():
        mixed.setdefault("dev-dependencies", {}).setdefault(name, crate)
    features = _table(mixed.get("features"))
    for feature in _table(before.get("features")).get("default", []):
        if feature in features and feature not in features.setdefault("default", []):
            features["default"].append(feature)
    members = _table(mixed.get("workspace")).get("members", [])
    for member in _table(before.get("workspace")).get("members", []):
        if member not in members and exists(member):
            members.append(member)
    return cargo_toml if mixed == after else _write_toml(mixed)


def scripts_of(package: str) -> dict[str, str]:
    """Return the scripts of a package.json, or none if it cannot be read."""
    try:
        scripts = _table(_read_json(package).get("scripts"))
    except ValueError:
        return {}
    # `npm init` writes a test script that only says that there is none.
    return {
        name: script
        for name, script in scripts.items()
        if isinstance(script, str) and "no test specified" not in script
    }


def with_old_scripts(
    old: str, new: str, called: Collection[str], follows_source: Callable[[str, str], bool]
) -> str:
    """Return the package.json `new` with the test scripts of `old`, and their pre and post."""
    before, after = scripts_of(old), scripts_of(new)
    mixed = dict(after)
    for name, script in before.items():
        is_called = name in called and not has_build_name(name)
        if has_lint_name(name) or not (is_called or has_test_name(name) or runs_tests(script)):
            continue
        for each in (f"pre{name}", name, f"post{name}"):
            if each not in before:
                mixed.pop(each, None)
            elif not follows_source(before[each], after.get(each, "")):
                mixed[each] = before[each]
    return new if mixed == after else _write_json(_read_json(new) | {"scripts": mixed})


def without_lint_scripts(package: str) -> str:
    """Return the package.json with scripts that run no linter, formatter or type checker."""
    scripts = scripts_of(package)
    quiet = {
        name: "true" if has_lint_name(name) and not runs_tests(script) else without_linters(script)
        for name, script in scripts.items()
    }
    return package if quiet == scripts else _write_json(_read_json(package) | {"scripts": quiet})


def _format_of(path: str) -> str | None:
    return next((name for name in _TEST_KEYS if f"/{path}".endswith(f"/{name}")), None)


def _graft(old: Table, new: Table, keys: list[str]) -> None:
    """Make `new` hold what `old` has at this path of keys."""
    pattern, *below = keys
    for key in [key for key in {**old, **new} if fnmatchcase(key, pattern)]:
        if below:
            inner = _table(new.get(key))
            _graft(_table(old.get(key)), inner, below)
            if inner:
                new[key] = inner
        elif key in old:
            new[key] = old[key]
        else:
            del new[key]


def _table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def _read_json(text: str) -> Table:
    return _table(json.loads(text.removeprefix("\ufeff") or "{}"))


def _write_json(table: Table) -> str:
    return json.dumps(table, indent=2) + "\n"


def _write_toml(table: Table, section: str = "") -> str:
    lines = [f"[{section}]\n"] if section else []
    inner = []
    for key, value in table.items():
        if isinstance(value, dict):
            inner.append(_write_toml(value, f"{section}.{_toml_key(key)}".removeprefix(".")))
        else:
            lines.append(f"{_toml_key(key)} = {_toml_value(value)}\n")
    return "".join(lines + inner)


def _toml_key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml_value(key)


def _toml_value(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_toml_key(key)} = {_toml_value(inner)}" for key, inner in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def _read_ini(text: str) -> Table:
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text.removeprefix("\ufeff"))
    except configparser.Error as error:
        raise ValueError(error) from error
    return {name: dict(parser[name]) for name in parser.sections()}


def _write_ini(table: Table) -> str:
    parser = configparser.RawConfigParser()
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    parser.read_dict(table)
    parser.write(text := io.StringIO())
    return text.getvalue()


def _read_npmrc(text: str) -> Table:
    return dict(re.findall(r"(?m)^[ \t]*([^=\n]+?)[ \t]*=(.*)", text.removeprefix("\ufeff")))


def _write_npmrc(table: Table) -> str:
    return "".join(f"{key}={value}\n" for key, value in table.items())


_SYNTAXES: dict[str, tuple[Callable[[str], Table], Callable[[Table], str]]] = {
    "json": (_read_json, _write_json),
    "npmrc": (_read_npmrc, _write_npmrc),
    "toml": (tomllib.loads, _write_toml),
}


def _with_old_vite_tests(old: str, new: str) -> str:
    before, after = _vite_tests(old), _vite_tests(new)
    if not after:
        if before:
            raise ValueError("its test settings are gone")
        return new
    return new[: after.start] + (old[before] if before else "test: {}") + new[after.stop :]


def _vite_tests(config: str) -> slice | None:
    code = blanked(config, JAVASCRIPT_TEXT)
    found = re.search(r"\btest\s*:\s*\{", code)
    return slice(found.start(), end_of(code, found.start(), "}")) if found else None
