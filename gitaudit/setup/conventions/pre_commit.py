"""Finds a project's pre-commit checks, and tries them on HEAD."""

import shutil
from collections.abc import Callable
from pathlib import Path

from gitaudit.config.loop_toml import Settings
from gitaudit.fresh.checkout import Failure, Watcher, open_scratch
from gitaudit.git.repo import Repo
from gitaudit.runs.confirmation import FRESH_CHECKOUT, require_confirmed
from gitaudit.setup.conventions.project_files import ProjectFiles
from gitaudit.util.errors import GitauditError

_HUSKY = "PATH=node_modules/.bin:$PATH sh -e .husky/pre-commit"
_LEFTHOOK_FILES = ("lefthook.*", ".lefthook.*", ".config/lefthook.*")
_TRIAL_SECONDS = 300


def detect_hooks(files: ProjectFiles) -> list[str]:
    """Return the commands that run the project's pre-commit checks on what is staged."""
    husky = files.text(files.find(".husky/pre-commit"))
    lefthook = files.text(files.find(*_LEFTHOOK_FILES))
    commands = [_HUSKY] if husky.strip() else []
    if "pre-commit" in lefthook and "lefthook" not in husky:
        folder = "node_modules/.bin/" if "lefthook" in files.text("package.json") else ""
        commands.append(f"{folder}lefthook run pre-commit --no-auto-install")
    if files.find(".pre-commit-config.yaml") and "pre-commit run" not in husky + lefthook:
        commands.append(f"{_pre_commit_program(files)} run")
    return commands


def _pre_commit_program(files: ProjectFiles) -> str:
    for program in ("pre-commit", "prek"):
        for lock, runner in (("uv.lock", "uv"), ("poetry.lock", "poetry")):
            if f'name = "{program}"' in files.text(lock):
                return f"{runner} run {program}"
        if Path(files.repo.root, ".venv/bin", program).exists():
            return f".venv/bin/{program}"
        if shutil.which(program):
            return program
    return "pre-commit"


def try_hooks(
    repo: Repo, settings: Settings, hooks: list[str], started: Callable[[str], object]
) -> dict[str, Failure]:
    """Run each on all of HEAD's files, and return why any failed.

    They run in a fresh checkout, where a fixer cannot touch the user's files.
    """
    require_confirmed(repo, "HEAD", FRESH_CHECKOUT)
    head = repo.objects.commit("HEAD")
    settings = settings._replace(caps=settings.caps._replace(check_timeout=_TRIAL_SECONDS))
    try:
        with open_scratch(repo, settings, Watcher(started=started)) as scratch:
            scratch.commands = [*settings.setup, *hooks]
            checkout = scratch.ready(head.id, registry_logins=True)
            if isinstance(checkout, Failure):
                return dict.fromkeys(hooks, checkout)
            failures = {hook: checkout.check_staged(hook, None) for hook in hooks}
    except GitauditError as error:
        return dict.fromkeys(hooks, Failure("files", error.message))
    return {hook: failure for hook, failure in failures.items() if failure}
