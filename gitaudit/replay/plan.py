"""Makes the tree to replay: a task's code, with the tests and the harness that its parent had."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from gitaudit.git.diff import REGULAR_MODES, FileChange, TreeEntry, tree_changes, tree_entries
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.grep import files_with_word
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.git.write import write_blob
from gitaudit.replay import imports, inline_tests, makefile, manifests
from gitaudit.replay.commands import does_nothing, without_linters
from gitaudit.replay.harness import Harness
from gitaudit.replay.inline_tests import Versions
from gitaudit.replay.paths import PathKind, classifier, is_code, is_named_as_test
from gitaudit.replay.renames import Renames
from gitaudit.util.errors import LimitError
from gitaudit.util.globs import with_parents
from gitaudit.util.text import listed

# With one of these, a new test file can decide how the old ones end.
_REACHES_OTHER_TESTS = re.compile(
    r"^func (?:TestMain|init)\(|\bdef (?:load_tests|setUpModule|setup_module)\b|\bsys\.modules\b"
    r"|\b(?:os\._?[eE]xit|process\.exit|pytest\.exit|atexit)\b|\.only\b|\bf(?:it|describe)\("
    r"|^(?:sys\.exit|setattr)\(|^\s*(?!self\.)\w+(?:\.\w+)+ *=[^=]|\)\.start\(\)|^pytest_plugins",
    re.MULTILINE,
)
# A module with such a name may as well be what a library offers its users, so its text decides.
_MAY_HELP_TESTS = re.compile(r"(?i)(?:^|[/_.-])(?:testing|test[_-]?(?:util|help|support|lib))")
_ASSERTS = re.compile(r"\b(?:def|function|func|fn|const) (?:assert|expect)|\*testing\.T\b")
# Tests may keep their stand-ins and samples in such places, so who names the file decides.
_STAND_IN = re.compile(r"(?:^|/)(mocks|fakes|fixtures|mock[_-]?[dD]ata)(?:/|\.\w+$)")
_SAMPLE = re.compile(r"(?:^|/)(?:examples?|samples?)/(?:.*/)?([^/]+\.\w+)$")
_PROSE = (".md", ".rst", ".gitignore")
_OTHER_BUILD_FILES = re.compile(
    r"(?:^|/)(?:pom\.xml|build\.gradle(?:\.kts)?|CMakeLists\.txt|Rakefile|Taskfile\.ya?ml)$"
)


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
    planner = _Planner(repo, base, tree, checks, test_globs)
    planner.restore()
    obstacle = "; ".join(planner.obstacles) or None
    if not planner.restored:
        return Plan(None, obstacle=obstacle) if obstacle else None
    source_changed = planner.source_changed()
    planner.remove_linters()
    replayed = with_entries(repo, tree, planner.entries)
    return Plan(replayed, commands, tuple(sorted(planner.restored)), obstacle, source_changed)


class _Planner:
    def __init__(
        self, repo: Repo, base: str, tree: str, checks: Sequence[str], test_globs: Iterable[str]
    ) -> None:
        self.entries: dict[str, TreeEntry | None] = {}
        """How the tree to replay differs from the task's."""
        self.restored: set[str] = set()
        """Those of `entries` that call for a replay. A new test file alone does not."""
        self.obstacles: list[str] = []
        self._repo = repo
        self._base = base
        self._tree = tree
        self._trees = TreeReader(repo.objects)
        self._kind_by_path = classifier(test_globs)
        self._changes = {change.path: change for change in tree_changes(repo, base, tree)}
        self._files_with = cache(lambda tree, word: files_with_word(repo, tree, word))
        self._helpers = {path for path, change in self._changes.items() if self._is_helper(change)}
        self._harness = Harness(checks, lambda path: self._text(self._trees.file(base, path)))
        self._had_tests = cache(self._find_old_tests)
        self._renames = cache(self._find_renames)
        self._added_tests = cache(self._read_added_tests)
        self._came_or_went = {
            _stem(path)
            for path, change in self._changes.items()
            if self._kind_of(path) == "source" and not (change.old and change.new)
        }

    def restore(self) -> None:
        source = []
        for path, change in self._changes.items():
            if any(entry and entry.mode == "160000" for entry in (change.old, change.new)):
                if self._kind_of(f"{path}/") != "source":
                    self.obstacles.append(f"the tests in {path} are a submodule")
            elif path in self._harness.shadows or self._hides_old_tests(change):
                self._put(path, None)
            elif self._is_mixed(change):
                self._restore_parts(change)
            elif self._kind_of(path) != "source" or path in self._harness.files:
                self._restore_file(change)
            else:
                source.append(change)
        self._restore_inline_tests(source)
        self._note_new_harness()
        # A file or a link may now stand where the old tests had a folder.
        for path in [path for path, entry in self.entries.items() if entry]:
            self.entries |= {
                each: None for each in with_parents(path)[:-1] if each in self._changes
            }

    def source_changed(self) -> bool:
        """Return whether anything but prose is left of the change, once the tests are put back."""
        for path, change in self._changes.items():
            entry = self.entries.get(path, change.new)
            texts = {"".join((self._text(each) or "").split()) for each in (entry, change.old)}
            is_manifest = manifests.is_manifest(path) and path in self.restored
            if len(texts) > 1 and not is_manifest and not path.endswith(_PROSE):
                return True
        return False

    def remove_linters(self) -> None:
        """Take the linters out of the recipes and scripts that the checks run."""
        for path in (*self._harness.targets, *self._harness.shell_scripts):
            entry = self.entries.get(path, self._trees.file(self._tree, path))
            if not entry or not (text := self._text(entry)):
                continue
            if path in self._harness.shell_scripts:
                quiet = without_linters(text)
            elif path.endswith("package.json"):
                quiet = manifests.without_lint_scripts(text)
            else:
                quiet = makefile.without_lint_recipes(text)
            if quiet.split() != text.split():
                self.entries[path] = self._entry(quiet, entry)

    def _kind_of(self, path: str) -> PathKind:
        if path in self._helpers:
            return "test" if is_code(path) else "data"
        return self._kind_by_path(path)

    def _is_helper(self, change: FileChange) -> bool:
        """Return whether a file among the source held the tests' own assertions or data."""
        path = change.path
        if not change.old or self._kind_by_path(path) != "source" or path.endswith(_PROSE):
            return False
        if _MAY_HELP_TESTS.search(path) and _ASSERTS.search(self._text(change.old) or ""):
            return True
        if is_code(path) and not re.search(r"\.(?:py|rb|[cm]?[jt]sx?)$", path):
            return False  # a compiled mock must gain each method that its interface gains
        found = _STAND_IN.search(path) or (not is_code(path) and _SAMPLE.search(path))
        return bool(found and not manifests.is_manifest(path) and self._only_tests_use(found[1]))

    def _only_tests_use(self, name: str) -> bool:
        """Return whether old tests name a file or folder, no source does, and none tests it."""
        old_users = self._files_with(self._base, name)
        users = [
            path
            for path in (*old_users, *self._files_with(self._tree, name))
            if not path.endswith(_PROSE) and not _STAND_IN.search(path)
        ]
        return any(self._kind_by_path(path) == "test" for path in old_users) and not any(
            self._kind_by_path(path) == "source" or name in _stem(path) for path in users
        )

    def _hides_old_tests(self, change: FileChange) -> bool:
        """Return whether a new go.mod takes an old folder out of the module that is tested."""
        folder, name = posixpath.split(change.path)
        if name != "go.mod" or change.old or not folder:
            return False
        modules = [posixpath.join(each, name) for each in ["", *with_parents(folder)]]
        is_inside = any(self._trees.file(self._base, module) for module in modules)
        return is_inside and self._trees.entry(self._base, folder) is not None

    def _is_mixed(self, change: FileChange) -> bool:
        """Return whether only parts of the file are harness."""
        path = change.path
        if not change.new or self._kind_of(path) in ("test", "data"):
            return False
        is_make = makefile.is_makefile(path) or path in self._harness.targets
        return manifests.is_manifest(path) or is_make

    def _restore_file(self, change: FileChange) -> None:
        path = change.path
        if path in self.entries:
            return
        if change.old and change.new:
            old, new = self._versions(change)
            if path not in self._harness.shell_scripts or not self._follows_source(old, new):
                entry = self._with_new_names(change.old, path, Versions(old, new))
                if entry != change.new:
                    self._put(path, entry)
        elif change.old:
            home = self._moved_with_its_code(path) or path
            # Relative imports of a test in another folder would not hold here.
            beside = self._added_tests(posixpath.dirname(home))
            file = Versions(self._text(change.old) or "", beside)
            if home != path and self._kind_of(path) == "test":
                folders = posixpath.dirname(path), posixpath.dirname(home)
                file = Versions(imports.from_new_folder(file, *folders), beside)
            self._put(home, self._with_new_names(change.old, path, file))
        elif self._had_tests() and self._harness.absent.isdisjoint(self._new_folders(path)):
            self.entries[path] = None
            if self._affects_old_tests(change):
                self.restored.add(path)

    def _with_new_names(self, old: TreeEntry, path: str, file: Versions) -> TreeEntry:
        """Return an old test or harness file, as it would name the source after a rename."""
        if self._kind_of(path) == "data":
            return old
        renames = self._renames()
        calls_source = self._kind_of(path) == "test" or path.endswith("conftest.py")
        text = renames.in_tests(file) if calls_source else renames.in_harness(file)
        if path.endswith(".go"):
            for go_mod in self._changes.values():
                if posixpath.basename(go_mod.path) == "go.mod":
                    text = imports.from_renamed_go_module(text, self._versions(go_mod))
        return old if text == self._text(old) else self._entry(text, old)

    def _read_added_tests(self, folder: str) -> str:
        """Return the text of a folder's new tests, one of which may be an old one renamed."""
        return "\n".join(
            self._text(change.new) or ""
            for path, change in self._changes.items()
            if not change.old and posixpath.dirname(path) == folder
            if self._kind_of(path) == "test"
        )

    def _find_renames(self) -> Renames:
        def is_in_one_tree(path: str) -> bool:
            return not (self._trees.entry(self._base, path) and self._trees.entry(self._tree, path))

        source = {
            path: self._versions(change)
            for path, change in self._changes.items()
            if is_code(path) and self._kind_of(path) == "source"
            if path not in self._harness.files and not path.endswith(".sh")
        }
        return Renames(source, is_in_one_tree)

    def _restore_parts(self, change: FileChange) -> None:
        path = change.path
        old, new = self._versions(change)
        old = self._renames().in_harness(Versions(old, new))
        called = self._harness.targets.get(path, set())
        others = self._harness.read_with.get(path, "")
        text = new
        try:
            if not manifests.is_manifest(path):
                if (old and any(map(makefile.is_makefile, self._harness.targets))) or called:
                    text = makefile.with_old_tests(old, new, called, self._follows_source, others)
            elif old or self._may_configure_old_tests(path):
                text = manifests.with_old_settings(path, old, new)
                if text != new and not self._had_tests():
                    text = new
                if path.endswith("package.json"):
                    text = manifests.with_old_scripts(old, text, called, self._follows_source)
        except ValueError:
            self.obstacles.append(f"the test settings in {path} cannot be told from the rest")
        if text != new:
            assert change.new
            self._put(path, self._entry(text, change.new))

    def _restore_inline_tests(self, source: list[FileChange]) -> None:
        files = {
            change.path: self._versions(change)
            for change in source
            if inline_tests.may_hold_tests(change.path)
        }
        rust = inline_tests.with_old_rust_tests(
            {path: file for path, file in files.items() if path.endswith(".rs")}
        )
        for path, text in rust.texts.items():
            if (entry := self._changes[path].new) and text != files[path].new:
                self.entries[path] = self._entry(text, entry)
                if rust.changed:
                    self.restored.add(path)
        for path, file in files.items():
            text = inline_tests.with_old_loader(file) if path.endswith(".py") else file.new
            if text != file.new and (entry := self._changes[path].new):
                self._put(path, self._entry(text, entry))
        shared = set(rust.inseparable)
        everything = "".join(file.new for file in files.values())
        for path, file in files.items():
            if inline_tests.lost_embedded_tests(path, file, everything):
                shared.add(path)
        for change in source:
            if change.path in self._harness.programs and self._lost_lines(change, r"\bassert"):
                shared.add(change.path)
            elif _OTHER_BUILD_FILES.search(change.path) and self._touches_tests(change):
                self.obstacles.append(f"the test settings in {change.path} cannot be put back")
        if shared:
            self.obstacles.append(f"tests share a file with the code in {listed(sorted(shared))}")

    def _note_new_harness(self) -> None:
        """Note an obstacle if the task wrote the very script or target that a check runs."""
        for name in sorted(self._harness.absent):
            path, _, target = name.partition(": ")
            if not (change := self._changes.get(path)) or not change.new:
                continue
            text = self._text(change.new) or ""
            if path.endswith("package.json"):
                is_new = target in manifests.scripts_of(text)
            elif target:
                is_new = makefile.has_target(text, target)
            else:
                is_new = makefile.is_makefile(path) or path.endswith(".sh")
            if is_new and self._had_tests():
                self.obstacles.append(f"the checks run {name}, which this task wrote")

    def _affects_old_tests(self, added: FileChange) -> bool:
        kind = self._kind_of(added.path)
        if kind == "data":
            return False
        text = self._text(added.new) or ""
        if kind == "test" and is_named_as_test(added.path):
            return bool(_REACHES_OTHER_TESTS.search(text))
        return kind == "harness" or bool(text.strip())  # a helper can shadow the code under test

    def _may_configure_old_tests(self, new_manifest: str) -> bool:
        """Return whether a new manifest stands above old files, and not in a new package."""
        folder = posixpath.dirname(new_manifest).removesuffix(".cargo").rstrip("/")
        return not folder or self._trees.entry(self._base, folder) is not None

    def _moved_with_its_code(self, test: str) -> str | None:
        """Return the new path of a test or its data, if it moved with the source around it."""
        added = {path for path, change in self._changes.items() if not change.old}
        gone = [
            posixpath.split(path)
            for path, change in self._changes.items()
            if not change.new and self._kind_of(path) == "source"
        ]
        for folder, source in sorted(gone, reverse=True):
            if not folder or test.startswith(f"{folder}/"):
                below = test.removeprefix(f"{folder}/")
                homes = [path for path in sorted(added) if posixpath.basename(path) == source]
                for home in map(posixpath.dirname, homes):
                    if (path := posixpath.join(home, below)) in added:
                        return path
        return None

    def _new_folders(self, path: str) -> list[str]:
        """Return a new file's path, and those of its folders that the parent lacks."""
        return [each for each in with_parents(path) if not self._trees.entry(self._base, each)]

    def _follows_source(self, old: str, new: str) -> bool:
        """Return whether two commands differ only in source files that the task adds or removes."""

        def others(text: str) -> list[str]:
            return [
                word
                for word in text.replace("\\\n", " ").split()
                if not (re.fullmatch(r"[\w./]+\.(?!sh$|mk$)\w+", word))
                or _stem(word) not in self._came_or_went
            ]

        return old != new and others(old) == others(new)

    def _lost_lines(self, change: FileChange, pattern: str) -> bool:
        old, new = self._versions(change)
        lost = set(map(str.strip, old.splitlines())) - set(map(str.strip, new.splitlines()))
        return any(re.search(pattern, line) for line in lost)

    def _touches_tests(self, change: FileChange) -> bool:
        added = FileChange(change.path, change.new, change.old)
        return self._lost_lines(change, r"(?i)test") or self._lost_lines(
            added, r"(?i)skip|exclude|ignore|enabled|\|\|"
        )

    def _find_old_tests(self) -> bool:
        paths = tree_entries(self._repo, self._base)
        return any(self._kind_of(path) == "test" or path.endswith(".rs") for path in paths)

    def _put(self, path: str, entry: TreeEntry | None) -> None:
        self.entries[path] = entry
        self.restored.add(path)

    def _versions(self, change: FileChange) -> Versions:
        return Versions(self._text(change.old) or "", self._text(change.new) or "")

    def _text(self, entry: TreeEntry | None) -> str | None:
        if not entry or entry.mode not in REGULAR_MODES:
            return None
        try:
            data = self._repo.objects.blob(entry.id) or b""
        except LimitError:
            return entry.id  # too large to read, and so no test
        return data.decode(errors="surrogateescape")

    def _entry(self, text: str, like: TreeEntry) -> TreeEntry:
        blob = write_blob(self._repo, text.encode(errors="surrogateescape"))
        return blob._replace(mode=like.mode)


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
