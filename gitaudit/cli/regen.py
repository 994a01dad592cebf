"""`gitaudit regen`."""

import os

import click

from gitaudit.config.config_toml import CONFIG_PATH, LOCK_PATH, Config, Generated
from gitaudit.config.loop_toml import settings_at
from gitaudit.generated.generators import regenerate, seal
from gitaudit.git.repo import Repo
from gitaudit.git.worktree import has_uncommitted_changes
from gitaudit.log.worktree import current_config
from gitaudit.runs.lock import live_loop, require_no_loop
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.util.errors import GitauditError
from gitaudit.util.globs import matcher
from gitaudit.util.text import counted
from gitaudit.views.output import say


@click.command("regen")
@click.argument("names", nargs=-1, metavar="[GROUP]...")
@click.option("--accept", is_flag=True, help="Accept the current files of groups with no command.")
def command(names: tuple[str, ...], accept: bool) -> None:
    """Run the generators, and record the new hashes in the lock file.

    GROUP is a group's name or one of its files. The default is every group.

    \b
    Example:
      gitaudit regen
      gitaudit regen db-types
      gitaudit regen --accept vendor
    """
    repo = Repo.open()
    config = current_config(repo)
    groups = _select_groups(config, names, accept)
    if os.environ.get("GITAUDIT_RUN") and live_loop(repo.git_dir):
        commands = " && ".join(group.command for group in groups if group.command)
        raise GitauditError(
            "in an iteration, the loop regenerates and updates the lock by itself",
            f"To see the result now, run: {commands}" if commands else "Leave these to a person.",
        )
    require_no_loop(repo)
    if accept:
        sealed = seal(repo, config, groups)
        for group in groups:
            say(f"{group.name}: sealed {counted(_count(group, sealed), 'file')}")
    else:
        timeout = settings_at(repo).caps.check_timeout
        # The user's own command, run as they would run it: it may need their Docker or SSH agent.
        result = regenerate(repo, config, groups, Sandbox(), timeout)
        for group in groups:
            changed = counted(_count(group, result.changed), "file")
            say(f"{group.name}: ran `{group.command}`; {changed} changed")
        for path in result.overwritten:
            recovery = f"`git show {result.before[:12]}:{path}` has what was there"
            say(f"Replaced the uncommitted {path}; {recovery}.", "yellow")
    if has_uncommitted_changes(repo, LOCK_PATH):
        say(f"Commit {LOCK_PATH} together with the generated files.")


def _select_groups(config: Config, names: tuple[str, ...], accept: bool) -> list[Generated]:
    """Return the groups to update: those with a command, or with `accept` those without."""
    if not config.generated:
        raise GitauditError(
            f"{CONFIG_PATH} names no generated paths", "Add some with `gitaudit guard PATH`."
        )
    asked = {_find_group(config, name) for name in names}
    groups = [group for group in config.generated if group in asked or not names]
    fitting = [group for group in groups if accept != bool(group.command)]
    if fitting and (fitting == groups or not names):
        return fitting
    name = next(group.name for group in groups if group not in fitting)
    if accept:
        raise GitauditError(
            f"{name} has a command, so only that may write its files",
            f"Run `gitaudit regen {name}`.",
        )
    raise GitauditError(
        f"{name} has no command", f"Update its files, then run `gitaudit regen --accept {name}`."
    )


def _find_group(config: Config, name: str) -> Generated:
    by_name = (group for group in config.generated if group.name.casefold() == name.casefold())
    by_file = (group for group in config.generated if _count(group, [name.removeprefix("./")]))
    if group := next(by_name, None) or next(by_file, None):
        return group
    names = ", ".join(group.name for group in config.generated)
    raise GitauditError(f"{name} is not a generated group", f"Use one of: {names}.")


def _count(group: Generated, paths: list[str]) -> int:
    return sum(map(matcher(group.paths), paths))
