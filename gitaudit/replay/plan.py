"""Makes the tree to replay: a task's code, with the tests and the harness that its parent had."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gitaudit.git.diff import TreeEntry
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.repo import Repo
from gitaudit.replay import makefile, manifests
from gitaudit.replay.change import Change
from gitaudit.replay.commands import does_nothing, without_linters
from gitaudit.replay.harness import Harness
from gitaudit.replay.helpers import Helpers
from gitaudit.replay.paths import PROSE, is_code
from gitaudit.replay.restore import OldTests
from gitaudit.util.globs import with_parents

_LINK_MODE = "120000"
_COMMON_JS = re.compile(r"\brequire\(|\bexports[. ]")
_ES_PACKAGE = re.compile(r'"type": *"module"')


class Plan(NamedTuple):
    tree: str | None
    """The tree to run `commands` in, or None if nothing can be replayed."""
    commands: tuple[str, ...] = ()
    """The checks, less their linters, formatters and type checkers."""
    restored: tuple[str, ...] = ()
    """The paths whose tests or harness the task changed."""
    obstacle: str | None = None
    """Why the task counts as not replayed, even if the commands pass in `tree`."""
    source_changed: bool = True


def plan_replay(
    repo: Repo, base: str, tree: str, checks: Sequence[str], test_globs: Iterable[str] = ()
) -> Plan | None:
    """Return how to replay the change from `base` to `tree`, or None if it needs no replay.

    `test_globs` is `tests` in loop.toml. This writes objects, and touches no file and no ref.
    """
    commands = tuple(each for each in map(without_linters, checks) if not does_nothing(each))
    if not commands:
        return None
    change = Change(repo, base, tree, test_globs)
    change.count_as_tests(Helpers(change).paths())
    harness = Harness(checks, lambda path: change.text(change.trees.file(base, path)))
    if _became_es_modules(change):
        return Plan(None, obstacle="the old tests are CommonJS, and the package is no longer")
    old_tests = OldTests(change, harness)
    obstacle = "; ".join(old_tests.obstacles) or None
    if not old_tests.restored:
        return Plan(None, obstacle=obstacle) if obstacle else None
    entries = old_tests.entries | _links_to_moved_files(change, old_tests)
    entries |= _without_linters(change, harness, old_tests.entries)
    restored = tuple(sorted(old_tests.restored))
    replayed = with_entries(repo, tree, entries)
    return Plan(replayed, commands, restored, obstacle, _source_changed(change, old_tests))


def _became_es_modules(change: Change) -> bool:
    """Return whether a package's source and tests went from `require` to `import`."""
    converted: set[str] = set()
    for path in change.files:
        if path.endswith((".js", "package.json")):
            old, new = change.versions(path)
            if is_code(path) and _COMMON_JS.search(old) and new and not _COMMON_JS.search(new):
                converted.add(change.kind_of(path))
            elif _ES_PACKAGE.search(new) and not _ES_PACKAGE.search(old):
                converted.add("package")
    return converted >= {"package", "source", "test"}


def _source_changed(change: Change, old_tests: OldTests) -> bool:
    """Return whether anything but prose is left of the change, once the tests are put back."""
    for path, file in change.files.items():
        entry = old_tests.entries.get(path, file.new)
        texts = {"".join((change.text(each) or "").split()) for each in (entry, file.old)}
        is_manifest = manifests.is_manifest(path) and path in old_tests.restored
        if len(texts) > 1 and not is_manifest and not path.endswith(PROSE):
            return True
    return False


def _links_to_moved_files(change: Change, old_tests: OldTests) -> dict[str, TreeEntry]:
    """Return a link at the old path of what is found by no address that could follow it.

    That is data, a script, and Python under a new root such as `src/`, whose imports stay the same.
    """
    moved = old_tests.moves.files
    links = {old: new for old, new in moved.items() if not is_code(old) or old.endswith(".sh")}
    roots = {_roots(change, old, new) for old, new in moved.items() if old.endswith(".py")}
    for old_root, new_root in sorted(filter(None, roots)):
        links |= {
            old_root + path.removeprefix(new_root): path
            for path, file in change.files.items()
            if path.startswith(new_root) and not file.old and old_tests.entries.get(path, file.new)
        }
    return {
        old: change.write(posixpath.relpath(f"/{new}", posixpath.dirname(f"/{old}")), _LINK_MODE)
        for old, new in links.items()
        if old not in old_tests.entries and not manifests.is_manifest(old)
        if not change.trees.entry(change.tree, old)
        if not any(change.trees.file(change.tree, each) for each in with_parents(old))
    }


def _roots(change: Change, old: str, new: str) -> tuple[str, str] | None:
    """Return the folders from which a moved module was imported and now is, if they differ."""
    old_top, new_top = (path[: path.find("/") + 1] for path in (old, new))
    for roots in (("", new_top), (old_top, ""), (old_top, new_top)):
        if old.removeprefix(roots[0]) == new.removeprefix(roots[1]):
            return roots
    is_new_root = new_top == "src/" and not change.trees.entry(change.base, "src")
    return ("", new_top) if is_new_root else None


def _without_linters(
    change: Change, harness: Harness, entries: Mapping[str, TreeEntry | None]
) -> dict[str, TreeEntry]:
    """Return the recipes and scripts that the checks run, if they had linters to take out."""
    quieter = {}
    for path in (*harness.targets, *harness.shell_scripts):
        entry = entries.get(path, change.trees.file(change.tree, path))
        if not entry or not (text := change.text(entry)):
            continue
        if path in harness.shell_scripts:
            quiet = without_linters(text)
        elif path.endswith("package.json"):
            quiet = manifests.without_lint_scripts(text)
        else:
            quiet = makefile.without_lint_recipes(text)
        if quiet.split() != text.split():
            quieter[path] = change.write(quiet, entry.mode)
    return quieter
