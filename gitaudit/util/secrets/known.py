"""Picks the secret values out of the environment and out of settings files."""

import re
from collections.abc import Mapping
from functools import lru_cache

from gitaudit.util.secrets.names import (
    is_public_name,
    is_secret_name,
    is_secret_variable_name,
    may_hold_a_name,
)
from gitaudit.util.secrets.shapes import PASSWORD_ARGUMENT, URL_PASSWORD, find_shapes
from gitaudit.util.secrets.values import could_be_secret, is_path, looks_generated, reads_as_a_name

Known = dict[str, str]
"""The name of the variable or setting that holds each secret value, by that value."""

UNNAMED = "secret"
"""Stands for the name of a value that has none, such as a key file's."""

_PASSWORDS = (URL_PASSWORD, PASSWORD_ARGUMENT)
_SWITCHES = {"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"}
_QUOTED = r"""(?:"(?P<double>(?:\\"(?=.*")|[^"\n])*+)"|'(?P<single>(?:\\'(?=.*')|[^'\n])*+)')"""
_SETTINGS = (
    # A line of a .env, INI, TOML, YAML, npmrc or properties file, or a pair in JSON.
    r"""(?m)(?:^[ \t]*+(?:export +|- +|//\S+?/:)?|[{,][ \t]*+(?=["']))"""
    rf"""["']?(?P<name>[\w.-]++)["']?[ \t]*+[:=](?!>)[ \t]*+(?:{_QUOTED}|(?P<bare>[^\s{{\[].*"""
    r"""|[{\[](?!["'{\[])\S++(?=[ \t]*+$|[ \t]++#)))""",  # one word, so not a list or a map
    # Code: define('NAME', '…'), 'name' => '…', $name = '…', const name = '…' and "name": "…".
    r"""(?:define\( *+["']|\$|\b(?:const|let|var|val) ++|[\[({,\s]["'])(?P<name>[\w.-]++)"""
    rf"""(?:(?<=\w)["']\]?)? *+(?:=>?|:|(?P<comma>,)) *+{_QUOTED}""",
    r"<(?P<name>[\w.-]++)>(?P<bare>[^<\n]++)</",
)
_PGPASS_LINE = r"(?m)^(?!#)(?:(?:\\.|[^:\\\n])*+:){4}(.+)"
# Whoever has such an address can use it.
_HOOK = r"(?i)hook|ping|heartbeat|healthcheck|notif|alert|trigger|rpc"
_ID = r"(?i)[0-9a-f-]+"


def secret_variables(environ: Mapping[str, str]) -> set[str]:
    """Return the names of the variables that are secret, by their name or by their value."""
    return {
        name
        for name, value in environ.items()
        if _is_named_secret(name, value) or _parts_with_a_shape(value) or _is_hook(name, value)
    }


def secrets_in_environment(environ: Mapping[str, str]) -> Known:
    """Return the secret values in an environment."""
    return {
        secret: name for name, value in environ.items() for secret in _variable_secrets(name, value)
    }


def secrets_in_file(path: str, text: str) -> Known:
    """Return the secret values in the text of a settings file, or of a file that is one key."""
    shapes = [
        shape
        for shape in find_shapes(text)
        if shape.looks_real or (shape.kind in _PASSWORDS and could_be_secret(shape.value))
    ]
    known = {shape.value: UNNAMED for shape in shapes}
    for found in (found for pattern in _SETTINGS for found in re.finditer(pattern, text)):
        name, parts = found["name"], found.groupdict("")
        if parts.get("comma") and not found[0].startswith("define"):
            continue  # two items of a list
        known |= {each.value: name for each in shapes if found.start() <= each.start < found.end()}
        bare = re.split(r"\s#", parts.get("bare", ""))[0].strip()
        value = parts.get("double") or parts.get("single") or bare
        is_secret = is_secret_variable_name if name.isupper() else is_secret_name
        if is_secret(name) and _is_worth_guarding(name, value) and not _is_code(bare):
            known[value] = name
        known |= dict.fromkeys(_keys_in_address(name, value), name)
    for value in _unnamed_secrets(path, text):
        known.setdefault(value, UNNAMED)
    return {form: name for value, name in known.items() for form in _forms(value)}


@lru_cache(maxsize=1024)
def _variable_secrets(name: str, value: str) -> list[str]:
    values = _parts_with_a_shape(value) + _keys_in_address(name, value)
    if _is_named_secret(name, value) and _is_worth_guarding(name, value.strip()):
        values.append(value.strip())
    return [form for each in filter(could_be_secret, values) for form in _forms(each)]


def _unnamed_secrets(path: str, text: str) -> list[str]:
    """Return the secrets that only their file's name marks as such."""
    *folders, file_name = path.split("/")
    if "pgpass" in file_name:
        return list(filter(could_be_secret, re.findall(_PGPASS_LINE, text)))
    whole = text.strip()
    stem = file_name.removesuffix(".txt")
    is_named = stem.endswith(".key") or any(map(is_secret_name, stem.split(".")))
    if "\n" in whole or not (is_named or any(map(is_secret_name, folders[-1:]))):
        return []
    if re.fullmatch(r"[\w+/.-]+=*", whole) and looks_generated(whole):
        return [whole]
    # Anything else is a password only in a file such as .vault_pass, and not in secrets.yml.
    is_password_file = is_named and is_secret_name(stem.rpartition(".")[2])
    is_setting = re.match(r"""#\s|\{\s*"|(?:export )?[A-Za-z_.-]+ *[:=]""", whole)
    return [whole] if is_password_file and not is_setting and could_be_secret(whole) else []


def _keys_in_address(name: str, value: str) -> list[str]:
    """Return the random parts of a URL's path and query, which is where a webhook has its key."""
    address = re.fullmatch(r"(?:http|ws)s?://[^/?\s]++(\S+)", value)
    if not address or is_public_name(name):
        return []
    parts = [
        part for part in re.split(r"[/?&=#]", address[1]) if re.fullmatch(r"[\w:-]{16,}", part)
    ]
    if not re.search(_HOOK, f"{name} {value}"):
        # Tenants and commits have random ids too, and a file of data is full of links.
        parts = [part for part in parts if name.isupper() and not re.fullmatch(_ID, part)]
    return list(filter(looks_generated, parts))


def _forms(value: str) -> list[str]:
    """Return a value as it is stored, as a program gets it, and as a URL would hold it."""
    if "\n" in value or re.fullmatch(r"[\w.~-]+", value):
        return [value]
    from urllib.parse import quote, unquote  # here, since most processes meet no such value

    plain = re.sub(r"""\\([\\"':$])""", r"\1", value)
    others = (plain, unquote(value), quote(plain, safe="", errors="replace"))
    return list(dict.fromkeys([value, *filter(could_be_secret, others)]))


def _is_worth_guarding(name: str, value: str) -> bool:
    """Return whether the value of a secret name is one. Nobody's password is a bare address."""
    address = re.fullmatch(r"[a-z]+://[\w.:-]++((?:/v\d|[a-z_./-])*+)", value)
    is_address = address and not any(map(looks_generated, address[1].split("/")))
    is_name = may_hold_a_name(name) and reads_as_a_name(value)
    return could_be_secret(value) and not (is_address or is_name)


def _is_named_secret(name: str, value: str) -> bool:
    return is_secret_variable_name(name) and value.lower() not in _SWITCHES and not is_path(value)


def _is_hook(name: str, value: str) -> bool:
    """Return whether a variable is named as a webhook is, and its URL has a key in it."""
    return bool(re.search(_HOOK, name) and _keys_in_address(name, value))


def _parts_with_a_shape(value: str) -> list[str]:
    if is_path(value):  # a folder's random name must not load the scanner
        return []
    return [shape.value for shape in find_shapes(value)]


def _is_code(bare: str) -> bool:
    """Return whether an unquoted value computes the secret, as `os.environ["KEY"]` does."""
    if not re.search(r"""["'\s]""", bare) and looks_generated(bare):
        return False  # a password can hold brackets
    return bool(re.match(r"[A-Za-z_][\w.]*[(\[].*[)\]]|process\.env\.", bare))
