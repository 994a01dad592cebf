"""`gitaudit skill`: teach a coding agent to debug runs."""

from pathlib import Path

import click

from gitaudit.git.repo import Repo
from gitaudit.setup.skill import install_skill, skill_text, uninstall_skill
from gitaudit.views.output import say

user_option = click.option(
    "--user", is_flag=True, help="Use your home folder, for all repositories, not this one."
)
force_option = click.option("--force", is_flag=True, help="Do it even if the file was edited.")


@click.group("skill")
def command() -> None:
    """Teach a coding agent to debug runs with gitaudit's commands.

    \b
    Example:
      gitaudit skill install --user
      gitaudit skill show
    """


@command.command("install")
@user_option
@force_option
def install(user: bool, force: bool) -> None:
    """Write the skill to .claude/skills and .agents/skills.

    \b
    Example:
      gitaudit skill install
    """
    files = install_skill(_base(user), force)
    for file, written in files.items():
        say(f"Wrote {file}" if written else f"{file} is up to date")
    if any(files.values()):
        say("Ask your agent why last night's run failed." + ("" if user else " Commit the files."))


@command.command("uninstall")
@user_option
@force_option
def uninstall(user: bool, force: bool) -> None:
    """Remove what `skill install` wrote.

    \b
    Example:
      gitaudit skill uninstall --user
    """
    base = _base(user)
    removed = [f"Removed {file}" for file in uninstall_skill(base, force)]
    say("\n".join(removed) or f"The skill is not installed in {base}.")


@command.command("show")
def show() -> None:
    """Print the skill, for an agent that keeps its instructions elsewhere.

    \b
    Example:
      gitaudit skill show
    """
    say(skill_text().rstrip())


def _base(user: bool) -> Path:
    return Path.home() if user else Path(Repo.open().root)
