"""`gitaudit init`."""

import sys

import click

from gitaudit.cli.paths import from_root
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.shims import check_python
from gitaudit.setup.init import Adopted, set_up
from gitaudit.views.keys import passphrase_prompt
from gitaudit.views.welcome import show_adopted, show_joined


@click.command("init")
@click.option("--ssh", is_flag=True, help="Make the agent's key an SSH key, not an OpenPGP one.")
@click.option("--log", type=click.Path(), help="Where the log is, if not in a usual place.")
def command(ssh: bool, log: str | None) -> None:
    """Adopt gitaudit here: config, keys, hooks and a signed commit.

    The commit holds gitaudit's own files and the log; your other work stays as it is, staged or
    not. Fetch first: the branches that this clone knows are exempt as far as they go now.

    Where gitaudit is adopted already, it commits nothing: it installs the hooks, makes an agent
    key, and prints the command with which a maintainer enrols that key.

    \b
    Example:
      gitaudit init
      gitaudit init --ssh --log docs/journal.md
    """
    repo = Repo.open()
    check_python(sys.executable)
    log = log and from_root(repo, log)
    done = set_up(repo, ssh=ssh, log=log, announce=passphrase_prompt())
    if isinstance(done, Adopted):
        show_adopted(done, repo.root)
    else:
        show_joined(done)
