"""`gitaudit init`."""

import sys

import click

from gitaudit.cli.options import path_from_root
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import check_python
from gitaudit.setup.init import Adopted, set_up
from gitaudit.views.keys import passphrase_prompt
from gitaudit.views.welcome import show_adopted, show_joined, show_trial


@click.command("init")
@click.option("--ssh", is_flag=True, help="Make agents' keys SSH keys, not OpenPGP ones.")
@click.option("--log", type=click.Path(), help="The log file, if it is not found automatically.")
@click.option(
    "--require-keys/--no-require-keys",
    default=None,
    help="Whether people and bots must sign too. By default they must, unless history shows "
    "other people.",
)
def command(ssh: bool, log: str | None, require_keys: bool | None) -> None:
    """Set up this repository: write the config, make keys, install hooks and commit.

    The signed commit leaves your uncommitted changes as they are.
    It follows the project's commit style, has its linters ignore the log, and adds its pre-commit
    checks if they pass in a fresh checkout.
    Fetch first: commits already on the branches that this clone knows are exempt from the rules.

    If the repository already uses gitaudit, it installs the hooks, makes a key for each agent, and
    prints the command that a maintainer runs to enrol them. It then commits nothing, unless a
    maintainer changes whether keys are required.

    \b
    Example:
      gitaudit init
      gitaudit init --ssh --log docs/journal.md
    """
    repo = Repo.open()
    check_python(sys.executable)
    log = log and path_from_root(repo, log)
    done = set_up(
        repo,
        ssh=ssh,
        log=log,
        announce=passphrase_prompt(),
        require_keys=require_keys,
        started=show_trial,
    )
    if isinstance(done, Adopted):
        show_adopted(done, repo.root)
    else:
        show_joined(done)
