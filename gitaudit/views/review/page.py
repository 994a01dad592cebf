"""The lines of one task's screen."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from gitaudit.config.loop_toml import settings_at
from gitaudit.gate.policy import policy_at
from gitaudit.git.patch import FILE_START, FilePatch, read_patch
from gitaudit.git.repo import Repo
from gitaudit.log.entries import LogEntry, parse_entry
from gitaudit.loop.review.work import TaskWork
from gitaudit.report.detail import iteration_detail
from gitaudit.report.doubts import Doubt, doubtful_first, find_doubts
from gitaudit.tasks import Task
from gitaudit.util.text import one_line, printable
from gitaudit.views.explorer.core.pager import paragraphs
from gitaudit.views.formatting import PATCH_STYLES
from gitaudit.views.report.checks import checks_text, command_lines
from gitaudit.views.report.summary import headline
from gitaudit.views.review.summary import rewording_line

_SAID = ("Intent", "Actions", "Deviations/Errors", "Learned")
_MAX_DOUBTS = 20


def task_page(repo: Repo, task: TaskWork) -> list[Text]:
    """Return what was asked, what the agent says, the findings, the checks and the diff."""
    detail = iteration_detail(repo, task.last)
    files = read_patch(detail.patch if task.landed else detail.kept_patch)
    files = [file for file in files if file.path != task.task.path]
    doubts = find_doubts(files, settings_at(repo).tests)
    policy = policy_at(repo, "HEAD")
    files = doubtful_first(files, doubts, task.findings, lambda path: bool(policy.group_of(path)))
    diff_title = "Diff" if task.landed else "Kept work, which did not land"
    return [
        *_section("Asked", _wording(task.rewording.asked if task.rewording else task.task)),
        *_section("The list now asks", _wording(task.rewording.now) if task.rewording else ()),
        *_section("The agent says", _said(task, detail.entry)),
        *_section("Findings", _findings(task), "None."),
        *_section("Checks", _checks(task), "None ran."),
        *_section("Doubtful lines", _doubts(doubts)),
        Text(diff_title, "bold"),
        *(_diff(files) if files else [Text("  No code changed.", "dim")]),
    ]


def is_file_start(line: Text) -> bool:
    return line.plain.startswith(FILE_START)


def _section(title: str, lines: Iterable[Text], if_empty: str = "") -> Iterator[Text]:
    shown = list(lines) or ([Text(if_empty, "dim")] if if_empty else [])
    if shown:
        yield Text(title, "bold")
        yield from (Text.assemble("  ", line) for line in shown)
        yield Text()


def _wording(task: Task) -> Iterable[Text]:
    return paragraphs(f"{task.title}\n{task.body}".strip())


def _said(task: TaskWork, entries: str) -> Iterator[Text]:
    fields = _own_entry(task, entries).fields
    for name in _SAID:
        text = fields.get(name, "")
        if text not in ("", "None", task.task.title):
            yield from paragraphs(text if name == "Actions" else f"{name}: {text}")
    for attempt in task.attempts:
        if attempt is not task.landed:
            yield Text(one_line(f"Attempt {attempt.address} {headline([attempt])}"), "dim")


def _own_entry(task: TaskWork, entries: str) -> LogEntry:
    """Return the task's entry among those that its commit added. A squash adds many."""
    record = task.last.record
    mark = f", run {record.run}, iteration {record.iteration}\n"
    blocks = entries.split("\n\n### ")
    return parse_entry(next((block for block in blocks if mark in block), "").encode())


def _findings(task: TaskWork) -> Iterator[Text]:
    if task.rewording:
        yield Text(f"! {rewording_line(task.rewording)}", "yellow")
    for item in task.findings:
        yield Text(f"! {one_line(item.message)}", "yellow")
        if item.evidence:
            yield Text(f"  {one_line(item.evidence)}")


def _checks(task: TaskWork) -> Iterator[Text]:
    for line in filter(None, [checks_text(task.last), *command_lines(task.last)]):
        yield Text(one_line(line))


def _doubts(doubts: list[Doubt]) -> Iterator[Text]:
    for path, line, why in doubts[:_MAX_DOUBTS]:
        yield Text(one_line(f"{path}:{line.new_number or line.old_number} {why}"), "yellow")
        yield Text(f"  {line.text[0]} {one_line(line.text[1:], 200)}", PATCH_STYLES[line.kind])
    if len(doubts) > _MAX_DOUBTS:
        yield Text(f"And {len(doubts) - _MAX_DOUBTS:,} more.", "dim")


def _diff(files: list[FilePatch]) -> Iterator[Text]:
    for file in files:
        for line in file.lines:
            if line.kind in ("file", "meta") and line.text.startswith(("--- ", "+++ ", "index ")):
                continue
            text = printable(line.text.removesuffix("\r")).expandtabs(4)
            yield Text(text, PATCH_STYLES.get(line.kind, ""))
