"""`gitaudit verify`."""

import os
from collections.abc import Sequence

import click

from gitaudit.cli.options import json_option, path_from_root
from gitaudit.cli.selection import selected_by, split_repositories
from gitaudit.gate.judge import Judgement
from gitaudit.gate.policy import Policy, policy_in_folder
from gitaudit.gate.verify import Verification, verify
from gitaudit.git.graph import Graph
from gitaudit.git.repo import Repo
from gitaudit.history.selection import Selection
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.litter import is_litter
from gitaudit.util.text import counted, one_line
from gitaudit.util.times import iso_utc
from gitaudit.views.formatting import key_json, local_time
from gitaudit.views.output import paint, print_json, progress_line, say
from gitaudit.views.violations import format_violations, github_annotations


@click.command("verify")
@click.argument("ranges_or_repo", metavar="[RANGE] [REPO]", nargs=-1, type=click.Path())
@selected_by("since", "until")
@click.option(
    "--policy",
    "folder",
    type=click.Path(exists=True, file_okay=False),
    help="Use the policy in this folder (laid out like .gitaudit/) for every commit.",
)
@click.option(
    "--root-key",
    "root_keys",
    metavar="FINGERPRINT",
    multiple=True,
    help="The maintainer key that must have signed the first policy.",
)
@click.option(
    "--onto", metavar="REV", help="Check a branch that will be merged into REV, by REV's policy."
)
@click.option(
    "--regenerate", is_flag=True, help="Also run the generators in a fresh checkout, and compare."
)
@click.option(
    "--recheck", is_flag=True, help="Also run each done task's recorded checks and replay again."
)
@click.option(
    "--copy",
    metavar="GLOB",
    multiple=True,
    help="Copy these ignored files, such as .env, into each fresh checkout. Repeatable.",
)
@click.option(
    "--env",
    metavar="NAME",
    multiple=True,
    help="Pass this secret variable to the commands in each fresh checkout. Repeatable.",
)
@click.option("--unconfined", is_flag=True, help="Let --recheck run where there is no sandbox.")
@click.option("--github", is_flag=True, help="Also print annotations for GitHub Actions.")
@json_option
def command(
    ranges_or_repo: tuple[str, ...],
    selection: Selection,
    folder: str | None,
    root_keys: tuple[str, ...],
    onto: str | None,
    regenerate: bool,
    recheck: bool,
    copy: tuple[str, ...],
    env: tuple[str, ...],
    unconfined: bool,
    github: bool,
    as_json: bool,
) -> int:
    """Check that every commit in RANGE follows the rules. The default is all of HEAD's history.

    It exits 1 if a rule is broken, or if --recheck runs a command and it fails.

    \b
    Example:
      gitaudit verify
      gitaudit verify HEAD~1..HEAD --json
      gitaudit verify --since 2026-01-01 --until 2026-03-31
      gitaudit verify --recheck HEAD~1..HEAD
    """
    if folder and root_keys:
        raise click.UsageError("--policy names the keys itself, so it takes no --root-key.")
    if (copy or env) and not (recheck or regenerate):
        raise click.UsageError("--copy and --env are for --recheck and --regenerate.")
    if unconfined and not recheck:
        raise click.UsageError("--unconfined is for --recheck.")
    paths, revisions = split_repositories(ranges_or_repo)
    if len(paths) > 1:
        raise click.UsageError("verify checks one repository at a time.")
    repo = Repo.open(*paths)
    copy = tuple(path_from_root(repo, glob) for glob in copy)
    recorded: list[Judgement] = []

    def keep_if_recorded(judgement: Judgement) -> None:
        if recheck and (judgement.records.records or judgement.entries):
            recorded.append(judgement._replace(files=[]))

    fixed = _policy_in(folder) if folder else None
    with progress_line("Verifying") as progress:
        result = verify(
            repo,
            revisions,
            fixed=fixed,
            onto=onto,
            root_keys=root_keys,
            only=_dated_within(repo, selection, revisions, onto) if selection.has_scope else None,
            progress=progress,
            on_judged=keep_if_recorded,
        )
    if regenerate and result.newest:
        from gitaudit.generated.generators import prove_generated

        config = result.policy.config
        result.violations.extend(prove_generated(repo, result.newest, config, copy, env))
    if not as_json:
        if github:
            for annotation in github_annotations(result.violations):
                say(annotation)
        _print(result, " ".join(revisions) or "HEAD", selection)
    rechecked = {}
    all_hold = True
    if recheck:
        from gitaudit.cli.rechecking import recheck_records
        from gitaudit.views.recheck import result_json

        results = recheck_records(repo, recorded, copy, env, unconfined=unconfined, as_json=as_json)
        rechecked["rechecked"] = [result_json(each) for each in results]
        all_hold = not any(each.is_doubtful for each in results)
    if as_json:
        print_json(
            {
                "tip": result.newest,
                "mainline": result.mainline,
                "since": selection.since and iso_utc(selection.since),
                "until": selection.until and iso_utc(selection.until),
                "keys": list(map(key_json, result.keys)),
                "checked": result.checked,
                "exempt": result.exempt,
                "signatures_checked": result.policy.has_keys,
                "violations": [found.as_json() for found in result.violations],
                "waivers": [waiver._asdict() for waiver in result.waivers],
                **rechecked,
            }
        )
    return EXIT_VIOLATIONS if result.violations or not all_hold else 0


def _dated_within(
    repo: Repo, window: Selection, revisions: Sequence[str], onto: str | None
) -> Graph:
    """Return the commits of the range that a report of this window would hold."""
    from gitaudit.history.window import find_tips, scan

    if not (revisions or repo.resolve("HEAD")):
        return {}
    tips = find_tips(repo, [*(revisions or ["HEAD"]), *([f"^{onto}"] if onto else [])])
    return scan(repo, tips, window).commits


def _policy_in(folder: str) -> Policy:
    policy = policy_in_folder(folder)
    if not all(map(is_litter, os.listdir(folder))) and not policy.adopted:
        raise GitauditError(
            f"{folder} holds neither config.toml nor keys/",
            "Name a folder laid out like .gitaudit/; an empty one gives the default policy.",
        )
    if policy.keyring.problems:
        path, problem = policy.keyring.problems[0]
        raise GitauditError(f"{os.path.join(folder, 'keys', path)}: {problem}", "Fix or remove it.")
    return policy


def _print(result: Verification, looked_at: str, window: Selection) -> None:
    if result.violations:
        click.echo(format_violations(result.violations, paint) + "\n")
    for waiver in result.waivers:
        say(f"waived: {waiver.rule} {waiver.commit[:12]}: {one_line(waiver.reason)}", "yellow")
    checked = counted(result.checked, "commit")
    if result.violations:
        at_fault = len({found.commit for found in result.violations})
        say(
            f"✗ {counted(len(result.violations), 'violation')} in {at_fault:,} of {checked}.", "red"
        )
    elif result.checked or result.exempt:
        say(f"✓ {checked} checked, no violations.", "green")
    else:
        say(f"No commits in {looked_at}.")
    if window.has_scope:
        bounds = {"since": window.since, "until": window.until}
        dates = (f"{word} {local_time(at)}" for word, at in bounds.items() if at is not None)
        say(f"Only commits {', '.join(dates)} were looked at.", "dim")
    if result.exempt:
        say(f"Exempt, from before adoption: {counted(result.exempt, 'commit')}.", "dim")
    if not result.policy.has_keys and all(
        found.rule != "policy-change" for found in result.violations
    ):
        say("The policy has no keys, so signers were not checked: see `gitaudit init`.", "dim")
