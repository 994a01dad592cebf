"""Picks the secret values out of the environment and out of settings files."""

import re
from collections.abc import Mapping
from functools import lru_cache

from gitaudit.util.secrets.names import is_secret_name, is_secret_variable_name, may_hold_a_name
from gitaudit.util.secrets.shapes import PASSWORD_ARGUMENT, URL_PASSWORD, find_shapes
from gitaudit.util.secrets.values import could_be_secret, is_path, looks_generated, reads_as_a_name

Known = dict[str, str]
"""The name of the variable or setting that holds each secret value, by that value."""

UNNAMED = "secret"
"""Stands for the name of a value that has none, such as a key file's."""

_PASSWORDS = (URL_PASSWORD, PASSWORD_ARGUMENT)
_SWITCHES = {"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"}
# A line of a .env, INI, TOML, YAML, npmrc or properties file, or a pair in JSON.
_SETTING = (
    r"""(?m)(?:^[ \t]*+(?:export +|- +|//\S+?/:)?|[{,][ \t]*+(?=["']))"""
    r"""["']?(?P<name>[\w.-]++)["']?"""
    r"""[ \t]*+[:=][ \t]*+(?:"(?P<double>[^"\n]*+)"|'(?P<single>[^'\n]*+)'|(?P<bare>[^\s{\[].*))"""
)


def secret_variables(environ: Mapping[str, str]) -> set[str]:
    """Return the names of the variables that are secret, by their name or by their value."""
    return {
        name
        for name, value in environ.items()
        if _is_named_secret(name, value) or _parts_with_a_shape(value)
    }


def secrets_in_environment(environ: Mapping[str, str]) -> Known:
    """Return the secret values in an environment."""
    return {
        secret: name for name, value in environ.items() for secret in _variable_secrets(name, value)
    }


def secrets_in_file(file_name: str, text: str) -> Known:
    """Return the secret values in the text of a settings file, or of a file that is one key."""
    shapes = [
        shape
        for shape in find_shapes(text)
        if shape.looks_real or (shape.kind in _PASSWORDS and could_be_secret(shape.value))
    ]
    known = {shape.value: UNNAMED for shape in shapes}
    for found in re.finditer(_SETTING, text):
        name = found["name"]
        known |= {each.value: name for each in shapes if found.start() <= each.start < found.end()}
        bare = re.split(r"\s#", found["bare"] or "")[0].strip()
        value = found["double"] or found["single"] or bare
        is_secret = is_secret_variable_name if name.isupper() else is_secret_name
        if is_secret(name) and _is_worth_guarding(name, value) and not _is_code(bare):
            known[value] = name
    whole = text.strip()
    is_key_file = file_name.endswith(".key") or any(map(is_secret_name, file_name.split(".")))
    if is_key_file and re.fullmatch(r"[\w+/.-]+=*", whole) and looks_generated(whole):
        known.setdefault(whole, UNNAMED)
    return known


@lru_cache(maxsize=1024)
def _variable_secrets(name: str, value: str) -> list[str]:
    values = _parts_with_a_shape(value)
    if _is_named_secret(name, value) and _is_worth_guarding(name, value.strip()):
        values.append(value.strip())
    return list(filter(could_be_secret, values))


def _is_worth_guarding(name: str, value: str) -> bool:
    """Return whether the value of a secret name is one. Nobody's password is a bare address."""
    address = re.fullmatch(r"[a-z]+://[\w.:-]++((?:/v\d|[a-z_./-])*+)", value)
    is_address = address and not any(map(looks_generated, address[1].split("/")))
    is_name = may_hold_a_name(name) and reads_as_a_name(value)
    return could_be_secret(value) and not (is_address or is_name)


def _is_named_secret(name: str, value: str) -> bool:
    return is_secret_variable_name(name) and value.lower() not in _SWITCHES and not is_path(value)


def _parts_with_a_shape(value: str) -> list[str]:
    if is_path(value):  # a folder's random name must not load the scanner
        return []
    return [shape.value for shape in find_shapes(value)]


def _is_code(bare: str) -> bool:
    """Return whether an unquoted value computes the secret, as `os.environ["KEY"]` does."""
    return bool(re.match(r"[A-Za-z_][\w.]*[(\[].*[)\]]|process\.env\.", bare))
