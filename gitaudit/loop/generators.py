"""Runs the generators, keeps them to their own paths, and seals what they wrote in the lock."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitaudit.config import LOCK_PATH, Config, Generated
from gitaudit.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.gate.lock import format_lock, parse_lock
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import tree_changes, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.git.scratch import scratch_checkout
from gitaudit.git.snapshot import check_out, snapshot
from gitaudit.globs import matcher
from gitaudit.loop.process import run_process, shell
from gitaudit.loop.sandbox import Sandbox, open_sandbox
from gitaudit.loop.settings import Caps, SandboxSettings
from gitaudit.text import counted
from gitaudit.times import format_duration

RULE = "generated-path"
_LONG_AGO = 631_152_000  # 1990, which even a zip file can hold
_OUTPUT_LINES = 20
_PATHS_NAMED = 10


class GeneratorError(GitauditError):
    """A generator failed, hung or wrote outside its paths. The work tree is as it was before."""

    def __init__(self, group: Generated, problem: str, hint: str) -> None:
        super().__init__(f"the generator of {group.name} {problem}", hint, EXIT_VIOLATIONS)


class Regenerated(NamedTuple):
    changed: list[str]
    """The generated files that now differ from HEAD."""
    overwritten: list[str]
    """The uncommitted generated files that the generators did not give again."""
    hand_edits: list[Violation]
    """For those of them that the generators leave as HEAD has them."""
    before: str
    """A tree that holds the files as they were."""


def stale_groups(config: Config, changed_paths: Iterable[str]) -> list[Generated]:
    """The groups to run after these changes. One group's output may be a later one's input."""
    changed = list(changed_paths)
    stale: list[Generated] = []
    for group in config.generated:
        affects = matcher([*group.inputs, *group.paths])
        if group.command and (
            any(map(affects, changed)) or any(_feeds(earlier, group) for earlier in stale)
        ):
            stale.append(group)
    return stale


def regenerate(
    repo: Repo,
    config: Config,
    groups: Sequence[Generated],
    sandbox: Sandbox,
    timeout: float,
    should_stop: Callable[[], bool] | None = None,
) -> Regenerated:
    """Run each group's command in the work tree, then seal it. Raises GeneratorError.

    Outputs are first put back as HEAD has them, and made to look old. Otherwise `make` would take
    a hand edit for a fresh build, and the edit would be sealed.
    """
    if not groups:
        return Regenerated([], [], [], "")
    head, before = repo.resolve("HEAD"), snapshot(repo)
    is_output = _outputs_of(groups)
    edits = [
        change
        for change in tree_changes(repo, head, before)
        if change.new and is_output(change.path)
    ]
    try:
        check_out(repo, {change.path: change.old for change in edits})
        tree = snapshot(repo) if edits else before
        for group in groups:
            _age(repo, filter(_outputs_of([group]), tree_entries(repo, tree)))
            tree = _generate(repo, group, tree, sandbox, timeout, should_stop)
    except BaseException:
        _go_back(repo, before)
        raise
    _write_lock(repo, config, groups, tree)
    now = {change.path: change.new for change in tree_changes(repo, head, tree)}
    overwritten = [change.path for change in edits if now.get(change.path) != change.new]
    hand_edits = [
        _violation(None, path, "was edited by hand: its generator does not write that")
        for path in overwritten
        if path not in now
    ]
    return Regenerated(list(filter(is_output, now)), overwritten, hand_edits, before)


def seal(repo: Repo, config: Config, groups: Sequence[Generated]) -> list[str]:
    """Record these groups' files in the lock as they are now, and return their paths."""
    return _write_lock(repo, config, groups, snapshot(repo))


def prove_generated(
    repo: Repo, revision: str, config: Config, timeout: float = Caps().check_timeout
) -> list[Violation]:
    """Where the generators, run from nothing in a scratch checkout, do not give `revision`."""
    commit = repo.objects.commit(f"{revision}^{{commit}}")
    violations = []
    for group in (group for group in config.generated if group.command):
        with scratch_checkout(repo, commit.id) as scratch:
            outputs = filter(_outputs_of([group]), tree_entries(repo, commit.id))
            check_out(scratch, dict.fromkeys(outputs))
            # The commit under test must not choose its own sandbox.
            sandbox = open_sandbox(scratch, SandboxSettings())
            try:
                tree = _generate(scratch, group, snapshot(scratch), sandbox, timeout)
            except GeneratorError as error:
                hint = "Make the command work in a fresh checkout, and write only its `paths`."
                violations.append(Violation(RULE, commit.id, group.paths[0], error.message, hint))
                continue
            is_generated = matcher(group.paths)
            for path, committed, written in tree_changes(scratch, commit.id, tree):
                if not is_generated(path):
                    continue
                problem = "differs from what its generator writes"
                if not committed or not written:
                    problem = (
                        "is committed, but its generator does not write it"
                        if committed
                        else "is written by its generator, but is not committed"
                    )
                violations.append(_violation(commit.id, path, problem))
    return violations


def _generate(
    repo: Repo,
    group: Generated,
    before: str,
    sandbox: Sandbox,
    timeout: float,
    should_stop: Callable[[], bool] | None = None,
) -> str:
    """Run one command, and return the work tree as it leaves it."""
    assert group.command
    finished = run_process(
        sandbox.wrap(shell(group.command)),
        cwd=repo.root,
        timeout=timeout,
        merge_stderr=True,
        should_stop=should_stop,
    )
    if not finished.ok:
        problem = {
            "timeout": f"did not end within {format_duration(timeout)}",
            "stopped": "was stopped",
        }.get(finished.ending, f"failed with exit code {finished.exit_code}")
        output = "".join(f"\n  {line}" for line in finished.stdout.splitlines()[-_OUTPUT_LINES:])
        raise GeneratorError(group, problem + output, f"Mend `{group.command}` or its inputs.")
    after, is_generated = snapshot(repo), matcher(group.paths)
    changed = [change.path for change in tree_changes(repo, before, after)]
    if strays := [path for path in changed if not is_generated(path)]:
        raise GeneratorError(
            group,
            f"changed {counted(len(strays), 'file')} outside its paths: "
            + ", ".join(strays[:_PATHS_NAMED]),
            "Add them to the group's `paths` in .gitaudit/config.toml, or to .gitignore.\n"
            f"They were put back; `git show {after[:12]}:PATH` shows what was written.",
        )
    return after


def _outputs_of(groups: Sequence[Generated]) -> Callable[[str], bool]:
    """A file that its own generator also reads, such as a lock file, is more than output."""
    tests = [(matcher(group.paths), matcher(_own_inputs(group))) for group in groups]
    return lambda path: any(written(path) and not read(path) for written, read in tests)


def _own_inputs(group: Generated) -> list[str]:
    # Named outright: a broad input such as `src` does not make `src/types.ts` one.
    return list(filter(matcher(group.paths), group.inputs))


def _feeds(earlier: Generated, later: Generated) -> bool:
    return any(map(matcher(later.inputs), earlier.paths)) or any(
        map(matcher(earlier.paths), later.inputs)
    )


def _age(repo: Repo, paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.utime(os.path.join(repo.root, path), (_LONG_AGO, _LONG_AGO), follow_symlinks=False)


def _go_back(repo: Repo, tree: str) -> None:
    # In two steps, or a damaged .gitignore would make the user's ignored files look new.
    changes = tree_changes(repo, tree, snapshot(repo))
    check_out(repo, {change.path: change.old for change in changes if change.old})
    check_out(
        repo, {change.path: change.old for change in tree_changes(repo, tree, snapshot(repo))}
    )


def _write_lock(repo: Repo, config: Config, groups: Sequence[Generated], tree: str) -> list[str]:
    """Other groups keep HEAD's entries, or the lock's own where those match the files."""
    sealing = matcher(glob for group in groups for glob in group.paths)
    guarded = matcher(glob for group in config.generated for glob in group.paths)
    file, files = Path(repo.root, LOCK_PATH), tree_entries(repo, tree)
    try:
        old = parse_lock(repo.objects.blob(f"{tree}:{LOCK_PATH}"))
    except GitauditError:  # a merge left conflict markers in it
        old = parse_lock(repo.objects.blob(f"HEAD:{LOCK_PATH}"))
    kept = {path: entry for path, entry in old.items() if guarded(path) and not sealing(path)}
    sealed = {path: entry for path, entry in files.items() if sealing(path)}
    file.parent.mkdir(exist_ok=True)
    file.unlink(missing_ok=True)  # never write through a link
    file.write_bytes(format_lock({**kept, **sealed}))
    return list(sealed)


def _violation(commit: str | None, path: str, problem: str) -> Violation:
    mend = "Change the generator's inputs, not its output, then run `gitaudit regen`."
    return Violation(RULE, commit, path, f"{path} {problem}", mend)
