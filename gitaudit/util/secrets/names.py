"""Tells from the name of a variable or a setting whether it holds a secret."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These count anywhere in a name, and at the end of a longer word, as in PGPASSWORD.
_TYPED_WORDS = ("secret", "password", "passwd", "passphrase")
_SECRET_WORDS = (
    *_TYPED_WORDS,
    *("token", "credential", "credentials"),
    *("apikey", "accesskey", "secretkey", "privatekey", "sshpass", "vaultpass"),
)
# These have other meanings, so they count only as a name's last word.
_SECRET_ENDINGS = {"pass", "pwd", "pw", "pat", "auth", "cookie", "salt", "creds", "secrets"}
_KINDS_OF_KEY = {
    *("api", "access", "account", "admin", "app", "auth", "client", "deploy", "encryption"),
    *("hmac", "jwt", "license", "master", "private", "role", "service", "signing", "subscription"),
}
# Such a key may be a phrase that a person chose.
_KINDS_OF_PHRASE = {
    *("backup", "cipher", "crypt", "crypto", "decryption", "encrypt", "pass", "psk", "root"),
    *("security", "shared", "sign", "unlock", "vault", "webhook", "wifi", "wpa"),
}
_PUBLIC_WORDS = {"public", "pub", "publishable", "anon", "site"}
# TOKEN_URL and PASSWORD_FILE say something about a secret, and do not hold it.
_DESCRIPTIONS = {
    *("address", "algorithm", "arn", "audience", "backend", "budget", "cache", "cmd", "command"),
    *("count", "days", "dir", "directory", "domain", "enabled", "endpoint", "env", "expiration"),
    *("expires", "expiry", "field", "file", "filename", "format", "hash", "header", "helper"),
    *("host", "hours", "id", "ids", "issuer", "label", "length", "lifetime", "limit", "location"),
    *("manager", "method", "minutes", "mode", "model", "ms", "name", "path", "pattern", "policy"),
    *("port", "prefix", "project", "provider", "regex", "region", "scope", "scopes", "seconds"),
    *("size", "sock", "socket", "source", "store", "timeout", "ttl", "type", "uri", "url"),
    *("user", "username", "var", "version", "at", "date", "time"),
    *("age", "algo", "attribute", "bucket", "charset", "class", "column", "digest", "driver"),
    *("duration", "encoder", "encoding", "engine", "hasher", "hashers", "in", "interval"),
    *("iterations", "namespace", "page", "param", "redirect", "rounds", "route", "scheme"),
    *("storage", "strategy", "subject", "table", "template", "validator", "validators"),
}
_PASSWORD_MANAGER_SESSIONS = ("BW_SESSION", "OP_SESSION_")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Return whether a name such as `DB_PASS` or `apiKey` says that its value is a secret."""
    words = _words(name)
    if not words or words[-1] in _DESCRIPTIONS or is_public_name(name):
        return False
    return (
        words[-1] in _SECRET_ENDINGS
        or any(word.endswith(_SECRET_WORDS) for word in words)
        or ("key" in words[1:] and words[words.index("key", 1) - 1] in _KINDS_OF_KEY)
    )


def is_secret_variable_name(name: str) -> bool:
    """Return whether an environment variable is secret by name.

    Any `*_KEY` is, though in code most such names are keys of a map or a cache.
    """
    words = _words(name)
    if len(words) > 1 and name.upper().endswith("_KEY"):
        return not is_public_name(name)
    return is_secret_name(name) or name.startswith(_PASSWORD_MANAGER_SESSIONS)


def is_public_name(name: str) -> bool:
    """Return whether a name such as `NEXT_PUBLIC_KEY` says that anyone may see its value."""
    return not _PUBLIC_WORDS.isdisjoint(_words(name))


def may_hold_a_name(name: str) -> bool:
    """Return whether a name that is secret has everyday uses too, as `SORT_KEY` has."""
    words = _words(name)
    if any(word.endswith(_TYPED_WORDS) for word in words):
        return False
    if words[-1:] == ["key"]:
        return not (is_secret_name(name) or _KINDS_OF_PHRASE.intersection(words))
    # TOKEN_SYMBOL is about a token, and API_TOKEN_STAGING is one.
    return words[0] in ("token", "credential", "credentials") and len(words) > 1


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
