"""`gitaudit uninstall-hooks`."""

import click

from gitaudit.cli.each_repo import for_each_repo, repos_argument
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.install import uninstall_hooks
from gitaudit.setup.keys.git_config import restore_signing_settings
from gitaudit.views.output import say


@click.command("uninstall-hooks")
@repos_argument
@click.option(
    "--restore-signing", is_flag=True, help="Also undo the signing settings that `init` made."
)
def command(paths: tuple[str, ...], restore_signing: bool) -> int:
    """Remove the hooks and the merge driver, and restore what was there.

    Keys, the policy and history stay as they are.

    \b
    Example:
      gitaudit uninstall-hooks --restore-signing
      gitaudit uninstall-hooks /srv/git/app.git
    """

    def uninstall(repo: Repo) -> None:
        done = uninstall_hooks(repo)
        if restore_signing:
            done += restore_signing_settings(repo)
        for line in done or ["Nothing of gitaudit's was installed"]:
            say(f"✓ {line}", "green")

    arguments = ["uninstall-hooks"]
    if restore_signing:
        arguments.append("--restore-signing")
    return for_each_repo(paths, arguments, uninstall)
