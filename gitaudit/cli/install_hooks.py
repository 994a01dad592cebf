"""`gitaudit install-hooks`."""

import sys

import click

from gitaudit.cli.each_repo import for_each_repo, repos_argument
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks.hosts import HOSTS
from gitaudit.setup.hooks.install import install_hooks, notices
from gitaudit.setup.hooks.shims import check_python
from gitaudit.util.shipped import shipped
from gitaudit.views.output import say


@click.command("install-hooks")
@repos_argument
@click.option("--warn", is_flag=True, help="On a host: report violations, but accept the push.")
@click.option(
    "--root-key",
    "root_keys",
    metavar="FINGERPRINT",
    multiple=True,
    help="On a host: require that this key signed the first policy. Repeatable.",
)
@click.option(
    "--branch", metavar="NAME", help="On a host: take the policy from this branch from now on."
)
@click.option("--host", type=click.Choice(list(HOSTS)), help="The kind of host, if not detected.")
@click.option(
    "--print",
    "only_print",
    is_flag=True,
    help="Only print the pre-receive hook, to use in a template or for a whole host.",
)
@click.option("--print-workflow", is_flag=True, help="Only print the GitHub Actions workflow.")
def command(
    paths: tuple[str, ...],
    warn: bool,
    root_keys: tuple[str, ...],
    branch: str | None,
    host: str | None,
    only_print: bool,
    print_workflow: bool,
) -> int:
    """Install the hooks in this clone, or in bare repositories on a git host.

    A clone gets pre-commit, pre-merge-commit, pre-push and the log's merge driver. A bare
    repository gets pre-receive. Existing hooks keep running.

    \b
    Example:
      gitaudit install-hooks
      gitaudit install-hooks --warn /srv/git/*.git
    """
    if (only_print or print_workflow) and (paths or warn or root_keys or branch):
        raise click.UsageError(
            "--print and --print-workflow take no REPO, --warn, --root-key or --branch."
        )
    if print_workflow:
        click.echo(shipped("templates/github-workflow.yml").read_bytes(), nl=False)
        return 0
    check_python(sys.executable)
    if only_print:
        click.echo(HOSTS[host or "plain"].shim(), nl=False)
        return 0

    def install(repo: Repo) -> None:
        done = install_hooks(repo, warn=warn, root_keys=root_keys, host=host, branch=branch)
        for line in done or ["Already installed; nothing changed"]:
            say(f"✓ {line}", "green")
        for line in notices(repo):
            say(f"! {line}", "yellow")

    arguments = ["install-hooks", *(f"--root-key={key}" for key in root_keys)]
    if warn:
        arguments.append("--warn")
    if branch:
        arguments.append(f"--branch={branch}")
    if host:
        arguments.append(f"--host={host}")
    return for_each_repo(paths, arguments, install)
