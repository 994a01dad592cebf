"""What the hook shims run. It starts on every guarded commit, so it never loads click."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from gitaudit import __version__
from gitaudit.cli.failure import exit_code_of
from gitaudit.gate.violation import Violation
from gitaudit.git.repo import Repo
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError

_MAX_SHOWN = 20
_AMEND = (
    "Amending an entry that is not pushed yet? This hook cannot tell an amend from an edit: "
    "use `git commit --amend --no-verify`."
)
_REWORK = (
    "Every commit is judged, so a later one cannot fix an earlier one: amend it, or use "
    "`git rebase -i`. A maintainer can make an exception with "
    "`gitaudit waive COMMIT RULE --reason TEXT`."
)


def pre_commit(arguments: list[str]) -> int:
    from gitaudit.config.watch_list import write_watch_list
    from gitaudit.gate.staged import judge_staged
    from gitaudit.git.write import write_tree
    from gitaudit.runs.lock import live_loop

    repo = Repo.of_hook()
    owner = live_loop(repo.git_dir)
    if owner and os.environ.get("GITAUDIT_RUN") != owner.run:
        raise GitauditError(
            f"run {owner.run} (pid {owner.pid}) owns this work tree, so the commit is refused",
            "Commit in another work tree, or end the run with `gitaudit stop`. "
            "Next time, `gitaudit run --worktree` leaves this checkout to you.",
            EXIT_VIOLATIONS,
        )
    violations, policy = judge_staged(repo, write_tree(repo))
    if policy:
        folders = policy.log_folders | policy.generated_folders
        write_watch_list(repo.git_dir, policy.config_id, policy.globs, folders)
    edits_log = any(found.rule == "log-append-only" and found.lines for found in violations)
    return _refuse("commit refused", violations, _AMEND if edits_log else "")


def pre_push(arguments: list[str]) -> int:
    from gitaudit.gate.push import judge_push, outgoing_push

    repo = Repo.of_hook()
    push = outgoing_push(repo, arguments[0] if arguments else "origin", _input_lines())
    return _refuse_push(judge_push(repo, push).violations if push.updates else [])


def pre_receive(arguments: list[str]) -> int:
    from gitaudit.gate.push import incoming_push, judge_push
    from gitaudit.git.default_branch import pinned_branch

    repo = Repo.of_hook()
    prefix = "".join(_option_values(arguments, "--prefix"))
    try:
        push = incoming_push(repo, _input_lines())
        if not push.updates:
            return 0
        violations, notes = judge_push(repo, push, _option_values(arguments, "--root-key"))
        if not violations and not pinned_branch(repo):
            _pin_policy_branch(repo, push.branches_after())
    except GitauditError as error:
        if "--warn" not in arguments:
            raise
        violations = []
        notes = [f"warning only, this push could not be judged: {error.message}"]
    if violations and "--warn" in arguments:
        _refuse("warning only, this push would be refused", violations, "", prefix)
        return 0
    if not violations:
        _print_lines([f"gitaudit: {note}" for note in notes], "")
    return _refuse_push(violations, prefix)


def _pin_policy_branch(repo: Repo, branches: dict[str, str]) -> None:
    """Pin it for a host that was empty at install, or whose hook came from a template."""
    from gitaudit.setup.hooks.policy_branch import pin_default

    with suppress(OSError):  # a pusher need not be allowed to write there; `doctor` tells
        pin_default(repo, branches)


def merge_log(arguments: list[str]) -> int:
    """Run as git's merge driver for the log and its archives."""
    from gitaudit.gate.policy import policy_at
    from gitaudit.log.merge import merge_files

    repo = Repo.of_hook()
    log = policy_at(repo, "HEAD").config.log
    return 0 if merge_files(repo, log, *arguments) else 1


def ping(arguments: list[str]) -> int:
    """Print the version, after checking that this user can load all that a hook needs."""
    from importlib import import_module

    for module in (
        "gate.push",
        "gate.staged",
        "signing.openpgp",
        "signing.ssh",
        "config.toml_table",
    ):
        import_module(f"gitaudit.{module}")
    print(f"gitaudit {__version__}")
    return 0


_HOOKS = {
    "pre-commit": pre_commit,
    "pre-merge-commit": pre_commit,
    "pre-push": pre_push,
    "pre-receive": pre_receive,
    "merge-log": merge_log,
    "ping": ping,
}


def _input_lines() -> list[list[str]]:
    return [
        os.fsdecode(line).rstrip("\n").rsplit(" ", 3) for line in sys.stdin.buffer if line.strip()
    ]


def _option_values(arguments: list[str], option: str) -> list[str]:
    return [value for word, value in pairwise(arguments) if word == option]


def _refuse_push(violations: Sequence[Violation], prefix: str = "") -> int:
    about_commits = any(found.rule != "history-rewrite" for found in violations)
    return _refuse("push refused", violations, _REWORK if about_commits else "", prefix)


def _refuse(title: str, violations: Sequence[Violation], advice: str, prefix: str = "") -> int:
    if not violations:
        return 0
    from gitaudit.views.violations import format_violations

    details = format_violations(violations, limit=_MAX_SHOWN).split("\n")
    _print_lines([f"gitaudit: {title}", "", *details, *(["", advice] if advice else [])], prefix)
    return EXIT_VIOLATIONS


def _print_lines(lines: list[str], prefix: str) -> None:
    from gitaudit.util.text import printable

    sys.stderr.write("".join(f"{prefix}{printable(line)}\n" for line in lines))


def _dispatch(name: str, arguments: list[str]) -> int:
    if name not in _HOOKS:
        raise GitauditError(
            f"there is no hook called {name!r}", f"Use one of: {', '.join(_HOOKS)}."
        )
    return _HOOKS[name](arguments)


def main() -> None:
    gc.disable()  # a hook is soon over, and its rules make no cycles
    name, *arguments = sys.argv[1:] or [""]
    code = exit_code_of(
        lambda: _dispatch(name, arguments), "".join(_option_values(arguments, "--prefix"))
    )
    sys.stderr.flush()
    os._exit(code)  # tearing the interpreter down would be a tenth of a hook's time


if __name__ == "__main__":
    main()
