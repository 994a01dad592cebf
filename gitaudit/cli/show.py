"""`gitaudit show`."""

import os

import click

from gitaudit.agents.registry import PLAIN
from gitaudit.blame.source import waiting_branch_with
from gitaudit.cli.blame import print_blame, split_target
from gitaudit.cli.options import json_option, one_address, run_option, task_option
from gitaudit.git.blame import BlameOptions
from gitaudit.git.repo import Repo
from gitaudit.git.trees import TreeReader
from gitaudit.git.worktree import tracked_files
from gitaudit.history.address import LATEST, find_address, find_run
from gitaudit.report.build import look_up
from gitaudit.transcripts.stream_file import StreamFile, is_stream_file
from gitaudit.util.errors import GitauditError
from gitaudit.views.output import print_json
from gitaudit.views.show import show_json, show_lines
from gitaudit.views.table import print_lines, screen_width
from gitaudit.views.transcript.show_row import names_rows, show_raw, show_row


@click.command("show")
@click.argument("address", metavar="[TARGET]", required=False)
@run_option
@task_option
@click.option("--diff/--no-diff", default=None, help="Show diffs. Default: yes, except for a run.")
@click.option("--raw", is_flag=True, help="Print the agent's raw output.")
@json_option
def command(
    address: str | None,
    run: str | None,
    task: str | None,
    diff: bool | None,
    raw: bool,
    as_json: bool,
) -> None:
    """Show a run, a task, an iteration, a commit or a transcript row in full.

    TARGET is RUN (its id, a unique prefix, its short suffix, or `latest`), RUN/ITERATION,
    RUN/ITERATION/ROW, a task's id, a commit, or a file of an agent's saved output. A task shows all
    of its attempts. FILE:LINE of a source file tells that line's story, as `blame` does. The
    default is `latest`.

    \b
    Example:
      gitaudit show US-04
      gitaudit show latest/3
      gitaudit show HEAD --no-diff
      gitaudit show --raw 20260314-0215/7
    """
    if raw and as_json:
        raise GitauditError("--raw contradicts --json", "Give one of them.")
    if run is not None:
        run = find_run([Repo.open()], run)
    named = one_address(address, run, task)
    target = LATEST if named is None else named
    if raw:
        show_raw(_stream_of(target))
    elif tracking := _repo_with_source(target):
        print_blame(tracking, None, target, BlameOptions(), as_json)
    elif names_rows(target):
        show_row(target, as_json)
    else:
        repo = Repo.open()
        found = look_up(repo, target)
        patches = found.kind != "run" if diff is None else diff
        if as_json:
            print_json(show_json(repo, found, patches))
        else:
            print_lines(show_lines(repo, found, screen_width(), patches))


def _repo_with_source(target: str) -> Repo | None:
    """Return the repository if `target` is FILE:LINE of a tracked file that is no agent's JSON."""
    if ":" not in target:
        return None
    try:
        repo = Repo.open()
        path, line = split_target(repo, target)
        if line is None or not _is_tracked(repo, path):
            return None
    except GitauditError:  # saved output may lie anywhere
        return None
    file = os.path.join(repo.folder, path)
    is_stream = not repo.bare and os.path.isfile(file) and StreamFile(file).agent != PLAIN
    return None if is_stream else repo


def _is_tracked(repo: Repo, path: str) -> bool:
    if TreeReader(repo.objects).file("HEAD", path):
        return True
    if not repo.bare and os.path.lexists(os.path.join(repo.folder, path)):
        return path in tracked_files(repo)
    return waiting_branch_with(repo, path) is not None


def _stream_of(target: str) -> str:
    """Return the file or address whose stream `--raw` prints. For a task, its newest attempt."""
    if is_stream_file(target) or names_rows(target):
        return target
    return str(find_address(Repo.open(), target))
