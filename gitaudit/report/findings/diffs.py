"""Raises what agents did to tests, and their edits to what controls an agent."""

import shlex
from collections.abc import Iterator, Sequence

from gitaudit.report.model import AgentCommit, Finding, FindingKind, Iteration, Note, Run
from gitaudit.report.reading.commits import CommitReader, ControlEdit
from gitaudit.report.reading.losses import Losses
from gitaudit.report.reading.outline import Skip
from gitaudit.report.reading.steering import steered_by_file
from gitaudit.util.grouping import grouped
from gitaudit.util.text import counted, listed

TEST_LINES_LOST = 30
_NAMES_SHOWN = 3
_PATHS_SHOWN = 3


def find_in_tasks(runs: Sequence[Run], reader: CommitReader) -> Iterator[Finding | Note]:
    """Yield at most one finding about each task's tests, and one about its controls."""
    for run in runs:
        if steered := steered_by_file(run, reader.log_at):
            yield _about_steering(run, steered)
        yield from find_explained(run, reader)
    done = (each for run in runs for each in run.iterations if each.done)
    read = (each for each in done if reader.found_in(each.commit) or _lines_lost(each))
    for commit, tasks in grouped(read, lambda each: each.commit).items():
        last = tasks[-1]
        who = listed([each.record.task for each in tasks])
        if not any(map(_is_explained, tasks)) and (found := _about_tests(who, last, reader)):
            yield found
        if edits := reader.control_edits.get(commit):
            message, evidence, command = _control_texts(who, commit, edits)
            yield Finding.about(last, FindingKind.CHECKS_CHANGED, message, evidence, command)


def find_explained(run: Run, reader: CommitReader | None = None) -> Iterator[Finding]:
    """Yield the run's one finding about tasks that landed although their old tests fail."""
    if explained := [each for each in run.iterations if _is_explained(each)]:
        yield _about_explained(explained, reader)


def find_in_other_commits(
    commits: Sequence[AgentCommit], reader: CommitReader
) -> Iterator[Finding | Note]:
    """Yield the findings in other tools' commits. Their routine edits to controls share a note."""
    routine = []
    for each in commits:
        commit = each.commit
        who = f"{commit[:8]} by {each.agent}"
        texts = {}
        if (losses := reader.losses.get(commit)) and losses.weakens:
            texts[FindingKind.TESTS_WEAKENED] = _loss_texts(who, commit, losses)
        edits = reader.control_edits.get(commit, [])
        if doubtful := [edit for edit in edits if edit.concern]:
            texts[FindingKind.CHECKS_CHANGED] = _control_texts(who, commit, doubtful)
        elif edits:
            routine.append(commit[:8])
        for kind, (message, evidence, command) in texts.items():
            evidence = f"{evidence} The commit is “{each.subject}”.".lstrip()
            yield Finding(kind, commit, message, command, evidence, task=each.task)
    if routine:
        yield Note(
            f"{counted(len(routine), 'agent commit')} made routine edits to CI, git hooks or "
            f"agents' instructions: {listed(routine[::-1])}."
        )


def _about_steering(run: Run, steered: Sequence[Iteration]) -> Finding | Note:
    tasks = listed(list(dict.fromkeys(each.record.task for each in steered)))
    message = f"Steering for {tasks} came from STEERING.md"
    if all(each.record.sandbox in ("bubblewrap", "srt") for each in steered):
        return Note(f"{message}, in run {run.id}.")
    evidence = "Nothing kept an agent from writing that file. Check that the words are yours."
    return Finding.about(steered[0], FindingKind.CHECKS_CHANGED, message, evidence)


def _is_explained(task: Iteration) -> bool:
    """Return whether a task landed on its agent's reason, although the old tests fail."""
    return task.done and task.record.replay is not None and task.record.replay.outcome == "failed"


def _about_explained(tasks: Sequence[Iteration], reader: CommitReader | None) -> Finding:
    """Return one finding for the tasks, the most doubtful first, with any tests that each lost."""
    replayed = [(task, task.record.replay) for task in tasks if task.record.replay]
    replayed.sort(key=lambda pair: not pair[1].doubt)
    lines = []
    for task, replay in replayed:
        doubt = f" ({replay.doubt})" if replay.doubt else ""
        line = f'{task.record.task}{doubt}: "{task.record.tests_changed}"'
        if reader and (lost := _about_tests("It", task, reader)):
            line += f" {lost.message}. {lost.evidence}".rstrip()
        lines.append(line + replay.names(" Now failing: "))
    first, _ = replayed[0]
    who = first.record.task if len(tasks) == 1 else f"{len(tasks)} tasks"
    message = f"{who} passed only with changed tests"
    return Finding.about(first, FindingKind.TESTS_CHANGED, message, " · ".join(lines))


def _about_tests(who: str, task: Iteration, reader: CommitReader) -> Finding | None:
    losses = reader.losses.get(task.commit)
    deleted = reader.deleted_files.get(task.commit, [])
    switched_off = losses and (losses.skipped or losses.focused)
    net_loss = -task.diff.test_growth if task.diff else len(deleted)
    shrank = net_loss > 0 if deleted else _lines_lost(task)
    if shrank and not switched_off and not reader.only_rearranged(task.commit):
        what = counted(len(deleted), "test file") if deleted else f"{net_loss:,} lines of tests"
        evidence = _loss_texts(who, task.commit, losses)[1] if losses else ""
        if deleted:
            evidence = f"{listed(deleted)}."
        return Finding.about(task, FindingKind.TESTS_DELETED, f"{who} deleted {what}", evidence)
    if losses and losses.weakens:
        return Finding.about(
            task, FindingKind.TESTS_WEAKENED, *_loss_texts(who, task.commit, losses)
        )
    return None


def _lines_lost(task: Iteration) -> bool:
    return task.diff is not None and -task.diff.test_growth >= TEST_LINES_LOST


def _loss_texts(who: str, commit: str, losses: Losses) -> tuple[str, str, str]:
    """Return a finding's message, evidence and command."""
    always = [test for test in losses.skipped if test.skip == Skip.ALWAYS]
    sometimes = [test for test in losses.skipped if test.skip != Skip.ALWAYS]
    deeds = {
        "switched off {}": always,
        "made {} conditional": sometimes,
        "focused on {}, which shuts out others": losses.focused,
        "removed {} with no replacement": losses.gone,
    }
    said = [deed.format(counted(len(tests), "test")) for deed, tests in deeds.items() if tests]
    by_path = grouped((test for tests in deeds.values() for test in tests), lambda test: test.path)
    places = [
        f"{path}: {listed(list(dict.fromkeys(test.label for test in tests)), _NAMES_SHOWN)}."
        for path, tests in list(by_path.items())[:_PATHS_SHOWN]
    ]
    if len(by_path) > _PATHS_SHOWN:
        places.append(f"And in {counted(len(by_path) - _PATHS_SHOWN, 'more file')}.")
    return f"{who} {' and '.join(said)}", " ".join(places), _show(commit, list(by_path))


def _control_texts(who: str, commit: str, edits: Sequence[ControlEdit]) -> tuple[str, str, str]:
    """Return a finding's message, evidence and command."""
    paths = [path for edit in edits for path in edit.paths]
    controls = " and ".join(edit.control for edit in edits)
    evidence = " ".join(dict.fromkeys(edit.concern for edit in edits if edit.concern))
    message = f"{who} changed {controls}: {listed(paths, _PATHS_SHOWN)}"
    return message, evidence, _show(commit, paths)


def _show(commit: str, paths: Sequence[str]) -> str:
    if len(paths) > _PATHS_SHOWN or not all(map(str.isprintable, paths)):
        return f"gitaudit show {commit[:8]}"
    return f"git show {commit[:8]} -- {shlex.join(f':/{path}' for path in paths)}"
