"""`gitaudit guard`."""

import shlex

import click

from gitaudit.cli.masking import secrets_of
from gitaudit.cli.options import path_from_root
from gitaudit.config.config_toml import CONFIG_PATH
from gitaudit.git.repo import Repo
from gitaudit.leaks.allowed import ALLOWED_PATH
from gitaudit.leaks.scan import find_leaks_in_text
from gitaudit.setup.guard import guard
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, listed, one_line, printable
from gitaudit.views.output import say


@click.command("guard")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@click.option(
    "--command",
    "generator",
    metavar="CMD",
    help="The command that generates them; runs in the root.",
)
@click.option(
    "--input",
    "inputs",
    type=click.Path(),
    multiple=True,
    help="A source file; the loop regenerates when it changes. Repeatable.",
)
@click.option("--name", help="The group to create or add to. Default: from the first path.")
def command(
    paths: tuple[str, ...], generator: str | None, inputs: tuple[str, ...], name: str | None
) -> None:
    """Mark files, folders or globs as generated, so that an edit by hand is refused.

    It adds them to the config, records their current hashes in the lock file, and makes a signed
    commit.

    \b
    Example:
      gitaudit guard src/database.types.ts --command 'make types' --input schema.sql
      gitaudit guard 'api/**/*.pb.go' --name protobuf
    """
    if generator and printable(generator) != generator:
        raise click.BadParameter("it is not plain UTF-8 text.", param_hint="--command")
    repo = Repo.open()
    if generator:
        _refuse_secret(repo, generator)
    group, files, commit, uncommitted, unmerged_refs = guard(
        repo,
        [path_from_root(repo, path) for path in paths],
        name and one_line(name),
        generator and generator.strip(),
        [path_from_root(repo, path) for path in inputs],
    )
    what = f"{counted(len(files), 'file')} as the group {group.name}"
    if not commit:
        say(f"Nothing to do: gitaudit guards {what} already.")
        return
    say(f"Guarded {what}, in commit {commit[:7]}.", "green")
    if uncommitted:
        say(f"The commit includes your changes to {counted(len(uncommitted), 'file')}.")
    if unmerged_refs:
        refs = one_line(listed(unmerged_refs), 300)
        say(f"Unmerged work on {refs} changes these files. To land, it must obey the new guard.")
    if group.command:
        say(f"To update them, `gitaudit regen` runs: {group.command}")
    else:
        say("After you regenerate them, run `gitaudit regen --accept`. An agent cannot update them")
        say(f"until you name the generator: gitaudit guard {shlex.quote(paths[0])} --command CMD")


def _refuse_secret(repo: Repo, generator: str) -> None:
    """Raise if the command holds a credential. Masked, it would not run."""
    if leaks := find_leaks_in_text(repo, secrets_of(repo), CONFIG_PATH, generator):
        raise GitauditError(
            f"--command would be committed, and holds {leaks[0].description}",
            "Have the command read it from a variable or a file. "
            f"If it is no secret, commit `{leaks[0].kind} {CONFIG_PATH}` in {ALLOWED_PATH}.",
        )
