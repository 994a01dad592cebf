"""Lets a JavaScript runner's old config resolve the import aliases that the source now uses."""

import re
from collections.abc import Collection

from gitaudit.replay import imports
from gitaudit.replay.brackets import JAVASCRIPT_TEXT, blanked, end_of
from gitaudit.replay.change import Versions

_SETTING = re.compile(r'"?\b(?:resolve|moduleNameMapper)"?\s*:\s*\{')
_ALIAS = re.compile(r"""["']\^?((?:\.\.?/)*[@~#\w][\w@~#/-]*)[^"'\n]*["']\s*:""")
_CONFIG_START = re.compile(r'(?:\bexports\s*=|\bdefault|defineConfig\(|"jest":)\s*\{')
_SPECIFIER = re.compile(r"""(?:\bfrom |\brequire\(|\bimport\(?) ?["']([^"'\n]+)""")


def newly_imported(source: Versions) -> set[str]:
    """Return the modules that a source file imports now, and did not before."""
    return set(_SPECIFIER.findall(source.new)) - set(_SPECIFIER.findall(source.old))


def with_new_aliases(config: Versions, modules: Collection[str]) -> str:
    """Return the old config, with the new aliases if each leads to one of these modules."""
    old, new = map(_setting, config)
    if not new:
        return config.old
    setting = config.new[new]
    aliases = _added(setting, config.old)
    if not aliases or aliases - _used(setting, modules):
        return config.old
    if old:
        text = config.old[: old.start] + setting + config.old[old.stop :]
    else:
        text = _CONFIG_START.sub(lambda start: f"{start[0]}{setting},", config.old, count=1)
    needed = imports.words_used(setting) - {each.name for each in imports.imports_in(text)}
    more = [each for each in imports.imports_in(config.new) if each.name in needed]
    return imports.added(text, more)


def without_stand_ins(config: Versions, modules: Collection[str]) -> str:
    """Return the new config, with the old aliases if a new one replaces a single module."""
    old, new = map(_setting, config)
    if not new:
        return config.new
    unused = _added(config.new[new], config.old) - _used(config.new[new], modules)
    if not any(re.search(r"/\w", alias) for alias in unused):
        return config.new
    setting = config.old[old] if old else "resolve: {}"
    return config.new[: new.start] + setting + config.new[new.stop :]


def _added(setting: str, old_config: str) -> set[str]:
    return set(_ALIAS.findall(setting.partition("{")[2])) - set(_ALIAS.findall(old_config))


def _used(setting: str, modules: Collection[str]) -> set[str]:
    aliases = _ALIAS.findall(setting)
    return {alias for alias in aliases for module in modules if module.startswith(alias)}


def _setting(config: str) -> slice | None:
    if not (found := _SETTING.search(config)):
        return None
    return slice(found.start(), end_of(blanked(config, JAVASCRIPT_TEXT), found.end() - 1, "}"))
