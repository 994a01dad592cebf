"""The part of `gitaudit verify` that `--recheck` adds."""

from collections.abc import Sequence

from gitaudit.config.loop_toml import Settings
from gitaudit.fresh.checkout import open_scratch
from gitaudit.fresh.recheck import Rechecked, Rechecker, claims_in, with_settings
from gitaudit.gate.judge import Judgement
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.views.recheck import show_plan, show_result, show_start, show_totals


def recheck_records(
    repo: Repo,
    judgements: Sequence[Judgement],
    copy: Sequence[str],
    env: Sequence[str],
    *,
    unconfined: bool,
    as_json: bool,
) -> list[Rechecked]:
    """Say what will run, then recheck each done record of these commits, printing as it goes."""
    claims = [
        with_settings(repo, claim, copy, env)
        for each in judgements
        for claim in claims_in(repo, each)
    ]
    results = []
    with open_scratch(repo, Settings(), download=True) as scratch:
        if any(claim.commands for claim in claims):
            problem = scratch.sandbox_problem()
            show_plan(claims, "with no sandbox" if problem else "in the sandbox", err=as_json)
            if problem and not unconfined:
                raise GitauditError(
                    f"there is no sandbox, so nothing was run. {problem}",
                    "Those commands run the commits' own code. To let them do all that you can, "
                    "add --unconfined.",
                )
        rechecker = Rechecker(scratch)
        for number, claim in enumerate(claims, 1):
            if claim.commands:
                show_start(claim, number, len(claims))
            results.append(rechecker.recheck(claim))
            if not as_json:
                show_result(results[-1])
    if not as_json:
        show_totals(results)
    return results
