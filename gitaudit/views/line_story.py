"""What `gitaudit blame FILE:LINE` prints."""

from collections.abc import Iterator

from gitaudit.blame.origin import Evidence, Origin
from gitaudit.blame.source import SourceFile
from gitaudit.blame.story import Story, TaskStory
from gitaudit.report.model import tally
from gitaudit.util.text import counted, listed
from gitaudit.util.times import format_duration
from gitaudit.views.blame import CLAIMS, MEANINGS, PROOF_COLOURS, SHALLOW, blame_json
from gitaudit.views.formatting import STATUS_MARKS, dotted, local_time, total_cost
from gitaudit.views.output import StyledLine
from gitaudit.views.report.checks import checks_text, command_lines
from gitaudit.views.report.data import iteration_json
from gitaudit.views.report.summary import signature_text
from gitaudit.views.report.terminal import finding_lines
from gitaudit.views.reviews import review_lines
from gitaudit.views.table import Column, cell, quoted, table, wrapped

_ATTEMPTS = (
    Column("attempt"),
    Column("", flexible=True),
    Column("time", right=True, optional=1),
    Column("cost", right=True),
)


def story_lines(source: SourceFile, story: Story, width: int) -> Iterator[StyledLine]:
    hunk, origin, _ = story.stretch
    yield from wrapped(f"{source.path}:{hunk.first}", "bold", width)
    yield from (*quoted(source.lines[hunk.first - 1], width), [])
    if hunk.commit is None:
        yield [("This line is not committed yet.", "")]
        return
    yield from _fact("commit", f"{hunk.commit[:12]} {story.subject}", width)
    yield from _fact("author", f"{hunk.author}, {local_time(hunk.time)}", width)
    if hunk.original_path != source.path:
        yield from _fact("written at", f"{hunk.original_path}:{hunk.original_first}", width)
    yield from _origin(origin, width)
    if story.task:
        yield from _task(story.task, width)
    elif origin.iterations:
        tasks = listed([each.record.task for each in origin.iterations])
        yield from _fact("task", f"one of {tasks}; the squash does not say which", width)
        yield from ([], [(f"→ gitaudit show {hunk.commit[:8]}", "cyan")])
    elif origin.task:
        yield from _fact("task", origin.task, width)


def _fact(name: str, text: str, width: int, style: str = "") -> Iterator[StyledLine]:
    return wrapped(text, style, width, (f"  {name:11} ", "dim"))


def _origin(origin: Origin, width: int) -> Iterator[StyledLine]:
    if origin.agent and origin.proof and origin.evidence:
        model = f" ({origin.model})" if origin.model else ""
        yield from _fact("agent", f"{origin.agent}{model}", width)
        meaning = MEANINGS.get(origin.proof) or CLAIMS[origin.evidence]
        yield from _fact("proof", f"{origin.proof}: {meaning}", width, PROOF_COLOURS[origin.proof])
    elif origin.evidence is Evidence.SHALLOW:
        yield from _fact("agent", f"not known: {SHALLOW}", width)
    elif origin.evidence is Evidence.GIT_AI:
        yield from _fact("agent", "none: git-ai's note claims that a person typed it", width)
    else:
        yield from _fact("agent", "none that a record, a note or the commit names", width)


def _task(story: TaskStory, width: int) -> Iterator[StyledLine]:
    last = story.attempts[-1]
    record = last.record
    review = story.report.sources[0].reviews.get(last.address)
    reviewed = list(review_lines(review)) if review else []
    yield from _fact("record", signature_text(last), width)
    facts = {
        "checks": [checks_text(last, "{} of {} passed") or "none ran", *command_lines(last)],
        "old tests": [record.replay.summary] if record.replay else [],
        "explained": [record.tests_changed] if record.tests_changed else [],
        "review": reviewed if review and review.decision else ["no decision", *reviewed],
        "transcript": _transcript(story),
    }
    for name, texts in facts.items():
        for number, text in enumerate(texts):
            yield from _fact("" if number else name, text, width)
    yield from ([], *wrapped(f"{story.task.id}: {story.task.title}", "bold", width))
    if body := story.task.body.strip():
        yield from quoted(body, width)
    yield from _attempts(story, width)
    if story.report.findings:
        yield from ([], *finding_lines(story.report, width))
    address = story.edit.row.address if story.edit else last.address
    yield from ([], [(f"→ gitaudit show {address}", "cyan")])


def _transcript(story: TaskStory) -> list[str]:
    if story.edit:
        return [f"{story.edit.row.address} {story.edit.fit.meaning}", story.edit.row.brief]
    return ["no row shows an edit to this file" if story.has_transcript else "not in this clone"]


def _attempts(story: TaskStory, width: int) -> Iterator[StyledLine]:
    rows = []
    for attempt in story.attempts:
        record = attempt.record
        mark, colour = STATUS_MARKS[attempt.result]
        outcome = ": ".join(filter(None, (attempt.result, record.reason)))
        rows.append(
            [
                cell(attempt.address, "dim"),
                cell(f"{mark} {outcome}" + ("" if attempt.verified else " (not verified)"), colour),
                cell(format_duration(record.duration)),
                cell(total_cost(tally([attempt]))),
            ]
        )
    yield from table(_ATTEMPTS, rows, width)
    if len(rows) > 1:
        total = tally(story.attempts)
        cost = None if total.cost_usd is None else total_cost(total)
        yield [
            (
                f"  {dotted(counted(len(rows), 'attempt'), format_duration(total.seconds), cost)}",
                "bold",
            )
        ]


def story_json(source: SourceFile, story: Story) -> dict[str, object]:
    return blame_json(source, [story.stretch]) | {"story": story.task and _task_json(story.task)}


def _task_json(story: TaskStory) -> dict[str, object]:
    task = story.task
    edit = story.edit
    return {
        "task": {"id": task.id, "title": task.title, "body": task.body},
        "attempts": [iteration_json(each, story.report.sources[0]) for each in story.attempts],
        "cost_usd": tally(story.attempts).cost_usd,
        "attention": [finding._asdict() for finding in story.report.findings],
        "row": edit and {"address": edit.row.address, "shows": edit.fit.name.lower()},
    }
