"""Removes the credentials from the text of a tool's settings."""

import functools
import re
from xml.etree import ElementTree

from gitaudit.util.secrets import secret_variables

# How the name of a setting ends if it holds a login, or names a program that would give one.
_SECRET_NAME = (
    r"(?:_auth|auth_?ident|authorization|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?"
    r"|[._-]key|(?:api|private|access|secret|signing)key|extraheader|cookiefile|helper)"
)
_SECRET_SETTING = re.compile(rf"""(?i){_SECRET_NAME}["']?(?:\s*=|:?\s|:$)|^\s*key\s*=""")
_SECTION = re.compile(r"\s*\[[^]]*\]")
_SECRET_ELEMENT = re.compile(rf"(?i)(?:{_SECRET_NAME}|servers|apikeys|username)$")
# Over HTTP, a user's name is often a token. Conda puts its token in the path.
_URL_LOGIN = re.compile(
    r"(?i)(?<=://)[^\s/\"']*:[^\s/\"']*@|(?:(?<=http://)|(?<=https://))[^\s/\"']+@"
)
_CONDA_TOKEN = re.compile(r"/t/[\w-]{16,}(?=/)")
# Where a login can have any name or none, only what is plainly the tool's own setting is kept.
_KEPT_LINES = {
    "npmrc": re.compile(r"[^=]+=[^=]"),
    "gradle.properties": re.compile(r"(org\.gradle|systemProp|android|kotlin)\."),
    ".bundle/config": re.compile(r"---|BUNDLE_((BUILD|MIRROR|GEM)__|[A-Z]+(_[A-Z]+)*:)"),
}


@functools.cache
def without_credentials(path: str, data: bytes) -> bytes:
    """Return `data`, the settings file at `path`, with no login and no comment in it."""
    if path.lower().endswith((".xml", "nuget.config")):
        return _clean_xml(data)
    lines = _harmless_lines(data.decode("utf-8-sig", "surrogateescape"))
    for ending, kept in _KEPT_LINES.items():
        if path.endswith(ending):
            lines = [line for line in lines if kept.match(line)]
    return "".join(lines).encode(errors="surrogateescape")


def without_url_logins(text: str) -> str:
    """Return `text` with the user and password taken out of each URL."""
    return _CONDA_TOKEN.sub("", _URL_LOGIN.sub("", text))


def _harmless_lines(text: str) -> list[str]:
    """Return the lines of an INI, TOML, YAML or git config file, less each secret setting."""
    lines = []
    secret = ""  # the lines, so far, of a setting that is being left out
    for line in text.splitlines(keepends=True):
        if secret and _continues(secret, line):
            secret += line
            continue
        secret = ""
        line = without_url_logins(line)
        if line.lstrip().startswith(("#", ";")):
            continue
        section = _SECTION.match(line)  # git lets a setting follow it on the same line
        if section and _looks_secret(section[0]):
            line = "[withheld]\n"
        elif _SECRET_SETTING.search(
            line[section.end() if section else 0 :].rstrip()
        ) or _looks_secret(line):
            secret = line
            line = f"{section[0]}\n" if section else ""
        lines.append(line)
    return lines


def _continues(setting: str, line: str) -> bool:
    """Return whether `line` is more of the value of `setting`."""
    if setting.rstrip().endswith("\\") or setting.count('"""') % 2 or setting.count("'''") % 2:
        return True
    if "-----BEGIN" in setting and "-----END" not in setting:
        return True
    if re.search(r"=\s*\[", setting) and setting.count("[") > setting.count("]"):
        return True
    return _indent(line) > _indent(setting) and not re.match(r"\s*(\[|[\w.-]+\s*=)", line)


def _looks_secret(text: str) -> bool:
    return bool(secret_variables({"TEXT": text}))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _clean_xml(data: bytes) -> bytes:
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError):  # then nothing in it is known to be harmless
        return b""
    for parent in list(root.iter()):
        parent.tag = parent.tag.rpartition("}")[2]  # Maven refuses the prefixes that Python adds
        for child in list(parent):
            is_named = any(map(_SECRET_ELEMENT.search, [child.tag, child.get("key", "")]))
            value = without_url_logins(child.text or child.get("value", ""))
            if is_named or _looks_secret(value):
                parent.remove(child)
    root.attrib.clear()
    return without_url_logins(ElementTree.tostring(root, "unicode")).encode()
