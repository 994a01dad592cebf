"""Runs the generators, confines them to their paths, and records their output in the lock."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitaudit.config.config_toml import LOCK_PATH, LOOP_PATH, Config, Generated
from gitaudit.fresh.checkout import Checkout, Failure, open_scratch, untrusted_settings
from gitaudit.gate.generated_lock import format_lock, parse_lock
from gitaudit.gate.rules.generated_path import RULE
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import tree_changes
from gitaudit.git.repo import Repo
from gitaudit.git.snapshot import Snapshot, check_out, restore_paths, take_snapshot
from gitaudit.git.trees import matching_entries
from gitaudit.git.write import write_blob
from gitaudit.sandbox.process import Finished, run_process, shell
from gitaudit.sandbox.steering_file import steering_closed
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.util.errors import EXIT_VIOLATIONS, GitauditError
from gitaudit.util.globs import matcher
from gitaudit.util.text import counted, listed
from gitaudit.util.times import format_duration

_LONG_AGO = 631_152_000  # 1990, which even a zip file can hold
_OUTPUT_LINES = 20


class GeneratorError(GitauditError):
    """A generator failed, hung or wrote outside its paths. The work tree is as it was before."""

    def __init__(self, group: Generated, problem: str, hint: str) -> None:
        super().__init__(f"the generator of {group.name} {problem}", hint, EXIT_VIOLATIONS)


class Regenerated(NamedTuple):
    changed: list[str]
    """The generated files that now differ from HEAD."""
    overwritten: list[str]
    """The uncommitted generated files that the generators did not reproduce."""
    hand_edits: list[Violation]
    """A violation for each of those that the generators left as HEAD has it."""
    before: str
    """A tree that holds the files as they were."""


def stale_groups(config: Config, changed_paths: Iterable[str]) -> list[Generated]:
    """Return the groups to run after these changes. One's output may be a later one's input."""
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
    may_restore: Callable[[], bool] = lambda: True,
) -> Regenerated:
    """Run each group's command in the work tree, then update the lock. Raises GeneratorError.

    Outputs are first restored from HEAD and given an old time. Otherwise `make` would take
    a hand edit for a fresh build, and the edit would go into the lock. A failure undoes what was
    written, unless `may_restore` says that the files are now someone else's.
    """
    if not groups:
        return Regenerated([], [], [], "")
    head = repo.resolve("HEAD")
    before = _snapshot(repo, head)
    is_output = _outputs_of(groups)
    edits = [change for change in before.changes if change.new and is_output(change.path)]
    try:
        check_out(repo, {change.path: change.old for change in edits})
        files = _snapshot(repo, head) if edits else before
        for group in groups:
            _backdate(repo, _outputs_in(repo, files.tree, group))
            files = _generate(repo, group, head, files, sandbox, timeout, should_stop, may_restore)
    except BaseException:
        if may_restore():
            restore_paths(repo, before.tree, _paths_of(groups))
        raise
    _write_lock(repo, config, _paths_of(groups), files.tree)
    now = {change.path: change.new for change in files.changes}
    overwritten = [change.path for change in edits if now.get(change.path) != change.new]
    hand_edits = [
        _violation(None, path, "was edited by hand: its generator does not write that")
        for path in overwritten
        if path not in now
    ]
    return Regenerated(list(filter(is_output, now)), overwritten, hand_edits, before.tree)


def seal(
    repo: Repo, config: Config, groups: Sequence[Generated], only: Collection[str] = ()
) -> list[str]:
    """Record these groups' files, or `only` some, in the lock as they are; return their paths."""
    in_groups = _paths_of(groups)
    only = set(only)

    def is_chosen(path: str) -> bool:
        return in_groups(path) and (not only or path in only)

    return _write_lock(repo, config, is_chosen, _snapshot(repo, repo.resolve("HEAD")).tree)


def prove_generated(
    repo: Repo, revision: str, config: Config, copy: Sequence[str] = (), env: Sequence[str] = ()
) -> list[Violation]:
    """Run the generators in a fresh checkout of `revision`; return where their output differs.

    That checkout gets only the ignored files in `copy`, and the secret variables in `env`.
    """
    commit = repo.objects.commit(f"{revision}^{{commit}}").id
    violations: list[Violation] = []
    with open_scratch(repo, untrusted_settings(repo, commit, copy, env), download=True) as scratch:
        for group in config.generated:
            if not group.command:
                continue
            checkout = scratch.ready(commit)
            if isinstance(checkout, Failure):
                problem = "\n  ".join([checkout.reason, *checkout.last_lines(_OUTPUT_LINES)])
                hint = f"Make `setup` in {LOOP_PATH} work in a fresh checkout."
                violations.append(
                    Violation(RULE, commit, group.paths[0], f"is not proven: {problem}", hint)
                )
            else:
                violations += _prove(checkout, commit, group)
    return violations


def _prove(checkout: Checkout, commit: str, group: Generated) -> Iterator[Violation]:
    scratch = checkout.repo
    sandbox = checkout.sandbox
    timeout = checkout.settings.caps.check_timeout
    check_out(scratch, dict.fromkeys(_outputs_in(scratch, commit, group)))
    try:
        files = _generate(scratch, group, commit, _snapshot(scratch, commit), sandbox, timeout)
    except GeneratorError as error:
        hint = "Make the command work in a fresh checkout, and write only its `paths`."
        yield Violation(RULE, commit, group.paths[0], f"is not proven: {error.message}", hint)
        return
    is_generated = matcher(group.paths)
    for path, committed, written in files.changes:
        if not is_generated(path):  # `setup` wrote it
            continue
        if not written:
            hint = "Remove it, then run `gitaudit regen`."
            yield Violation(RULE, commit, path, "is not written by its generator", hint)
        elif not committed:
            yield _violation(commit, path, "is written by its generator, but is not committed")
        else:
            yield _violation(commit, path, "differs from what its generator writes")


def _generate(
    repo: Repo,
    group: Generated,
    head: str | None,
    before: Snapshot,
    sandbox: Sandbox,
    timeout: float,
    should_stop: Callable[[], bool] | None = None,
    may_restore: Callable[[], bool] = lambda: True,
) -> Snapshot:
    """Run one group's command, and return a snapshot of the result against `head`."""
    assert group.command
    with steering_closed(sandbox, repo) as confined:
        finished = run_process(
            confined.wrap(shell(group.command)),
            cwd=repo.root,
            timeout=timeout,
            merge_stderr=True,
            should_stop=should_stop,
        )
    after = _snapshot(repo, head)
    is_generated = matcher(group.paths)
    changed = (change.path for change in tree_changes(repo, before.tree, after.tree))
    outside = [path for path in changed if not is_generated(path)]
    nested = [path for path in after.nested if path not in before.nested]
    if not finished.ok:
        problem = _failure(finished, timeout)
        hint = f"Fix `{group.command}` or its inputs."
    elif outside:
        problem = f"changed {counted(len(outside), 'file')} outside its paths: {listed(outside)}"
        hint = "Add them to the group's `paths` in .gitaudit/config.toml, or to .gitignore."
    elif nested:
        problem = f"made a git repository, which cannot be committed: {listed(nested)}"
        hint = "Remove it, and make the command remove its .git; or add it to .gitignore."
    else:
        return after
    if outside and may_restore():
        restore_paths(repo, before.tree, set(outside).__contains__)
        # One of them may be the user's own edit, saved while the generator ran.
        hint += (
            f"\nRestored {listed(outside)}. `git show {after.tree[:12]}:PATH` has what was there."
        )
    raise GeneratorError(group, problem, hint)


def _snapshot(repo: Repo, head: str | None) -> Snapshot:
    return take_snapshot(repo, head).require_readable()


def _failure(finished: Finished, timeout: float) -> str:
    problem = {
        "timeout": f"did not end within {format_duration(timeout)}",
        "stopped": "was stopped",
    }.get(finished.ending, f"failed with exit code {finished.exit_code}")
    return "\n  ".join([problem, *finished.stdout.splitlines()[-_OUTPUT_LINES:]])


def _outputs_of(groups: Sequence[Generated]) -> Callable[[str], bool]:
    """Return a test for pure outputs: not files that their generator reads too, as a lockfile."""
    tests = [(matcher(group.paths), matcher(_own_inputs(group))) for group in groups]
    return lambda path: any(written(path) and not read(path) for written, read in tests)


def _outputs_in(repo: Repo, tree: str, group: Generated) -> Iterator[str]:
    return filter(_outputs_of([group]), matching_entries(repo, tree, group.paths))


def _own_inputs(group: Generated) -> list[str]:
    """Return the inputs within the group's paths. `src` does not make `src/types.ts` one."""
    return list(filter(matcher(group.paths), group.inputs))


def _feeds(earlier: Generated, later: Generated) -> bool:
    """Return whether the output of `earlier` overlaps the inputs of `later`."""
    return any(map(matcher(later.inputs), earlier.paths)) or any(
        map(matcher(earlier.paths), later.inputs)
    )


def _backdate(repo: Repo, paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.utime(os.path.join(repo.root, path), (_LONG_AGO, _LONG_AGO), follow_symlinks=False)


def _write_lock(
    repo: Repo, config: Config, is_chosen: Callable[[str], bool], tree: str
) -> list[str]:
    """Set the chosen paths' entries in the lock from `tree`, and return those paths."""
    guarded = _paths_of(config.generated)
    old = parse_lock(repo.objects.blob(f"{tree}:{LOCK_PATH}"))
    kept = {path: entry for path, entry in old.items() if guarded(path) and not is_chosen(path)}
    entries = matching_entries(
        repo, tree, [glob for each in config.generated for glob in each.paths]
    )
    sealed = {path: entry for path, entry in entries.items() if is_chosen(path)}
    # Git writes it, and so does not follow a symbolic link at that path.
    check_out(repo, {LOCK_PATH: write_blob(repo, format_lock({**kept, **sealed}))})
    return list(sealed)


def _paths_of(groups: Sequence[Generated]) -> Callable[[str], bool]:
    return matcher(glob for group in groups for glob in group.paths)


def _violation(commit: str | None, path: str, problem: str) -> Violation:
    hint = "Change the generator's inputs, not its output, then run `gitaudit regen`."
    return Violation(RULE, commit, path, problem, hint)
