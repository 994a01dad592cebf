"""`gitaudit init`."""

import sys

import click

from gitaudit.cli.options import path_from_root
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import check_python
from gitaudit.setup.init import Adopted, set_up
from gitaudit.views.keys import passphrase_prompt
from gitaudit.views.welcome import show_adopted, show_joined


@click.command("init")
@click.option("--ssh", is_flag=True, help="Make the agent's key an SSH key, not an OpenPGP one.")
@click.option("--log", type=click.Path(), help="The log file, if it is not found automatically.")
def command(ssh: bool, log: str | None) -> None:
    """Set up this repository: write the config, make keys, install hooks and commit.

    The signed commit holds only gitaudit's files and the log; your other changes stay as they are.
    Fetch first: commits already on the branches that this clone knows are exempt from the rules.

    If the repository already uses gitaudit, nothing is committed. It installs the hooks, makes an
    agent key, and prints the command that a maintainer runs to enrol that key.

    \b
    Example:
      gitaudit init
      gitaudit init --ssh --log docs/journal.md
    """
    repo = Repo.open()
    check_python(sys.executable)
    log = log and path_from_root(repo, log)
    done = set_up(repo, ssh=ssh, log=log, announce=passphrase_prompt())
    if isinstance(done, Adopted):
        show_adopted(done, repo.root)
    else:
        show_joined(done)
