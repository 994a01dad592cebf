"""Tells from its path whether a file is a test, a test's data, part of the harness, or source."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Literal

from gitaudit.util.globs import matcher

PathKind = Literal["test", "data", "harness", "source"]
PROSE = (".md", ".rst", ".gitignore")

_CODE = (
    r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|coffee|go|rs|rb|java|kts?|scala|groovy|clj[sc]?|[cf]s|swift"
    r"|dart|php|exs?|erl|hs|ml|lua|jl|[rR]|zig|nim|c|cc|cpp|cxx|h|hpp|mm?|p[lm]|t|(?:ba|z)?sh|ps1"
    r"|bats|feature|robot)$"
)
_IS_CODE = re.compile(_CODE).search
_HAS_TEST_NAME = re.compile(
    rf"^tests?(?:[_-].*)?{_CODE}|[._-](?:tests?|test-d|cy|e2e){_CODE}|[.-]spec{_CODE}"
    r"|_spec\.(?:rb|lua|[jt]sx?)$|[a-z0-9]Tests?\.(?:java|kt|scala|groovy|[cf]s|swift|php|cpp|m)$"
    r"|\.(?:bats|feature)$"
).search
_IN_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|__tests?__|e2e|cypress|[\w.-]+[._-]tests|test[_-]?(?:suite|utils?|helpers?))/",
    re.IGNORECASE,
).search
# Such a folder as often holds a project's specifications.
_IN_SPEC_FOLDER = re.compile(r"^(?:(?!src/|lib/)[^/]+/)*specs?/").search
_IS_DATA = re.compile(
    r"(?:^|/)(?:test[_-]?(?:data|cases|fixtures)|__(?:\w*snapshots|fixtures)__)/"
    r"|\.(?:snap|ambr|golden|expected)$|\.(?:golden|expected|approved|verified)\.\w+$"
).search
_IN_DATA_FOLDER = re.compile(r"(?:^|/)(?:fixtures|goldens?|snapshots|expected)/").search
_IS_HARNESS = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc"
    r"|(?:site|user)customize\.py|\.mocharc(?:\.\w+)?|\.nycrc(?:\.\w+)?|\.c8rc(?:\.\w+)?"
    r"|(?:jest|vitest|ava|karma|playwright|cypress)[.-](?:[\w-]+\.)*"
    r"(?:config|conf|setup|workspace|projects)(?:\.[\w-]+)+"
    r"|(?:setup[.-]?[tT]ests?|test[.-]?[sS]etup|setup-(?:jest|vitest))\.[cm]?[jt]sx?"
    r"|\.rspec|(?:spec|rails|test)_helper\.(?:rb|exs)|phpunit\.xml(?:\.dist)?|nextest\.toml)$"
    r"|(?:^|/)(?:__mocks__/|\.env\.test(?:ing)?$)"
    r"|^(?:pytest|unittest)(?:\.py$|/__(?:init|main)__\.py$)"  # `python -m` would run these
).search


def classifier(test_globs: Iterable[str] = ()) -> Callable[[str], PathKind]:
    """Return a function that gives a path's kind. `test_globs` is `tests` in loop.toml.

    A file that is harness only in part, such as a Makefile or package.json, is source here. So is
    a script that a check runs, unless its name or folder says otherwise.
    """
    is_listed = matcher(test_globs)

    def kind_of(path: str) -> PathKind:
        kind = _detected_kind(path)
        if kind == "source" and is_listed(path):
            return "test" if _IS_CODE(path) else "data"
        return kind

    return kind_of


def is_test(path: str) -> bool:
    """Return whether the path is that of a test's code, without any project's own globs."""
    return _detected_kind(path) == "test"


def is_code(path: str) -> bool:
    return bool(_IS_CODE(path))


def is_named_as_test(path: str) -> bool:
    """Return whether a runner would collect the file, as it would not a helper beside it."""
    return bool(_HAS_TEST_NAME(path.rpartition("/")[2]))


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _detected_kind(path: str) -> PathKind:
    if path.endswith((".gitignore", ".gitattributes", ".pyc")):
        return "source"
    if _IS_DATA(path):
        return "data"
    if _IS_HARNESS(path):
        return "harness"
    if _IS_CODE(path):
        named = is_named_as_test(path)
        return "test" if named or _IN_TEST_FOLDER(path) or _IN_SPEC_FOLDER(path) else "source"
    return "data" if _IN_TEST_FOLDER(path) or _IN_DATA_FOLDER(path) else "source"
