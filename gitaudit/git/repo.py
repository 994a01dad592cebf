"""Starts every git process, with the user's settings that could distort its output turned off."""

import os
import subprocess
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from io import BufferedReader
from typing import IO, NamedTuple, Self

from gitaudit.git.commit import Commit
from gitaudit.util.errors import GitauditError, LimitError

MAX_COMMIT_BYTES = 4_000_000
MAX_BLOB_BYTES = 32_000_000

# What `git rev-parse --local-env-vars` lists, and what receive-pack adds for its hooks.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NAMESPACE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
_FIXED_VARIABLES = {
    "LC_ALL": "C",
    "GIT_NO_REPLACE_OBJECTS": "1",  # a pushed refs/replace/* would swap the commit being judged
    "GIT_OPTIONAL_LOCKS": "0",  # a reader must not take the index lock from a live loop
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",  # a file may be called `*` or `:(top)`
    "GIT_GLOB_PATHSPECS": "0",
    "GIT_ICASE_PATHSPECS": "0",
}
_FIXED_SETTINGS = (
    "color.ui=false",
    "core.fsmonitor=false",  # names a program, which a repository made by an agent could set
    "core.quotePath=false",
    "core.safecrlf=false",  # with it, git will not store a file for its line endings
    "diff.ignoreSubmodules=none",
    "diff.noprefix=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
)
# For bulk readers. Git would otherwise keep every pack that it touches mapped, whole.
SMALL_MAPS = ("-c", "core.packedGitWindowSize=8m", "-c", "core.packedGitLimit=64m")
_CAT_FILE = (*SMALL_MAPS, "cat-file", "--batch")
_GIT = ["git", *(word for setting in _FIXED_SETTINGS for word in ("-c", setting))]
_named_folders: set[str] = set()


class GitError(GitauditError):
    """Git failed; the message holds what it said."""


def environment_outside_git() -> dict[str, str]:
    """Return the environment for another repository, an agent, a check or a generator."""
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def enter_folder(path: str) -> None:
    """Make `path` the current folder, which `Repo.open` then treats as named by the user."""
    os.chdir(path)
    _named_folders.add(os.getcwd())


def config_parameters(settings: Mapping[str, str]) -> str:
    """Return settings as GIT_CONFIG_PARAMETERS, which needs quotes even where a shell would not."""

    def quoted(word: str) -> str:
        return "'" + word.replace("'", r"'\''") + "'"

    return " ".join(f"{quoted(key)}={quoted(value)}" for key, value in settings.items())


class Repo:
    """One repository. Git runs at the root of the work tree, so paths are from the root."""

    def __init__(self, folder: str, environment: Mapping[str, str]) -> None:
        self.folder = folder
        self._environment = {**environment, **_FIXED_VARIABLES}

    @classmethod
    def open(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """Open the repository that holds `path`, or else the current folder.

        A bare repository that the user named opens even under `safe.bareRepository=explicit`.
        """
        is_named = path is not None or os.getcwd() in _named_folders
        path = "." if path is None else path
        if not os.path.isdir(path):
            raise GitauditError(f"{os.fspath(path)} is not a folder", "Check the path.")
        repo = cls(os.path.realpath(path), environment_outside_git())
        question = ("rev-parse", "--is-bare-repository", "--show-cdup")
        found = repo.attempt(*question)
        if os.fsencode(f"cannot use bare repository '{repo.folder}' ") in found.stderr:
            if not is_named:
                raise GitError(
                    f"{repo.folder} is a bare repository, and safe.bareRepository is explicit",
                    "If you trust it, name it: `gitaudit -C . COMMAND`.",
                )
            # Not GIT_DIR, which would also switch off git's check of who owns the repository.
            repo = repo.with_settings({"safe.bareRepository": "all"})
            found = repo.attempt(*question)
        if found.returncode:
            said = os.fsdecode(found.stderr).strip().removeprefix("fatal: ")
            if not said.startswith("not a git repository"):
                raise GitError(said)
            raise GitauditError(
                f"{repo.folder} is not in a git repository",
                "Go to one, name one with `gitaudit -C PATH`, or make one with `git init`.",
            )
        bare, _, up = os.fsdecode(found.stdout).partition("\n")
        repo.bare = bare == "true"
        repo.folder = os.path.normpath(os.path.join(repo.folder, up.rstrip("\n")))
        return repo

    @classmethod
    def of_hook(cls) -> Self:
        """Open the repository that ran this hook, with the index and quarantine that git named."""
        repo = cls(os.getcwd(), os.environ)
        if os.path.isdir(git_dir := os.environ.get("GIT_DIR", ".git")):
            repo.git_dir = os.path.realpath(git_dir)  # one process less
        return repo

    def with_settings(self, settings: Mapping[str, str]) -> Self:
        """Return the same repository, with these settings for git and every git that it starts."""
        earlier = self._environment.get("GIT_CONFIG_PARAMETERS", "")
        parameters = f"{earlier} {config_parameters(settings)}".lstrip()
        return type(self)(self.folder, self._environment | {"GIT_CONFIG_PARAMETERS": parameters})

    def at(self, folder: str) -> Self:
        """Return the repository whose root is `folder`, with this one's environment."""
        other = type(self)(folder, self._environment)
        other.bare = False
        return other

    @cached_property
    def bare(self) -> bool:
        return self.text("rev-parse", "--is-bare-repository") == "true"

    @property
    def root(self) -> str:
        """Return the root of the work tree, or raise an error in a bare repository."""
        if self.bare:
            raise GitauditError(
                f"{self.folder} is a bare repository, and this needs a work tree",
                "Run it in a clone.",
            )
        return self.folder

    @cached_property
    def git_dir(self) -> str:
        return self.text("rev-parse", "--absolute-git-dir")

    @cached_property
    def common_dir(self) -> str:
        """Return the git directory that linked work trees share."""
        return self.text("rev-parse", "--path-format=absolute", "--git-common-dir")

    @cached_property
    def name(self) -> str:
        """Return what the repository is called, which is the same in each of its work trees."""
        folder = self.folder if self.git_dir == self.common_dir else self.common_dir
        return os.path.basename(folder.removesuffix("/.git").removesuffix("/.bare"))

    @cached_property
    def shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def objects(self) -> "ObjectReader":
        return ObjectReader(self)

    @property
    def temporary_root(self) -> str | None:
        """Where work on this repository puts temporary files. None is the system's place."""
        return None

    def close(self) -> None:
        """End the long-lived `git cat-file` now, and not when this object is collected."""
        self.objects.close()

    def spawn(
        self,
        *arguments: str,
        stdin: int | IO[bytes] = subprocess.DEVNULL,
        env: Mapping[str, str] | None = None,
    ) -> "subprocess.Popen[bytes]":
        """Start git, with pipes from its stdout and stderr."""
        try:
            return subprocess.Popen(
                [*_GIT, *arguments],
                cwd=self.folder,
                # PATH as it is now: a run takes the folders that its agent can write off it.
                env={
                    **self._environment,
                    "PATH": os.environ.get("PATH", os.defpath),
                    **(env or {}),
                },
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise GitauditError("git is not on PATH", "Install git 2.39 or later.") from None

    def attempt(
        self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        """Run git and leave its exit code to the caller."""
        stdin = subprocess.PIPE if input else subprocess.DEVNULL
        with self.spawn(*arguments, stdin=stdin, env=env) as git:
            stdout, stderr = git.communicate(input or None)
        return subprocess.CompletedProcess(arguments, git.returncode, stdout, stderr)

    def run(
        self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        """Run git and return its stdout. Raise GitError if it fails."""
        done = self.attempt(*arguments, input=input, env=env)
        if done.returncode:
            raise failure(arguments, done.stderr or done.stdout)
        return done.stdout

    def text(
        self, *arguments: str, input: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        """Run git and return its stdout as text, without the last newline."""
        return os.fsdecode(self.run(*arguments, input=input, env=env)).removesuffix("\n")

    def paths(self, *arguments: str, env: Mapping[str, str] | None = None) -> list[str]:
        """Run git and return its stdout split on NUL; pass `-z`."""
        return self.text(*arguments, env=env).split("\0")[:-1]

    def answer(self, *arguments: str) -> str | None:
        """Run git and return its stdout, or None if it says no by exiting with 1."""
        done = self.attempt(*arguments)
        if done.returncode > 1 or done.returncode < 0:
            raise failure(arguments, done.stderr)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        """Return the id of the commit that `revision` names, if there is one."""
        done = self.attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return None if done.returncode else done.stdout.decode().strip()

    def setting(self, key: str) -> str | None:
        return self.answer("config", "--get", key)

    def branch(self) -> str | None:
        """Return the branch that HEAD names, even if it has no commit; None when detached."""
        ref = self.answer("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Return the ids of the refs under these prefixes, by full ref name."""
        listing = self.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
        return dict(line.split(" ") for line in listing.split("\n") if line)

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.answer("merge-base", "--is-ancestor", ancestor, descendant) is not None


def failure(arguments: tuple[str, ...], stderr: bytes) -> GitError:
    """Return the error for a git command that failed."""
    command = next(word for word in arguments if not word.startswith("-") and "=" not in word)
    return GitError(f"git {command} failed: {stderr.decode(errors='replace').strip()}")


class GitObject(NamedTuple):
    id: str
    kind: str
    data: bytes


class ObjectReader:
    """Reads objects one at a time, through a `git cat-file` that ends with this reader."""

    def __init__(self, repo: Repo) -> None:
        self._repo = weakref.proxy(repo)
        self._git: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def read(self, name: str) -> GitObject | None:
        """Return the object that an id or `REVISION:path` names, if it exists."""
        if "\n" in name:
            return None
        with self._lock:
            if self._git is None or self._git.poll() is not None:  # Ctrl-C reaches git too
                self._git = self._repo.spawn(*_CAT_FILE, stdin=subprocess.PIPE)
                weakref.finalize(self, _kill, self._git)
            git = self._git
            assert git.stdin and isinstance(git.stdout, BufferedReader) and git.stderr
            try:
                git.stdin.write(os.fsencode(name) + b"\n")
                git.stdin.flush()
                # Git exits if it cannot fetch an object that a partial clone lacks.
                if not git.stdout.peek(1) and (reason := git.stderr.read()):
                    raise failure(_CAT_FILE, reason)
                return next_object(git.stdout)
            except BaseException:  # half an answer is left in the pipe
                _kill(git)
                self._git = None
                raise

    def close(self) -> None:
        if self._git:
            _kill(self._git)

    def blob(self, name: str) -> bytes | None:
        found = self.read(name)
        return found.data if found and found.kind == "blob" else None

    def commit(self, name: str) -> Commit:
        found = self.read(name)
        if found is None or found.kind != "commit":
            raise GitError(f"commit {name} is not in this repository", "Run `git fetch`.")
        return Commit(found.id, found.data)


def next_object(stdout: IO[bytes]) -> GitObject | None:
    """Read one answer of `git cat-file --batch`. Return None for a missing object."""
    header = stdout.readline()
    if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
        return None
    if not header:
        raise GitError("git cat-file ended early", "Check the repository with `git fsck`.")
    object_id, kind, written_size = header.decode().split()
    size = int(written_size)
    limit = MAX_COMMIT_BYTES if kind == "commit" else MAX_BLOB_BYTES
    if size > limit:
        raise LimitError(
            f"{kind} {object_id[:12]} is {size:,} bytes, and the limit is {limit:,}",
            "Shorten the commit's message." if kind == "commit" else "Make the file smaller.",
        )
    data = stdout.read(size)
    if not stdout.read(1):
        raise GitError(f"{kind} {object_id} is cut short", "Check the repository with `git fsck`.")
    return GitObject(object_id, kind, data)


def _kill(git: "subprocess.Popen[bytes]") -> None:
    git.kill()
    with suppress(BrokenPipeError), git:
        pass
