"""Finds the programs and toolchains in the home folder that a build needs to see."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import gitaudit
from gitaudit.agents.adapter import expand
from gitaudit.sandbox.paths import innermost, is_in_work_tree, own_python, path_outside

_DATA = "${XDG_DATA_HOME:-~/.local/share}"
_VERSION_MANAGERS = (
    "${ASDF_DATA_DIR:-~/.asdf}",
    f"${{MISE_DATA_DIR:-{_DATA}/mise}}",
    "${XDG_STATE_HOME:-~/.local/state}/mise/trusted-configs",
    "${PYENV_ROOT:-~/.pyenv}",
    f"${{UV_PYTHON_INSTALL_DIR:-{_DATA}/uv/python}}",
    f"{_DATA}/uv/tools",
    f"{_DATA}/virtualenvs",
    "${WORKON_HOME:-~/.virtualenvs}",
    "~/.conda/envs",
    "~/.pixi/envs",
    "${NVM_DIR:-~/.nvm}",
    f"${{FNM_DIR:-{_DATA}/fnm}}",
    "${VOLTA_HOME:-~/.volta}",
    f"${{PNPM_HOME:-{_DATA}/pnpm}}/.tools",  # the versions of pnpm that projects pin
    "${NODENV_ROOT:-~/.nodenv}",
    "${RUSTUP_HOME:-~/.rustup}",
    "${GOENV_ROOT:-~/.goenv}",
    "${GVM_ROOT:-~/.gvm}",
    "~/sdk",  # where Go's own downloader puts other versions
    "${SDKMAN_DIR:-~/.sdkman}",
    "~/.jenv",
    "~/.jdks",
    "~/.gradle/jdks",
    "${RBENV_ROOT:-~/.rbenv}",
    "~/.rvm",
    "~/.rubies",
    "~/.gem/ruby",
    f"{_DATA}/gem/ruby",
    "~/.ghcup",
    "~/.opam",
    "~/.julia/juliaup",
    *("~/.tool-versions", "~/.python-version", "~/.nvmrc", "~/.node-version", "~/.ruby-version"),
)
# Each names a toolchain's folder, or a file of certificate authorities.
_PATH_VARIABLES = (
    *("JAVA_HOME", "MAVEN_HOME", "GOROOT", "DOTNET_ROOT", "ANDROID_HOME", "FLUTTER_ROOT"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "GEM_HOME", "PLAYWRIGHT_BROWSERS_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"),
)
# Folders that many programs share, so that none of them is one program's prefix.
_SHARED = ("~/.local", "~/.local/state", "~/.config", "~/.cache", "~/Library", _DATA)
# What a program needs of a prefix that also holds other things.
_CODE_FOLDERS = ("bin", "sbin", "lib", "lib64", "libexec", "include")
_SCRIPT_SUFFIXES = (
    ".sh",
    ".bash",
    ".zsh",
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".rb",
    ".pl",
    ".jar",
)
_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl")


def is_script(path: Path) -> bool:
    """Return whether `path` is a file that can be run, by itself or by an interpreter."""
    return os.path.isfile(path) and (path.suffix in _SCRIPT_SUFFIXES or os.access(path, os.X_OK))


def toolchain_paths(root: str, hidden: list[str], commands: Iterable[str]) -> list[str]:
    """Return what must be shown of the `hidden` folders for PATH and `commands` to work.

    No symlink in the work tree at `root` is trusted, since an agent may have made it.
    """
    finder = _Finder(hidden)
    for path in _VERSION_MANAGERS:
        finder.add(expand(path))
    for name in _PATH_VARIABLES:
        if not is_in_work_tree(os.environ.get(name, ""), root):
            finder.add(Path(os.environ[name]))
    finder.add(Path(gitaudit.__path__[0]))
    for folder in own_python():
        finder.add_prefix(Path(folder))
    for folder in dict.fromkeys(path_outside(root)):
        finder.add_program_folder(Path(folder))
    for command in commands:
        for program in named_programs(command, root):
            finder.add_program(program)
    for settings in Path(root).glob("*/pyvenv.cfg"):
        python = Path(os.path.realpath(settings.parent / "bin/python"))
        if any(python.parent.parent.glob("lib/python3*/os.py")):  # else it may lead anywhere
            finder.add_prefix(python.parent.parent)
    return [str(path) for path in finder.found]


class _Finder:
    """Collects paths as they are spelled, so that the symlinks on the way can be shown too."""

    def __init__(self, hidden: list[str]) -> None:
        self.found: set[Path] = set()
        self._hidden = hidden
        self._shared = {*hidden, *(os.path.realpath(expand(path)) for path in _SHARED)}
        self._real_found: set[str] = set()

    def add(self, path: Path) -> None:
        real = os.path.realpath(path)
        if os.path.exists(real) and real not in self._shared:
            self.found.add(path)
            if innermost(real, self._hidden):
                self._real_found.add(real)

    def add_program_folder(self, folder: Path) -> None:
        """Add a folder on PATH, with its prefix and the programs that it links to."""
        real = Path(os.path.realpath(folder))
        self._add_folder_of_programs(real)
        self.add(folder)
        # Scripts name their interpreters, but those of a whole installation need nothing else.
        reads_scripts = self._is_hidden(real.parent)
        with suppress(OSError), os.scandir(real) as entries:
            for entry in entries:
                # Most of the system's links only give a neighbour a second name.
                if reads_scripts or (entry.is_symlink() and "/" in os.readlink(entry)):
                    self._follow(Path(entry))

    def add_program(self, program: Path) -> None:
        self._follow(program)
        self.add(program)

    def add_prefix(self, prefix: Path) -> None:
        """Add all of an installation. Of a folder that holds more, add only the code."""
        is_own = os.path.realpath(prefix) not in self._shared and not os.path.exists(
            prefix / ".git"
        )
        if is_own and any(os.path.isdir(prefix / name) for name in ("lib", "libexec")):
            self.add(prefix)
        else:
            for name in _CODE_FOLDERS:
                self.add(prefix / name)
        if os.path.exists(prefix / "pyvenv.cfg"):
            self._follow(prefix / "bin/python")

    def _follow(self, program: Path) -> None:
        """Add the file that `program` leads to, its prefix and its interpreter."""
        real = Path(os.path.realpath(program))
        if program in self.found or not innermost(str(real), self._hidden) or not is_script(real):
            return
        is_new = self._is_hidden(real)
        self.add(program)
        if is_new:
            self._add_folder_of_programs(real.parent)
        if interpreter := _interpreter_of(real):
            self._add_folder_of_programs(interpreter.parent)  # a virtualenv, perhaps
            self._follow(interpreter)

    def _add_folder_of_programs(self, folder: Path) -> None:
        if not innermost(os.path.realpath(folder), self._hidden):
            return
        if "node_modules" in folder.parts:
            self.add(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
        elif folder.name in ("bin", "sbin", "shims"):
            self.add_prefix(folder.parent)
        elif os.path.isdir(folder / "lib"):
            self.add_prefix(folder)
        elif folder.parent.name == "versions":  # as Cursor's installer lays it out
            self.add(folder)

    def _is_hidden(self, path: Path) -> bool:
        return len(innermost(str(path), self._hidden)) > len(innermost(str(path), self._real_found))


def _interpreter_of(script: Path) -> Path | None:
    with suppress(OSError), script.open("rb") as file:
        if shebang := re.match(rb"#! *(/[^\s\0]+)", file.read(256)):
            return Path(os.fsdecode(shebang[1]))
    return None


def named_programs(command: str, root: str) -> Iterator[Path]:
    """Yield the programs and scripts outside the work tree that a command line names by path."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    previous = ""
    with suppress(ValueError):  # a quote that is not closed is for the shell to report
        for word in lexer:
            path = os.path.join(root, os.path.expanduser(os.path.expandvars(word)))
            follows_interpreter = _INTERPRETER.fullmatch(os.path.basename(previous))
            previous = word
            if "/" not in word or is_in_work_tree(path, root):
                continue
            is_plain_file = os.path.isfile(path) and not os.path.islink(path)
            if is_script(Path(os.path.realpath(path))) or (follows_interpreter and is_plain_file):
                yield Path(os.path.normpath(path))
