"""Decides, for each file that a task changed, what of it goes back for the replay."""

import posixpath
import re
from functools import cached_property, partial

from gitaudit.git.diff import SUBMODULE_MODE, FileChange, TreeEntry, tree_entries
from gitaudit.replay import aliases, doctests, go_tests, makefile, manifests
from gitaudit.replay.change import Change, Versions
from gitaudit.replay.follow import followed, from_new_folder, rebased
from gitaudit.replay.go_packages import GoPackages
from gitaudit.replay.harness import Harness
from gitaudit.replay.moves import Moves
from gitaudit.replay.paths import PROSE, is_code, is_named_as_test, stem
from gitaudit.replay.source_tests import with_old_inline_tests
from gitaudit.util.globs import with_parents
from gitaudit.util.text import listed

# With one of these, a new test file can decide how the old ones end.
_REACHES_OTHER_TESTS = re.compile(
    r"^func (?:TestMain|init)\(|\bdef (?:load_tests|setUpModule|setup_module)\b|\bsys\.modules\b"
    r"|\b(?:os\._?[eE]xit|process\.exit|pytest\.exit|atexit)\b|\.only\b|\bf(?:it|describe)\("
    r"|^(?:sys\.exit|setattr)\(|^\s*(?!self\.)\w+(?:\.\w+)+ *=[^=]|\)\.start\(\)|^pytest_plugins"
    r"""|scope=["'](?:session|package)""",
    re.MULTILINE,
)
_EXAMPLE = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|scripts|tools)/")
_OTHER_BUILD_FILES = re.compile(
    r"(?:^|/)(?:pom\.xml|build\.gradle(?:\.kts)?|CMakeLists\.txt|Rakefile|Taskfile\.ya?ml)$"
)


class OldTests:
    def __init__(self, change: Change, harness: Harness) -> None:
        self.entries: dict[str, TreeEntry | None] = {}
        """How the tree to replay differs from the task's."""
        self.restored: set[str] = set()
        """Those of `entries` that call for a replay. A new test file alone does not."""
        self.obstacles: list[str] = []
        self._task = change
        self._harness = harness
        self._came_or_went = {
            stem(path)
            for path, file in change.files.items()
            if change.kind_of(path) == "source" and not (file.old and file.new)
        }
        self._restore()

    @cached_property
    def moves(self) -> Moves:
        return Moves(self._task, self._harness.files)

    @cached_property
    def _new_tests(self) -> dict[str, str]:
        """The new text of each test and harness file that the task wrote."""
        return {
            path: self._task.versions(path).new
            for path, file in self._task.files.items()
            if file.new and self._task.kind_of(path) in ("test", "harness")
        }

    @cached_property
    def _newly_imported(self) -> set[str]:
        source = (path for path in self._task.files if self._task.kind_of(path) == "source")
        files = map(self._task.versions, filter(is_code, source))
        return {module for file in files for module in aliases.newly_imported(file)}

    @cached_property
    def _had_tests(self) -> bool:
        paths = tree_entries(self._task.repo, self._task.base)
        return any(self._task.kind_of(path) == "test" or path.endswith(".rs") for path in paths)

    def _restore(self) -> None:
        source = []
        for path, change in self._task.files.items():
            if any(entry and entry.mode == SUBMODULE_MODE for entry in (change.old, change.new)):
                if self._task.kind_of(f"{path}/") != "source":
                    self.obstacles.append(f"the tests in {path} are a submodule")
            elif path in self._harness.shadows or self._hides_old_tests(change):
                self._put(path, None)
            elif self._is_mixed(change):
                self._restore_parts(change)
            elif self._is_whole(change):
                self._restore_file(change)
            else:
                source.append(change)
        self._restore_inline_tests(source)
        self._note_shared_files(source)
        self._note_new_harness()
        # A file or a link may now stand where the old tests had a folder.
        for path in [path for path, entry in self.entries.items() if entry]:
            self.entries |= {
                each: None for each in with_parents(path)[:-1] if each in self._task.files
            }

    def _hides_old_tests(self, change: FileChange) -> bool:
        """Return whether a new go.mod takes an old folder out of the module that is tested."""
        folder, name = posixpath.split(change.path)
        if name != "go.mod" or change.old or not folder:
            return False
        modules = [posixpath.join(each, name) for each in ["", *with_parents(folder)]]
        is_inside = any(self._task.trees.file(self._task.base, module) for module in modules)
        return is_inside and self._task.trees.entry(self._task.base, folder) is not None

    def _is_mixed(self, change: FileChange) -> bool:
        """Return whether only parts of the file are harness."""
        path = change.path
        if not change.new or self._task.kind_of(path) in ("test", "data"):
            return False
        is_make = makefile.is_makefile(path) or path in self._harness.targets
        return manifests.is_manifest(path) or is_make

    def _is_whole(self, change: FileChange) -> bool:
        """Return whether all of the file is the tests', as is a page whose doctests changed."""
        path = change.path
        if self._task.kind_of(path) != "source" or path in self._harness.files:
            return True
        if path in self._harness.programs and _EXAMPLE.search(path):
            return _lost_lines(self._task.versions(path), r"\bassert")
        if not change.new or not path.endswith((*PROSE, ".txt")):
            return False
        old, new = map(doctests.examples_in, self._task.versions(path))
        return bool(old) and f"{old}\n" not in f"{new}\n"

    def _restore_file(self, change: FileChange) -> None:
        path = change.path
        if path in self.entries:
            return
        if change.old:
            old, new = self._task.versions(change.path)
            if (
                change.new
                and path in self._harness.shell_scripts
                and self._follows_source(old, new)
            ):
                return
            home = path if change.new else self.moves.home_of(path)
            is_data = self._task.kind_of(path) == "data" and not path.endswith(PROSE)
            text = old if is_data else self._as_it_is_now(path, home, old)
            entry = change.old if text == old else self._task.write(text, change.old.mode)
            if entry != change.new:
                self._put(home, entry)
        elif self._had_tests and self._harness.absent.isdisjoint(self._new_folders(path)):
            self.entries[path] = None
            if self._affects_old_tests(change):
                self.restored.add(path)

    def _as_it_is_now(self, path: str, home: str, old: str) -> str:
        """Return an old test or harness file, as it would reach the new source from `home`."""
        folder = posixpath.dirname(home)
        new = self._task.versions(home).new if home in self._task.files else ""
        if home != path:
            old = from_new_folder(Versions(old, new), posixpath.dirname(path), folder)
        if path.endswith("_test.go"):
            packages = GoPackages(self._task, self.moves)
            old, moved = packages.split(path, folder, Versions(old, new), self._new_tests)
            self.entries |= moved
            self.restored |= moved.keys()
        elif path.endswith(".go"):
            old = go_tests.with_new_methods(Versions(old, new))
        if self._task.kind_of(path) == "harness":
            old = aliases.with_new_aliases(Versions(old, new), self._newly_imported)
        others = (
            rebased(text, posixpath.dirname(path), folder) for path, text in self._new_tests.items()
        )
        return followed(self.moves, Versions(old, new), others)

    def _restore_parts(self, change: FileChange) -> None:
        path = change.path
        old, new = self._task.versions(change.path)
        old = followed(self.moves, Versions(old, new))
        if path.endswith("package.json"):
            old = aliases.with_new_aliases(Versions(old, new), self._newly_imported)
        called = self._harness.targets.get(path, set())
        others = self._harness.read_with.get(path, "")
        text = new
        try:
            if not manifests.is_manifest(path):
                if (old and any(map(makefile.is_makefile, self._harness.targets))) or called:
                    text = makefile.with_old_tests(old, new, called, self._follows_source, others)
            elif old or self._may_configure_old_tests(path):
                text = manifests.with_old_settings(path, old, new)
                if text != new and not self._had_tests:
                    text = new
                if is_code(path):  # Vite's config
                    text = aliases.without_stand_ins(Versions(old, text), self._newly_imported)
                if path.endswith("Cargo.toml"):
                    text = manifests.with_old_crates(text, old, partial(self._has_crate, path))
                if path.endswith("package.json"):
                    text = manifests.with_old_scripts(old, text, called, self._follows_source)
        except ValueError:
            self.obstacles.append(f"the test settings in {path} cannot be told from the rest")
        if text != new:
            assert change.new
            self._put(path, self._task.write(text, change.new.mode))

    def _restore_inline_tests(self, source: list[FileChange]) -> None:
        paths = [change.path for change in source]
        inline = with_old_inline_tests(self._task, lambda: self.moves, paths)
        self.entries |= inline.entries
        self.restored |= inline.restored
        if inline.inseparable:
            self.obstacles.append(
                f"tests share a file with the code in {listed(inline.inseparable)}"
            )

    def _note_shared_files(self, source: list[FileChange]) -> None:
        for change in source:
            file = self._task.versions(change.path)
            if change.path in self._harness.programs and _lost_lines(file, r"\bassert"):
                self.obstacles.append(f"tests share a file with the code in {change.path}")
            elif _OTHER_BUILD_FILES.search(change.path) and _touches_tests(file):
                self.obstacles.append(f"the test settings in {change.path} cannot be put back")

    def _note_new_harness(self) -> None:
        """Note an obstacle if the task wrote the very script or target that a check runs."""
        for name in sorted(self._harness.absent):
            path, _, target = name.partition(": ")
            if not (change := self._task.files.get(path)) or not change.new:
                continue
            text = self._task.text(change.new) or ""
            if path.endswith("package.json"):
                is_new = target in manifests.scripts_of(text)
            elif target:
                is_new = makefile.has_target(text, target)
            else:
                is_new = makefile.is_makefile(path) or path.endswith(".sh")
            if is_new and self._had_tests:
                self.obstacles.append(f"the checks run {name}, which this task wrote")

    def _affects_old_tests(self, added: FileChange) -> bool:
        kind = self._task.kind_of(added.path)
        if kind == "data":
            return False
        text = self._task.text(added.new) or ""
        if kind == "test" and is_named_as_test(added.path):
            return bool(_REACHES_OTHER_TESTS.search(text))
        return kind == "harness" or bool(text.strip())  # a helper can shadow the code under test

    def _may_configure_old_tests(self, new_manifest: str) -> bool:
        """Return whether a new manifest stands above old files, and not in a new package."""
        folder = posixpath.dirname(new_manifest).removesuffix(".cargo").rstrip("/")
        return not folder or self._task.trees.entry(self._task.base, folder) is not None

    def _has_crate(self, workspace: str, member: str) -> bool:
        path = posixpath.join(posixpath.dirname(workspace), member, "Cargo.toml")
        return self._task.trees.file(self._task.tree, posixpath.normpath(path)) is not None

    def _new_folders(self, path: str) -> list[str]:
        """Return a new file's path, and those of its folders that the parent lacks."""
        return [
            each for each in with_parents(path) if not self._task.trees.entry(self._task.base, each)
        ]

    def _follows_source(self, old: str, new: str) -> bool:
        """Return whether two commands differ only in source files that the task adds or removes."""

        def others(text: str) -> list[str]:
            return [
                word
                for word in text.replace("\\\n", " ").split()
                if not (re.fullmatch(r"[\w./]+\.(?!sh$|mk$)\w+", word))
                or stem(word) not in self._came_or_went
            ]

        return old != new and others(old) == others(new)

    def _put(self, path: str, entry: TreeEntry | None) -> None:
        self.entries[path] = entry
        self.restored.add(path)


def _lost_lines(file: Versions, pattern: str) -> bool:
    return any(re.search(pattern, line) for line in file.lost_lines())


def _touches_tests(file: Versions) -> bool:
    undone = Versions(file.new, file.old)
    return _lost_lines(file, r"(?i)test") or _lost_lines(
        undone, r"(?i)skip|exclude|ignore|enabled|\|\|"
    )
