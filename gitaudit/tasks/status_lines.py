"""What a line such as `Status: done` says of a ticket, or of a task in a Markdown list."""

import re

from gitaudit.tasks.markdown import LIST_ITEM, MarkdownLine, field
from gitaudit.tasks.model import Mark, Task, known_state, unknown_status, with_holds, with_status

_WORD = re.compile(
    r"(?i)(?:ready[ -](?=(?:for|to)[ -]\w))?\w[\w'\u2019]*"
    r"(?:[ -](?!\d|(?:on|since|until|(?<=blocked )by)\b)\w+)?"
)
_BOX = re.compile(r"\[([ xX]?)\](?!\()")
_FRACTION = re.compile(r"\b(\d{1,4}) ?(?:/| of ) ?(\d{1,4})\b(?!/)")
# What takes a `done` back, when it stands before the word or after it.
_NOT_BEFORE = re.compile(r"~~|[\u2610\u25a1\u25fb\u2b1c\u274c\u2717\u2718]")
_NOT_AFTER = re.compile(
    r"(?i)[*_ ]*(?:\?|[:=][*_ ]*(?:no|false)\b|\W*(?:partial|partly|mostly|except))"
)
_NO = re.compile(r"(?i)(?:no|none|nothing|n/a|no longer)\s*(?:[^\w\s]|$)")
# `draft | published` lists the values of a field of the product.
_ALTERNATIVES = re.compile(r"[^(\[]*?[^\W\d]\W? ?(?:[|/]| or )")
_FIELD_WITH_VALUE = re.compile(r"\s*(?:[-*+] )?[*_]*\w[\w ]{0,30}[*_]*:[*_]* +\S")


def status_word(text: str) -> str:
    """Return the status in a field's value, without a box or a remark such as a date."""
    found = _WORD.search(_BOX.sub("", text))
    return found[0] if found else ""


def with_status_value(task: Task, value: MarkdownLine) -> Task:
    """Return the task in the state that a status gives it, with the marks that would tick that."""
    task = task._replace(marks=())
    text = value.text
    boxes = list(_BOX.finditer(text))
    if len(boxes) > 1:
        return _with_choice(task, text)
    word = _WORD.search(_BOX.sub(lambda box: " " * len(box[0]), text))
    if word and (count := _FRACTION.match(text, word.start())):
        return task if int(count[1]) < int(count[2]) else _in_doubt(task, text)
    is_ticked = bool(boxes and boxes[0][1].strip())
    task = with_status(task, word[0] if word else "done" if is_ticked else "open")
    if task.question:
        return task
    box_marks = [
        Mark(value.start + box.start(1), value.start + box.end(1), "x", " ") for box in boxes
    ]
    if not word or (boxes and task.state == "done"):  # the word only labels the box
        return task._replace(state="done" if is_ticked else "open", marks=tuple(box_marks))
    is_empty_choice = boxes and not is_ticked and task.state == "skipped"
    if is_empty_choice or (task.state == "done" and _is_taken_back(text, word)):
        return _in_doubt(task, text)
    mark = Mark(value.start + word.start(), value.start + word.end(), "done", "open", "skipped")
    return task._replace(marks=(*box_marks, mark))


def _with_choice(task: Task, text: str) -> Task:
    """Return the task in the state of the last ticked box of several: `[x] Open [ ] Done`."""
    pieces = _BOX.split(text)
    if status_word(pieces[0]):  # the labels may stand before their boxes
        return _in_doubt(task, text) if "x" in "".join(pieces[1::2]).lower() else task
    labels = [status_word(label) for label in pieces[2::2]]
    ticked = [index for index, sign in enumerate(pieces[1::2]) if sign.strip()]
    if not ticked:
        return task
    task = with_status(task, labels[ticked[-1]])
    has_more_to_do = any(known_state(label) in (None, "done") for label in labels[ticked[-1] + 1 :])
    return _in_doubt(task, text) if task.state == "done" and has_more_to_do else task


def _is_taken_back(text: str, done: re.Match[str]) -> bool:
    """Return whether the rest of a status says that it is not done: `Done (2/5)`, `done | open`."""
    rest = text[done.end() :]
    count = _FRACTION.match(rest.lstrip("*_ :("))
    other = re.match(r"[*_ ]*(?:[|/]|or )(.*)", rest)
    return bool(
        (done[0] == "1" and rest.strip())  # a count or a column's number, and not `true`
        or _NOT_BEFORE.search(text, 0, done.start())
        or _NOT_AFTER.match(rest)
        or (count and rest.lstrip("*_ ")[0] in ":(" and int(count[1]) < int(count[2]))
        or (other and known_state(status_word(other[1])) not in (None, "done"))
    )


def _in_doubt(task: Task, status: str) -> Task:
    return task._replace(state="blocked", question=unknown_status(status))


def with_written_state(task: Task, lines: list[MarkdownLine]) -> Task:
    """Return an open task of a list in the state that the `lines` of its text give it."""
    blocker = field("blocked", lines)
    if blocker and _is_own_field(blocker, lines) and not _NO.match(blocker.text):
        task = with_holds(task, {"blocked": blocker.text})
    value = field("status", lines) if task.state == "open" else None
    if not value or _ALTERNATIVES.match(value.text):
        return task
    written = with_status_value(task, value)
    # An unknown word in a list, as in `- **Status**: string`, is as likely a field's type.
    is_type = written.question and LIST_ITEM.match(_whole_line(value, lines))
    if is_type or not _is_own_field(value, lines):
        is_held = written.state in ("blocked", "skipped") and not written.question
        return task._replace(state=written.state) if is_held else task
    if written.state == "done":
        return task if task.marks else written  # an open box outweighs it
    marks = written.marks if _BOX.search(value.text) else ()
    return written._replace(marks=(*task.marks, *marks))


def _is_own_field(value: MarkdownLine, lines: list[MarkdownLine]) -> bool:
    """Return whether a field is about the task. In a list or below a label, it is the product's."""
    above = [line for line in lines if line.number < value.number and line.text.strip()]
    text = _whole_line(value, lines)
    is_item = bool(LIST_ITEM.match(text))
    is_bold = bool(re.match(r"\s*(?:[-*+] )?\*\*[A-Z]", text))
    if not above:
        return is_bold or not is_item
    if all(_FIELD_WITH_VALUE.match(line.text) for line in above):
        return is_bold or text.lstrip()[0].isupper()
    is_below_label = any(line.level for line in above) or above[-1].text.rstrip("*_ ").endswith(":")
    return is_bold and not is_item and not is_below_label


def _whole_line(value: MarkdownLine, lines: list[MarkdownLine]) -> str:
    return next(line.text for line in lines if line.number == value.number)
