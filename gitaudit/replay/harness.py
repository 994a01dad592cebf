"""Follows the checks through Makefiles and scripts, to find what they run."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from gitaudit.replay.commands import (
    has_build_name,
    has_lint_name,
    has_test_name,
    runs_tests,
    statements,
    without_linters,
    words,
)
from gitaudit.replay.makefile import has_target, included_by, recipes_that_test
from gitaudit.replay.manifests import scripts_of

_MAKEFILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all")
_FOLDER_OPTIONS = ("cd", "-C", "--directory", "--prefix", "--dir", "--cwd", "-w", "--workspace")
_SETTINGS_OPTIONS = ("-c", "--config", "--config-file", "--rcfile", "--require", "--import", "-p")
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|source|exec|python[\d.]*|node|tsx|ruby|perl|run")
_RUNNER_CONFIGS = (
    *("package.json", ".mocharc.json", ".mocharc.yml", "jest.config.json"),
    *(
        f"{runner}.config.{ending}"
        for runner in ("jest", "vitest", "vite")
        for ending in ("js", "cjs", "mjs", "ts", "mts")
    ),
)
_SETUP_FILES = re.compile(r"(?:setupFiles\w*|globalSetup|\brequire)\"?\s*:\s*(\[[^]]*\]|\S+)")
_IMPORTED_SETTINGS = re.compile(
    r"""(?:\bfrom|\brequire\()\s*["'](\.[\w./-]*(?:config|base|shared|preset|test)[\w./-]*)["']"""
)
_LISTS_TESTS = re.compile(
    r"(?i)^(?:.*(?:skip|fail|flaky|deselect|quarantine)[^.]*)(?:\.txt|\.lst)?$"
)
_SAVED_OUTPUT = (".out", ".output", ".stdout", ".err", ".stderr", ".ok", ".ref")
_SHELL_FUNCTION = re.compile(r"^\s*(?:function\s|[\w:-]+\s*\(\))", re.MULTILINE)
_USES_A_RUNNER = re.compile(r"\b(?:pytest|unittest)\b(?!\.mock)|node:test|node:assert")


class Harness:
    """What the checks ran in the parent. `read` returns the parent's text of a file, or None."""

    def __init__(self, checks: Sequence[str], read: Callable[[str], str | None]) -> None:
        self.files: set[str] = set()
        """The scripts, settings and expected outputs that the commands name."""
        self.shell_scripts: set[str] = set()
        self.programs: set[str] = set()
        """Files that the commands run, and which may as well be the code under test."""
        self.targets: dict[str, set[str]] = defaultdict(set)
        """For each Makefile and package.json, the targets or scripts that are called."""
        self.read_with: dict[str, str] = {}
        """For each Makefile, its text and that of those which it includes or is included by."""
        self.shadows: set[str] = set()
        """The Makefiles that make would prefer to the parent's, if they existed."""
        self.absent: set[str] = set()
        """What the commands name and the parent lacks: paths, and `PATH: TARGET`."""
        self._read = read
        self._followed: set[tuple[str, str]] = set()
        for check in checks:
            self._follow(without_linters(check), "")
        for folder in {"", *map(posixpath.dirname, self.targets)}:
            for config in _RUNNER_CONFIGS:
                self._follow_config(read(_join(folder, config)) or "", folder)

    def _follow_config(self, text: str, folder: str) -> None:
        """Note the setup files that a JavaScript runner's config lists, and what it extends."""
        for listed in _SETUP_FILES.findall(text):
            paths = re.findall(r"[\w./-]+\.[cm]?[jt]sx?", listed)
            self.files |= {_join(folder, path.lstrip("/")) for path in paths}
        for name in _IMPORTED_SETTINGS.findall(text):
            if "/src/" not in name:
                endings = ("", ".js", ".cjs", ".mjs", ".ts", ".mts")
                self.files |= {_join(folder, name + ending) for ending in endings}

    def _follow(self, script: str, folder: str, inside: str | None = None) -> None:
        """Note what a script runs. `inside` is its path, if it is a file of its own."""
        if (script, folder) in self._followed:
            return
        self._followed.add((script, folder))
        for statement in statements(script):
            line = [part for word in words(statement) for part in _option_and_value(word)]
            here = folder
            for option, value in pairwise(line):
                if option in _FOLDER_OPTIONS and "$" not in value:
                    here = _join(folder, value)
            if line[:1] == ["cd"]:
                folder = here
                continue
            for substitution in re.findall(r"\$\(([^()]* [^()]*)\)", statement):
                self._follow(substitution, here, inside)
            for position, word in enumerate(line):
                before, after = line[:position], line[position + 1 :]
                program = "make" if word in ("$(MAKE)", "${MAKE}") else word
                if program in _MAKEFILES:
                    self._follow_make(program, after, here)
                elif program in _PACKAGE_MANAGERS:
                    self._follow_package(after, here)
                elif " " in word and before[-1:] == ["-c"]:
                    self._follow(word, here, inside)
                else:
                    self._note_file(word, before, after, here, inside)

    def _follow_make(self, program: str, arguments: list[str], folder: str) -> None:
        names: Sequence[str] = _MAKEFILES[program]
        targets = set()
        for previous, word in zip(["", *arguments], arguments, strict=False):
            if previous in ("-f", "--file"):
                names = [word]
            elif re.fullmatch(r"[A-Za-z][\w:./-]*", word) and previous not in _FOLDER_OPTIONS:
                targets.add(word)
        paths = [_join(folder, name) for name in names]
        for position, path in enumerate(paths):
            if self._read(path) is not None:
                self.shadows.update(paths[:position])
                files = self._with_included(path, folder)
                text = "\n".join(files.values())
                self.read_with |= dict.fromkeys(files, text)
                self.absent |= {f"{path}: {each}" for each in targets if not has_target(text, each)}
                for file in files:
                    self.targets[file] |= targets or {""}
                for recipe in recipes_that_test(text, self.targets[path]):
                    self._follow(without_linters(recipe), folder)
                return
        self.absent.update(paths)

    def _with_included(self, makefile: str, folder: str) -> dict[str, str]:
        """Return the text of a Makefile, and of each that it includes at any depth."""
        files: dict[str, str] = {}
        waiting = [makefile]
        while waiting:
            path = waiting.pop(0)
            if path not in files:
                files[path] = self._read(path) or ""
                waiting += [_join(folder, name) for name in included_by(files[path])]
        return files

    def _follow_package(self, arguments: list[str], folder: str) -> None:
        path = _join(folder, "package.json")
        scripts = scripts_of(self._read(path) or "")
        called = {"test" if word == "t" else word for word in arguments}
        self.absent |= {f"{path}: {name}" for name in called - scripts.keys()}
        for name in called & scripts.keys():
            self.targets[path].add(name)
            if not has_lint_name(name) and not has_build_name(name):
                for each in (f"pre{name}", name, f"post{name}"):
                    self._follow(without_linters(scripts.get(each, "")), folder)

    def _note_file(
        self, word: str, before: list[str], after: list[str], folder: str, inside: str | None
    ) -> None:
        name = re.sub(r"^.*[$)}]\w*/", "", word).partition("::")[0]
        previous = posixpath.basename(before[-1]) if before else ""
        if previous == "-m" and name in ("pytest", "unittest"):
            return  # a new file of that name would stand in for the runner
        if previous in ("-m", "-p"):
            name = name.replace(".", "/") + ".py"
        if not re.fullmatch(r"[\w.][\w./@+-]*", name) or previous.startswith(">"):
            return
        paths = [_join(folder, name), _join(posixpath.dirname(inside or ""), name)]
        path = next((path for path in paths if self._read(path) is not None), None)
        if path is None:
            self.absent.add(paths[0])
            return
        text = self._read(path) or ""
        stem = posixpath.splitext(posixpath.basename(path))[0]
        commands = [each for each in before if "=" not in each and not each.startswith("-")]
        # Anywhere but first, a dot is an argument: a folder, or a pattern.
        is_run = commands in ([], ["."]) or _INTERPRETER.fullmatch(posixpath.basename(commands[-1]))
        shebang = re.match(r"#!.*\b(?:ba|z|da)?sh\b", text)
        is_shell = bool(shebang) or path.endswith((".sh", ".bash")) or previous in ("sh", "bash")
        if not is_run:
            is_setting = previous in _SETTINGS_OPTIONS and runs_tests(" ".join(before))
            is_expected = not {"diff", "cmp"}.isdisjoint(before) and path.endswith(_SAVED_OUTPUT)
            is_named = has_test_name(stem) or _LISTS_TESTS.match(posixpath.basename(path))
            if is_setting or is_expected or is_named:
                self.files.add(path)
            return
        # If nothing is passed to a script, and nothing reads its output, its exit code is all.
        is_verdict = is_shell and not inside and not after and "|" not in before
        # A sourced file with functions may be the code under test. One without holds settings.
        is_verdict |= previous in (".", "source") and not _SHELL_FUNCTION.search(text)
        starts_tests = runs_tests(text) if is_shell else _USES_A_RUNNER.search(text)
        if starts_tests or has_test_name(stem) or (is_verdict and not has_build_name(stem)):
            self.files.add(path)
            if is_shell:
                self.shell_scripts.add(path)
                self._follow(without_linters(text), folder, inside=path)
        else:
            self.programs.add(path)


def _option_and_value(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path)).removeprefix("./").removesuffix(".")
