"""prd.json, backlog.json and .agent/tasks.json: an array of objects, bare or under a key."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gitaudit.tasks.files import Files
from gitaudit.tasks.ids import IdGenerator
from gitaudit.tasks.model import Mark, Task, TaskState, normalise_word, rank, state_of
from gitaudit.util.errors import GitauditError, LimitError
from gitaudit.util.text import one_line

_LISTS = ("userstories", "items", "tasks", "stories", "features")
_TITLES = ("title", "name", "description")
_FLAGS = ("passes", "done", "completed")
_DEPENDENCIES = ("dependson", "dependencies", "blockedby")
_NOT_FOR_THE_AGENT = {"id", "title", "status", "priority", "completedat", *_FLAGS, *_DEPENDENCIES}
_BETWEEN_VALUES = re.compile(r"[ \t\r\n,:]*")
_DECODER = json.JSONDecoder(strict=False)


class JsonValue(NamedTuple):
    """A value and its place in the text, so that it can change while the layout stays."""

    start: int
    end: int
    value: Any


def read_json(path: str, text: str, files: Files) -> list[Task]:
    found: JsonValue | None = _parse(path, text)
    if found and isinstance(found.value, dict):
        top = _by_key(_members(text, found))
        found = next((top[key] for key in _LISTS if key in top), None)
    if not found or not isinstance(found.value, list):
        raise GitauditError(
            f"{path} holds no list of tasks",
            'Make it an array, or put one under "userStories", "items" or "tasks".',
        )
    tasks = []
    new_ids = IdGenerator()
    line = 1
    position = 0
    for item in _elements(text, found):
        line += text.count("\n", position, item.start)
        position = item.start
        tasks.append(_task(Task("", "", path=path, line=line), text, item, files, new_ids))
    return tasks


def _task(base: Task, text: str, item: JsonValue, files: Files, new_ids: IdGenerator) -> Task:
    """Return `base`, which has only a path and a line, filled in from one JSON object."""
    fields = _by_key(item.value) if isinstance(item.value, dict) else {}
    title = next((_text(fields[key]) for key in _TITLES if _text(fields.get(key))), "")
    task_id = "-".join(_text(fields.get("id")).split())
    if not (title or task_id):
        raise GitauditError(
            f"{base.place}: this task has no id and no title",
            'Write it like {"id": "US-01", "title": "Add login", "passes": false}.',
        )
    state, marks = _state(base.place, text, item)
    priority = _optional_text(fields.get("priority"))
    if rank(priority) is None:
        raise GitauditError(
            f"{base.place}: {one_line(priority or '', 40)!r} is not a priority",
            "Use a number (the lowest goes first), or critical, high, medium or low.",
        )
    spec = _read_spec(base, _text(fields.get("specfilepath")), files, needed=state == "open")
    described = {**item.value, **spec}
    return base._replace(
        id=task_id or new_ids.make(title),
        title=(title if _text(fields.get("title")) else one_line(title, 200)) or task_id,
        body="\n\n".join(
            _format_field(key, value)
            for key, value in described.items()
            if normalise_word(key) not in _NOT_FOR_THE_AGENT and value not in (None, "", [], {})
        ),
        state=state,
        priority=priority,
        depends_on=_dependencies(fields) + _dependencies(_by_key(spec)),
        marks=marks,
    )


def _state(place: str, text: str, item: JsonValue) -> tuple[TaskState, tuple[Mark, ...]]:
    spans = _by_key(_members(text, item))
    states = []
    marks = []
    for key in (*_FLAGS, "status"):
        if span := spans.get(key):
            states.append(state_of(_text(span.value), place))
            words = ('"done"', '"pending"') if key == "status" else ("true", "false")
            marks.append(Mark(span.start, span.end, *words))
    if not marks:
        end = max(span.end for span in spans.values())
        return "open", (Mark(end, end, ', "passes": true', ""),)
    # Where they differ the flag says whether it is done, and the status why it is not.
    state = states[0]
    if state == "open" and states[-1] != "done":
        state = states[-1]
    return state, tuple(marks)


def _read_spec(base: Task, written: str, files: Files, needed: bool) -> dict[str, Any]:
    """Return the fields of the file that `specFilePath` names."""
    if not written:
        return {}
    for folder in ("", posixpath.dirname(base.path)):
        path = posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))
        if "\0" not in path and (text := files.text(path)) is not None:
            spec = _parse(path, text).value if path.lower().endswith(".json") else text
            return spec if isinstance(spec, dict) else {"specification": spec}
    if needed:
        files.missing_spec(base, written)
    return {}


def _dependencies(fields: Mapping[str, Any]) -> tuple[str, ...]:
    names: list[object] = []
    for key in _DEPENDENCIES:
        value = fields.get(key)
        names += value if isinstance(value, list) else _text(value).split(",")
    return tuple(filter(None, map(_optional_text, names)))


def _optional_text(value: object) -> str | None:
    text = _text(value)
    return None if normalise_word(text) in ("", "none", "na", "nan") else text


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    return {normalise_word(key): value for key, value in values.items()}


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode().strip()  # JSON can spell half a character


def _format_field(key: str, value: object) -> str:
    """Format a field for the prompt: its key as a label, and an array as a Markdown list."""
    label = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", _text(key)).capitalize()
    if isinstance(value, list):
        return "\n".join([f"{label}:", *(f"- {_text(item)}" for item in value)])
    return _text(value) if label == "Description" else f"{label}: {_text(value)}"


def _parse(path: str, text: str) -> JsonValue:
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise GitauditError(
            f"{path}, line {error.lineno}: this is not valid JSON: {error.msg}",
            "Fix that line. JSON has straight quotes, no comments, and no comma before ] or }.",
        ) from None
    except (RecursionError, ValueError):
        raise LimitError(
            f"{path} nests too deep, or holds too long a number", "Simplify it."
        ) from None
    return JsonValue(len(text) - len(text.lstrip()), len(text.rstrip()), value)


def _elements(text: str, container: JsonValue) -> Iterator[JsonValue]:
    """Yield the items of an array, or the keys and values of an object in turn."""
    position = container.start + 1
    while between := _BETWEEN_VALUES.match(text, position):
        if between.end() == container.end - 1:
            return
        value, position = _DECODER.raw_decode(text, between.end())
        yield JsonValue(between.end(), position, value)


def _members(text: str, container: JsonValue) -> dict[str, JsonValue]:
    spans = _elements(text, container)
    return {key.value: value for key, value in zip(spans, spans, strict=True)}
