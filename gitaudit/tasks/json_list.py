"""prd.json, backlog.json and .agent/tasks.json: an array of objects, bare or under a key."""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from gitaudit.tasks.files import Files
from gitaudit.tasks.ids import MadeIds
from gitaudit.tasks.json_spans import Span, elements, members, parse
from gitaudit.tasks.model import Mark, Task, letters, rank, state_of
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

_LISTS = ("userstories", "items", "tasks", "stories", "features")
_TITLES = ("title", "name", "description")
_FLAGS = ("passes", "done", "completed")
_DEPENDENCIES = ("dependson", "dependencies", "blockedby")
_NOT_FOR_THE_AGENT = {"id", "title", "status", "priority", "completedat", *_FLAGS, *_DEPENDENCIES}


def read_json(path: str, text: str, files: Files) -> list[Task]:
    found: Span | None = parse(path, text)
    if found and isinstance(found.value, dict):
        top = _by_key(members(text, found))
        found = next((top[key] for key in _LISTS if key in top), None)
    if not found or not isinstance(found.value, list):
        raise GitauditError(
            f"{path} holds no list of tasks",
            'Make it an array, or put one under "userStories", "items" or "tasks".',
        )
    tasks, made, line, position = [], MadeIds(), 1, 0
    for item in elements(text, found):
        line, position = line + text.count("\n", position, item.start), item.start
        tasks.append(_task(Task("", "", path=path, line=line), text, item, files, made))
    return tasks


def _task(at: Task, text: str, item: Span, files: Files, made: MadeIds) -> Task:
    fields = _by_key(item.value) if isinstance(item.value, dict) else {}
    title = next((_text(fields[key]) for key in _TITLES if _text(fields.get(key))), "")
    task_id = "-".join(_text(fields.get("id")).split())
    if not (title or task_id):
        raise GitauditError(
            f"{at.place}: this task has no id and no title",
            'Write it like {"id": "US-01", "title": "Add login", "passes": false}.',
        )
    state, marks = _state(at.place, text, item)
    priority = _given(fields.get("priority"))
    if rank(priority) is None:
        raise GitauditError(
            f"{at.place}: {one_line(priority or '', 40)!r} is not a priority",
            "Use a number (the lowest goes first), or critical, high, medium or low.",
        )
    spec = _spec(at, _text(fields.get("specfilepath")), files, needed=state == "open")
    described = {**item.value, **spec}
    return at._replace(
        id=task_id or made.make(title),
        title=(title if _text(fields.get("title")) else one_line(title, 200)) or task_id,
        body="\n\n".join(
            _field(key, value)
            for key, value in described.items()
            if letters(key) not in _NOT_FOR_THE_AGENT and value not in (None, "", [], {})
        ),
        state=state,
        priority=priority,
        depends_on=_dependencies(fields) + _dependencies(_by_key(spec)),
        marks=marks,
    )


def _state(place: str, text: str, item: Span) -> tuple[str, tuple[Mark, ...]]:
    spans = _by_key(members(text, item))
    states, marks = [], []
    for key in (*_FLAGS, "status"):
        if span := spans.get(key):
            states.append(state_of(_text(span.value), place))
            words = ('"done"', '"pending"') if key == "status" else ("true", "false")
            marks.append(Mark(span.start, span.end, *words))
    if not marks:
        end = max(span.end for span in spans.values())
        return "open", (Mark(end, end, ', "passes": true', ""),)
    # Where they differ the flag says whether it is done, and the status why it is not.
    first, last = states[0], states[-1]
    return last if first == "open" and last != "done" else first, tuple(marks)


def _spec(at: Task, written: str, files: Files, needed: bool) -> dict[str, Any]:
    if not written:
        return {}
    for folder in ("", posixpath.dirname(at.path)):
        path = posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))
        if "\0" not in path and (text := files.text(path)) is not None:
            spec = parse(path, text).value if path.lower().endswith(".json") else text
            return spec if isinstance(spec, dict) else {"specification": spec}
    if needed:
        files.missing_spec(at, written)
    return {}


def _dependencies(fields: Mapping[str, Any]) -> tuple[str, ...]:
    names: list[object] = []
    for key in _DEPENDENCIES:
        value = fields.get(key)
        names += value if isinstance(value, list) else _text(value).split(",")
    return tuple(filter(None, map(_given, names)))


def _given(value: object) -> str | None:
    return None if letters(text := _text(value)) in ("", "none", "na", "nan") else text


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    return {letters(key): value for key, value in values.items()}


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode().strip()  # JSON can spell half a character


def _field(key: str, value: object) -> str:
    """`acceptanceCriteria` and its array become a label and a Markdown list."""
    label = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", _text(key)).capitalize()
    if isinstance(value, list):
        return "\n".join([f"{label}:", *(f"- {_text(item)}" for item in value)])
    return _text(value) if label == "Description" else f"{label}: {_text(value)}"
