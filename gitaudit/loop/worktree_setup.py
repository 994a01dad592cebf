"""Makes the work tree of `--worktree` work, and refuses one that cannot do what the user's can."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.loop_toml import Settings, settings_at
from gitaudit.fresh.checkout import (
    Checkout,
    Failure,
    Watcher,
    add_files,
    open_scratch,
    originals_of,
)
from gitaudit.fresh.files import lacking_files, matching_files
from gitaudit.fresh.isolation import isolated
from gitaudit.git.diff import SUBMODULE_MODE, tree_changes, tree_entries
from gitaudit.git.graph import walk
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import snapshot
from gitaudit.git.status import read_status
from gitaudit.loop.context import Context
from gitaudit.loop.preflight import head_of
from gitaudit.loop.workspace.store import SET_UP
from gitaudit.loop.workspace.work_tree import keep_tree
from gitaudit.runs.confirmation import require_confirmed
from gitaudit.runs.folders import iteration_folder
from gitaudit.runs.lock import live_loop
from gitaudit.sandbox.process import Finished
from gitaudit.sandbox.wrapper import Sandbox, open_project_sandbox
from gitaudit.trailers import parse_records
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import move_aside
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import listed

# The files that say which packages a project needs.
_MANIFEST = re.compile(
    r"[.-]lock(\.\w+|b|file)?$|(^|/)(package\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml"
    r"|pyproject\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*\.txt|Pipfile|Gemfile|go\.(mod|sum)"
    r"|composer\.json|mix\.exs|Makefile|justfile|\.gitmodules|\.npmrc|\.[\w-]+-versions?)$"
)
_PACKAGE_FOLDERS = ("node_modules", ".venv", "venv", "vendor")
_NOT_WORTH_NAMING = re.compile(r"(^|/)(__pycache__|\.\w+_cache|\.DS_Store|\.idea|\.vscode)$|\.pyc$")
_COMMAND_NOT_FOUND = 127
_OUTPUT_LINES = 8
_HOW_TO_FIX = (
    f"In {LOOP_PATH}, set `setup` to the commands that install your packages, and `copy` to the "
    "ignored files that the checks need; `gitaudit doctor` suggests both."
)


def with_users_setup(settings: Settings, user: Repo) -> Settings:
    """Return `settings` with the user's `setup` and `copy`, which an unmerged branch may lack."""
    require_confirmed(user, "HEAD", ["copy"])
    own = settings_at(user)
    return settings._replace(setup=own.setup or settings.setup, copy=own.copy or settings.copy)


def add_missing_files(repo: Repo, user: Repo, settings: Settings) -> None:
    """Check out the submodules, and copy the files in `copy`."""
    if problems := add_files(repo, user, settings.copy, originals_of(user)):
        raise GitauditError(
            "\n  ".join([f"the work tree {repo.root} is not complete:", *problems]),
            f"Run `git submodule update` in your checkout, or correct `copy` in {LOOP_PATH}.",
        )


def own_packages_only(sandbox: Sandbox, repo: Repo, user: Repo) -> Sandbox:
    """Return a sandbox whose commands do not find the virtualenv or packages of `user`."""
    return isolated(sandbox, repo.root, originals_of(user), sandbox.environment)


def needs_setup(context: Context) -> bool:
    """Return whether `setup` has not run since it, or a file that names packages, last changed."""
    return bool(context.settings.setup) and context.workspace.store.read(SET_UP) != _stamp(context)


def set_up(context: Context) -> Failure | None:
    """Run `setup` in the work tree, and return its failure if it has one.

    A registry's login is given only where no agent can have left anything: on a commit that the
    user's checkout has, and with no ignored file in the work tree but those in `copy`.
    """
    store = context.workspace.store
    repo = context.repo
    is_accepted = context.user.is_ancestor(context.state.tip, "HEAD")
    is_new = not _leftovers(context)
    checkout = Checkout(repo, context.sandbox, context.settings, _watcher(context))
    store.remove(SET_UP)
    context.inform(f"Setting up the work tree: {mask_secrets(', '.join(context.settings.setup))}")
    failure = checkout.set_up(registry_logins=is_new and is_accepted)
    if failure and failure.stage == "setup" and is_accepted and not is_new:
        folder = Path(iteration_folder(repo.common_dir, context.run, 0), "leftovers")
        context.inform(f"That failed. Trying again, with the ignored files moved to {folder}.")
        for path in _leftovers(context):
            move_aside(Path(repo.root, path), folder / path)
        add_missing_files(repo, context.user, context.settings)
        failure = checkout.set_up(registry_logins=True)
    if not failure:
        store.write(SET_UP, _stamp(context))
    return failure


def rehearse(context: Context) -> None:
    """Try `setup` and the checks as a new work tree would, in a checkout that is thrown away."""
    settings = context.settings
    if not (settings.setup or settings.checks):
        return
    tip = context.state.tip
    is_accepted = context.user.is_ancestor(tip, "HEAD")  # else an agent may have written `setup`
    name = "HEAD" if tip == head_of(context.user) else context.branch
    context.inform(f"Trying `setup` and the checks in a fresh checkout of {name}.")
    with open_scratch(context.user, settings, _watcher(context)) as scratch:
        scratch.environment = context.sandbox.environment
        scratch.commands = [*settings.setup, *settings.checks]
        failure = scratch.try_commit(tip, settings.checks, registry_logins=is_accepted)
    if not failure:
        context.inform("They pass there.")
    elif failure.stage == "check":
        tail = [f"  {line}" for line in failure.last_lines(_OUTPUT_LINES)]
        context.warn(["\n".join([f"In a fresh checkout, {failure.reason}.", *tail, _HOW_TO_FIX])])
    else:
        raise setup_error(context, failure)


def setup_error(context: Context, failure: Failure) -> GitauditError:
    message = f"the work tree could not be set up: {mask_secrets(failure.reason)}"
    hints = [f"Correct `setup` in {LOOP_PATH}, and commit.", context.sandbox.advice()]
    return GitauditError(
        "\n  ".join([message, *failure.last_lines(_OUTPUT_LINES)]), "\n".join(filter(None, hints))
    )


def require_agent_on_path(context: Context) -> None:
    """Raise if the agent's program is found only in the user's own packages."""
    command = context.settings.command
    program = command.split()[0] if command else context.adapter.program
    found = shutil.which(program)
    if not found or "/" in program or "PATH" not in context.sandbox.overrides:
        return
    if not context.sandbox.prefix and not shutil.which(
        program, path=context.sandbox.overrides["PATH"]
    ):
        raise GitauditError(
            f"{program} is only in {os.path.dirname(found)}, which the work tree does not use",
            "Install it with `setup` or outside the project, or give its full path with --command.",
        )


def require_as_able_as_checkout(context: Context, failed: dict[str, Finished]) -> None:
    """Raise if a check that `failed` in the work tree did so for want of what the user's has."""
    lacking = _lacking(context)
    if not lacking:
        return
    has_no_packages = not context.settings.setup and any(
        os.path.basename(path) in _PACKAGE_FOLDERS for path in lacking
    )
    for command, here in failed.items():
        if has_no_packages:
            problem = "fails in the run's work tree"
        elif (there := _run_in_users_checkout(context, command)) is None:
            continue
        elif there.ok and (_has_same_code(context) or here.exit_code == _COMMAND_NOT_FOUND):
            problem = "passes in your checkout, and fails in the run's work tree"
        elif here.exit_code == _COMMAND_NOT_FOUND and there.exit_code != _COMMAND_NOT_FOUND:
            problem = "starts in your checkout, and not in the run's work tree"
        else:
            continue
        tail = Failure("check", problem, here.stdout).last_lines(_OUTPUT_LINES)
        message = f"`{mask_secrets(command)}` {problem}, which lacks {listed(lacking, 8)}"
        raise GitauditError(
            "\n  ".join([message, *tail]),
            f"{_HOW_TO_FIX}\n"
            "Commit that, and any other change that the checks need. No agent was started.",
        )


def _stamp(context: Context) -> str:
    setup = context.settings.setup
    words = {os.path.normpath(word) for command in setup for word in command.split()}
    inputs = [
        (path, entry)
        for path, entry in tree_entries(context.repo, "HEAD").items()
        if _MANIFEST.search(path) or path in words or entry.mode == SUBMODULE_MODE
    ]
    return hashlib.sha256(ascii([setup, inputs]).encode()).hexdigest()


def _leftovers(context: Context) -> list[str]:
    """Return the work tree's ignored paths, less those that were just copied from the user's."""
    copied = set(matching_files(context.user, context.settings.copy))
    return [path for path in read_status(context.repo).ignored if path not in copied]


def _watcher(context: Context) -> Watcher:
    return Watcher(
        started=lambda command: context.events.emit("output", text=mask_secrets(command)),
        should_stop=context.interrupts.now,
    )


def _lacking(context: Context) -> list[str]:
    """Return what the user's checkout has and the work tree has not, the likeliest first."""
    paths = [
        path
        for path in lacking_files(context.user, context.repo)
        if not _NOT_WORTH_NAMING.search(path)
    ]
    paths.sort(key=lambda path: not os.path.basename(path).startswith((*_PACKAGE_FOLDERS, ".env")))
    if context.sandbox.overrides and not {".venv", "venv"}.intersection(paths):
        paths.append(f"what your {listed(list(context.sandbox.overrides))} led to")
    edited = set(read_status(context.user).dirty).difference(context.backlog.tasks.paths)
    return [*paths, *(f"your uncommitted {path}" for path in sorted(edited))]


def _has_same_code(context: Context) -> bool:
    """Return whether the work tree has only what loops have committed on top of the user's."""
    repo = context.repo
    tasks = context.backlog.tasks.paths
    for commit, parents in walk(repo, context.state.tip, f"^{head_of(context.user)}").items():
        if len(parents) != 1 or parse_records(repo.objects.commit(commit).message).records:
            continue
        if any(change.path not in tasks for change in tree_changes(repo, parents[0], commit)):
            return False
    return True


def _run_in_users_checkout(context: Context, command: str) -> Finished | None:
    """Run a check there, unless another run owns it. Keep the files that it would overwrite."""
    user = context.user
    if live_loop(user.git_dir):
        return None
    context.inform(f"Trying `{mask_secrets(command)}` in your checkout, to compare.")
    sandbox = open_project_sandbox(user, context.settings, context.state.policy.config)
    if sandbox.mounts:  # opening a sandbox takes folders off this process's PATH
        sandbox = sandbox._replace(overrides={"PATH": context.sandbox.variables["PATH"]})
    before = snapshot(user)
    finished = Checkout(user, sandbox, context.settings, _watcher(context)).run(command)
    if snapshot(user) != before:
        ref = f"refs/gitaudit/rescued/{context.run}/checkout"
        keep_tree(context.repo, ref, before, [head_of(user)], "Your files, before a check ran")
        context.warn([f"That changed files in your checkout. What they held is at {ref}."])
    return None if finished.ending == "stopped" else finished
