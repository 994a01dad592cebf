"""Makes a fresh checkout of a commit work: submodules, large files, `copy`, then `setup`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.loop_toml import SandboxSettings, Settings, parse_settings
from gitaudit.fresh.files import copy_ignored
from gitaudit.fresh.folders import remove_folder, scratch_folder
from gitaudit.fresh.isolation import isolated
from gitaudit.fresh.own_text import may_blame_own_text, own_files, stand_ins
from gitaudit.fresh.staged import staging
from gitaudit.git.checkout import list_worktrees
from gitaudit.git.cherry_pick import unsigned_commit
from gitaudit.git.diff import empty_tree
from gitaudit.git.edit_tree import with_entries
from gitaudit.git.repo import Repo
from gitaudit.git.scratch import copy_remote_address, fill_large_files, make_empty, make_scratch
from gitaudit.git.snapshot import check_out
from gitaudit.git.submodule_checkout import check_out_submodules
from gitaudit.replay.excerpt import failure_excerpt
from gitaudit.sandbox.kept_output import KeptOutput
from gitaudit.sandbox.process import Finished, run_process, shell
from gitaudit.sandbox.steering_file import steering_closed
from gitaudit.sandbox.wrapper import Sandbox, open_sandbox
from gitaudit.util.text import listed
from gitaudit.util.times import format_duration

_MARKER = ".git/gitaudit-fresh"


class Failure(NamedTuple):
    """Why a checkout does not work, or why a command in it failed."""

    stage: Literal["files", "setup", "check", "stopped"]
    reason: str
    output: str = ""
    command: str = ""

    def last_lines(self, number: int) -> list[str]:
        """Return the part of the output that says what failed, with secrets masked."""
        return failure_excerpt(self.output, number)


class Watcher(NamedTuple):
    """Follows the commands that run in a checkout, and can stop them."""

    started: Callable[[str], object] = lambda command: None
    ended: Callable[[str, Finished], object] = lambda command, finished: None
    should_stop: Callable[[], bool] = lambda: False


_UNWATCHED = Watcher()


class Checkout(NamedTuple):
    """A work tree, and the sandbox in which its commands run."""

    repo: Repo
    sandbox: Sandbox
    settings: Settings
    watcher: Watcher = _UNWATCHED

    def set_up(self, *, registry_logins: bool = False) -> Failure | None:
        """Run `setup`. Give `registry_logins` only to a commit and files that no agent changed."""
        if registry_logins and self.settings.setup:
            self.empty_caches()  # they hold code, which an agent's commands may have written
        for command in self.settings.setup:
            finished = self.run(command, registry_logins=registry_logins)
            if failure := self._failure("setup", command, finished):
                return failure
        return None

    def check(self, commands: Iterable[str]) -> Failure | None:
        """Run checks until one fails. One of `hooks` gets the commit's own change staged."""
        for command in commands:
            if command in self.settings.hooks:
                failure = self.check_staged(command, self.repo.resolve("HEAD^"))
            else:
                failure = self._check(command)
            if failure:
                return failure
        return None

    def check_staged(self, hook: str, since: str | None) -> Failure | None:
        """Run a pre-commit check with the change since a commit staged, or else every file."""
        repo = self.repo
        since = since or unsigned_commit(repo, empty_tree(repo), [], "No files")
        tree = with_entries(repo, repo.objects.commit(since).tree, own_files(repo))
        head = unsigned_commit(repo, tree, [since], "The log")
        with staging(repo, self.sandbox, head, repo.objects.commit("HEAD").tree) as staged:
            return self._replace(sandbox=staged.sandbox)._check(hook, staged.preamble)

    def empty_caches(self) -> None:
        """Remove what sandboxed commands have written to this work tree's own caches."""
        if self.sandbox.mounts:
            for written in Path(self.sandbox.mounts.store.folder).glob("*/own"):
                if not written.parent.is_symlink():
                    remove_folder(written.parent)

    def run(self, command: str, *, registry_logins: bool = False, preamble: str = "") -> Finished:
        self.watcher.started(command)
        output = KeptOutput()
        with steering_closed(self.sandbox, self.repo) as confined:
            finished = run_process(
                confined.wrap(shell(preamble + command), registry_logins=registry_logins),
                cwd=self.repo.root,
                timeout=self.settings.caps.check_timeout,
                merge_stderr=True,
                on_output=output.add,
                should_stop=self.watcher.should_stop,
            )
        finished = finished._replace(stdout=output.text)
        if finished.ending != "stopped":
            self.watcher.ended(command, finished)
        return finished

    def _check(self, command: str, preamble: str = "") -> Failure | None:
        finished = self.run(command, preamble=preamble)
        if may_blame_own_text(self.repo, command, finished):
            check_out(self.repo, stand_ins(self.repo))
            finished = self.run(command, preamble=preamble)
            check_out(self.repo, own_files(self.repo))
        return self._failure("check", command, finished)

    def _failure(
        self, stage: Literal["setup", "check"], command: str, finished: Finished
    ) -> Failure | None:
        if finished.ending == "stopped":
            return Failure("stopped", f"stopped during `{command}`")
        if finished.ok:
            return None
        problem = f"failed with exit code {finished.exit_code}"
        if finished.ending == "timeout":
            problem = f"did not end in {format_duration(self.settings.caps.check_timeout)}"
        return Failure(stage, f"`{command}` {problem}", finished.stdout.strip(), command)


def originals_of(repo: Repo) -> list[str]:
    """Return the roots of the repository's work trees, starting with this one."""
    roots = [repo.folder, *list_worktrees(repo)]
    return list(dict.fromkeys(map(os.path.realpath, roots)))


def add_files(
    fresh: Repo,
    user: Repo,
    copy: Sequence[str],
    originals: Sequence[str],
    *,
    download: bool = False,
) -> list[str]:
    """Add the submodules, and the files in `copy` from `user`. Return what could not be added.

    Call this before a sandbox is opened, since that makes an empty submodule read-only.
    """
    others = [root for root in originals if root != fresh.root]
    problems = check_out_submodules(fresh, others, download=download)
    if copy:
        problems += copy_ignored(user, fresh, copy)
    return problems


@dataclass
class Scratch:
    """Makes throwaway checkouts, one after another. They share a path, and so download caches."""

    user: Repo
    """The repository, in the work tree from which `copy` is taken."""
    settings: Settings
    originals: Sequence[str]
    root: Path
    watcher: Watcher
    download: bool
    """Whether a submodule that no work tree here has is fetched."""
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    """The variables from which those of a checkout are derived."""
    commands: Sequence[str] = ()
    """Command lines that the user chose. The sandbox shows the programs that they name."""
    missing_large_files: Sequence[str] = ()
    """The files of the last checkout that are still Git LFS pointers."""
    last: Checkout | None = None

    def ready(self, commit: str, *, registry_logins: bool = False) -> Checkout | Failure:
        """Replace the last checkout with one of `commit`, and set it up."""
        repo = make_scratch(self.user, commit, self._emptied_root())
        if self.download:
            copy_remote_address(repo, self.user)
        problems = add_files(
            repo, self.user, self.settings.copy, self.originals, download=self.download
        )
        if problems:
            return Failure("files", "; ".join(problems))
        self.missing_large_files = fill_large_files(repo, self.user)
        sandbox = open_sandbox(repo, self.settings.sandbox, self.commands)
        sandbox = isolated(sandbox, repo.root, self.originals, self.environment)
        checkout = self.last = Checkout(repo, sandbox, self.settings, self.watcher)
        if sandbox.prefix and not _starts_in(checkout):
            return Failure("files", "the sandbox's `prefix` starts elsewhere: use {root} in it")
        return checkout.set_up(registry_logins=registry_logins) or checkout

    def sandbox_problem(self) -> str | None:
        """Return why there will be no sandbox, if there will be none."""
        return open_sandbox(
            make_empty(self.user, self._emptied_root()), self.settings.sandbox
        ).problem

    def try_commit(
        self, commit: str, checks: Sequence[str], *, registry_logins: bool = False
    ) -> Failure | None:
        """Check out `commit`, set it up and run `checks`. Return the first failure, if any."""
        checkout = self.ready(commit, registry_logins=registry_logins)
        if isinstance(checkout, Failure):
            return checkout
        failure = checkout.check(checks)
        if failure and failure.stage != "stopped" and self.missing_large_files:
            lacking = f"this clone lacks the Git LFS files {listed(self.missing_large_files)}"
            return failure._replace(reason=f"{failure.reason}, and {lacking}")
        return failure

    def _emptied_root(self) -> Path:
        if self.root.exists():
            remove_folder(self.root)
        self.root.mkdir()
        return self.root


@contextmanager
def open_scratch(
    user: Repo,
    settings: Settings,
    watcher: Watcher = _UNWATCHED,
    *,
    download: bool = False,
) -> Iterator[Scratch]:
    """Yield a maker of throwaway checkouts, and remove the last of them afterwards."""
    originals = originals_of(user)
    with scratch_folder(originals) as folder:
        # Some builds take the project's name from its folder.
        root = folder / "checkout" / (Path(originals[0]).name or "project")
        root.parent.mkdir()
        scratch = Scratch(user, settings, originals, root, watcher, download)
        yield scratch
        if scratch.last:
            scratch.last.empty_caches()


def untrusted_settings(
    repo: Repo, commit: str, copy: Sequence[str] = (), env: Sequence[str] = ()
) -> Settings:
    """Return the settings for verifying `commit`, which chooses only `setup` and `hooks`.

    `copy` and `env` are the ignored files and the secret variables that the user asked to pass.
    """
    committed = parse_settings(repo.objects.blob(f"{commit}:{LOOP_PATH}"))
    return Settings(
        setup=committed.setup,
        hooks=committed.hooks,
        copy=tuple(copy),
        sandbox=SandboxSettings(env=tuple(env)),
    )


def _starts_in(checkout: Checkout) -> bool:
    """Return whether commands see this checkout, and not a folder that a prefix always mounts."""
    Path(checkout.repo.root, _MARKER).touch()
    return checkout._replace(watcher=_UNWATCHED).run(f"test -e {_MARKER}").ok
