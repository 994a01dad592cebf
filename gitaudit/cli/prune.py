"""`gitaudit prune`."""

import click

from gitaudit.cli.options import json_option
from gitaudit.git.repo import Repo
from gitaudit.runs.folders import runs_folder
from gitaudit.transcripts.prune import delete, prunable
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted
from gitaudit.util.times import iso_utc, parse_moment
from gitaudit.views.output import print_json, say


@click.command("prune")
@click.option("--older-than", metavar="TIME", help="An age such as 30d, or an ISO date.")
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@json_option
def command(older_than: str | None, dry_run: bool, as_json: bool) -> None:
    """Delete old transcripts, raw agent output and screenshots. The records in git stay.

    A run in progress is never pruned.

    \b
    Example:
      gitaudit prune --older-than 30d --dry-run
      gitaudit prune --older-than 2026-03-01
    """
    if older_than is None:
        raise GitauditError(
            "--older-than is required", "For example, `gitaudit prune --older-than 30d`."
        )
    before = parse_moment(older_than)
    common_dir = Repo.open().common_dir
    old = prunable(common_dir, before)
    if not dry_run:
        for each in old:
            delete(each.transcript)
    size = sum(each.size for each in old)
    folder = runs_folder(common_dir)
    if as_json:
        names = [each.transcript.name for each in old]
        print_json({"folder": folder, "dry_run": dry_run, "pruned": names, "bytes": size})
    elif old:
        verb = "Would delete" if dry_run else "Deleted"
        say(f"{verb} {counted(len(old), 'transcript')} ({size / 1e6:,.1f} MB) in {folder}.")
        say("Their records in git stay.", "dim")
    else:
        say(f"No transcript in {folder} is from before {iso_utc(before)}.")
