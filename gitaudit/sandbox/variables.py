"""Decides which of the loop's variables a command does not get."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from gitaudit.git.repo import environment_outside_git
from gitaudit.sandbox.credentials import without_url_logins
from gitaudit.util.secrets import secret_variables

# A proxy's address can hold a password, and without it nothing can be reached.
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_REGISTRY_LOGINS = (
    *("NPM_TOKEN", "NPM_AUTH_TOKEN", "NODE_AUTH_TOKEN", "NPM_CONFIG_*", "PNPM_CONFIG_*"),
    *("YARN_NPM_*", "YARN_REGISTRY", "COREPACK_NPM_*", "BUN_CONFIG_*"),
    *("PIP_*", "UV_INDEX*", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "POETRY_HTTP_BASIC_*"),
    *("CARGO_REGISTRIES_*", "GOPROXY", "ORG_GRADLE_PROJECT_*", "BUNDLE_*", "COMPOSER_AUTH"),
    *PROXIES,
)
# No command works without these, whatever they look like.
_ALWAYS_PASSED = ("PATH", "HOME", "PWD")


class Secrets(NamedTuple):
    """The secret variables in the loop's environment, by name."""

    names: frozenset[str] = frozenset()
    for_registries: frozenset[str] = frozenset()
    """Those of them that log in to a package registry."""
    stand_ins: Mapping[str, str] = {}
    """The harmless values that some of them get, since a tool would go wrong with none."""

    def withheld(self, passed: Iterable[str] = ()) -> list[str]:
        """Return the names, less those that match a pattern in `passed`."""
        return sorted(self.names - matching(self.names, passed))

    def env_arguments(self, passed: Iterable[str]) -> list[str]:
        """Return the arguments with which `env` withholds all but `passed`."""
        withheld = self.withheld(passed)
        unset = [word for name in withheld for word in ("-u", name)]
        replaced = [f"{name}={self.stand_ins[name]}" for name in withheld if name in self.stand_ins]
        return [*unset, *replaced]


def find_secrets(passed: Iterable[str], named_in_settings: set[str]) -> Secrets:
    """Return the secrets that are not `passed` to every command.

    `named_in_settings` are the variables that a package manager's settings refer to.
    """
    environ = environment_outside_git()
    names = secret_variables(environ)
    # Git stops if one of these is missing.
    git_values = matching(environ, ["GIT_CONFIG_VALUE_*"]) & names
    registries = matching(environ, _REGISTRY_LOGINS)
    names |= {name for name in registries if without_url_logins(environ[name]) != environ[name]}
    names -= matching(names, [*passed, *_ALWAYS_PASSED])
    # Yarn stops at a variable that is not set.
    stand_ins = dict.fromkeys((named_in_settings | git_values) & names, "")
    for name in registries & names:
        # With no address, a package manager would take a private name from the public registry.
        address = without_url_logins(environ[name])
        if address != environ[name] and not secret_variables({name: address}):
            stand_ins[name] = address
    for_registries = (registries | named_in_settings) & names
    return Secrets(frozenset(names), frozenset(for_registries), stand_ins)


def matching(names: Iterable[str], patterns: Iterable[str]) -> set[str]:
    """Return the names that match a pattern such as `AWS_*`, in any letter case."""
    wanted = [pattern.upper() for pattern in patterns]
    return {name for name in names if any(fnmatchcase(name.upper(), each) for each in wanted)}
