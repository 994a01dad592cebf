"""`generated-path`: a generated file changes only together with its digest in the lock."""

from collections.abc import Iterator
from typing import Final

from gitaudit.config.config_toml import LOCK_PATH, Generated
from gitaudit.gate.change import Change
from gitaudit.gate.policy import Policy, is_policy_path
from gitaudit.gate.violation import Violation
from gitaudit.git.diff import REGULAR_MODES, FileChange
from gitaudit.util.globs import fold

RULE: Final = "generated-path"
_LOCK_IT_FIRST = (
    "The lock does not list it yet. Put it back, run `gitaudit regen` and commit the lock; "
    "then remove it, and run `gitaudit regen` again."
)


def check(change: Change, policy: Policy) -> Iterator[Violation]:
    if not policy.config.generated:
        return
    files = []
    for file in change.guarded:
        if group := policy.group_of(file.path):
            files.append((file, group))
        elif _is_link(file) and fold(file.path) in policy.generated_folders:
            message = "is a link where generated files belong"
            yield change.violation(RULE, file.path, message, "Make it a plain folder.")
    lock_changed = any(file.path == LOCK_PATH for file in change.guarded)
    if not files and not lock_changed:
        return
    from gitaudit.gate.generated_lock import parse_lock

    lock = parse_lock(change.store.read(change.file_after(LOCK_PATH)))
    for file, group in files:
        if change.role == "agent" and not group.command:
            message = f"is in the generated group {group.name}, which only a person may change"
            yield change.violation(RULE, file.path, message, _undo_hint(change, file))
        elif lock.get(file.path) != file.new or not (file.new or lock_changed):
            what = _kind_of_change(file)
            message = f"is generated ({group.name}), and was {what} without its digest in the lock"
            never_locked = not file.new and file.path not in lock
            hint = _LOCK_IT_FIRST if never_locked else _regenerate_hint(group)
            yield change.violation(RULE, file.path, message, hint)
    # A change of policy may stop guarding files, and drop their digests with that.
    if lock_changed and not any(is_policy_path(file.path) for file in change.files):
        old_lock = parse_lock(change.store.read(change.file_before(LOCK_PATH)))
        judged = {file.path for file, _ in files}
        for path in sorted({path for path, _ in lock.items() ^ old_lock.items()} - judged):
            if (group := policy.group_of(path)) and lock.get(path) != change.file_after(path):
                message = f"no longer matches its digest in {LOCK_PATH}"
                yield change.violation(RULE, path, message, _regenerate_hint(group))


def _kind_of_change(file: FileChange) -> str:
    if file.new is None:
        return "removed"
    return "changed" if file.old else "added"


def _is_link(file: FileChange) -> bool:
    return file.new is not None and file.new.mode not in REGULAR_MODES


def _regenerate_hint(group: Generated) -> str:
    from shlex import quote

    stage = f"and stage the files with {LOCK_PATH}."
    if not group.command:
        return f"If the change is meant, run `gitaudit regen --accept {quote(group.name)}` {stage}"
    source = ", ".join(group.inputs) or "the generator's source"
    return f"Edit {source} instead, run `gitaudit regen {quote(group.name)}`, {stage}"


def _undo_hint(change: Change, file: FileChange) -> str:
    from shlex import quote

    undo = f"git checkout {change.parents[0][:12]}" if file.old else "git rm -f"
    return f"Undo it with `{undo} -- {quote(file.path)}`."
