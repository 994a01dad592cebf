"""JSON task lists: an array of objects, bare, under a key, or under Task Master's tags."""

import posixpath
from collections.abc import Mapping
from typing import Any

from gitaudit.tasks.files import Files
from gitaudit.tasks.ids import IdGenerator
from gitaudit.tasks.json_values import JsonValue, elements, format_field, members, parse, text_of
from gitaudit.tasks.model import (
    HOLD_FLAGS,
    Mark,
    Task,
    are_done,
    known_state,
    normalise_word,
    rank,
    with_holds,
    with_status,
)
from gitaudit.tasks.task_master import DEFAULT_TAG, named_tag
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import one_line

_LISTS = ("userstories", "items", "tasks", "stories", "features")
_TITLES = ("title", "name", "description")
_FLAGS = ("passes", "done", "completed")
_DEPENDENCIES = ("dependson", "dependencies", "blockedby")
_NOT_FOR_THE_AGENT = {"id", "title", "status", "priority", "completedat", *_FLAGS, *_DEPENDENCIES}


def read_json(path: str, text: str, files: Files) -> list[Task]:
    found = parse(path, text)
    if isinstance(found.value, list):
        return _read_array(path, text, found, files)
    if isinstance(found.value, dict):
        top = members(text, found)
        named = filter(None, map(_by_key(top).get, _LISTS))
        if arrays := [array for array in named if isinstance(array.value, list)]:
            # A further array, such as `features`, may only describe the product.
            arrays[1:] = (array for array in arrays[1:] if all(map(_has_mark, array.value)))
            return [task for array in arrays for task in _read_array(path, text, array, files)]
        if tags := {name: tag for name, tag in top.items() if _is_tag(tag.value)}:
            return _read_tags(path, text, tags, files)
    raise GitauditError(
        f"{path} holds no list of tasks in a form that gitaudit reads",
        'Make it an array, or put one under "userStories", "items" or "tasks".',
    )


def _has_mark(value: object) -> bool:
    return isinstance(value, dict) and not _by_key(value).keys().isdisjoint((*_FLAGS, "status"))


def _is_tag(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("tasks"), list)


def _read_tags(path: str, text: str, tags: Mapping[str, JsonValue], files: Files) -> list[Task]:
    """Return the tasks of Task Master's tags. Those outside the current tag are optional."""
    current = named_tag(path, files) or (DEFAULT_TAG if DEFAULT_TAG in tags else next(iter(tags)))
    has_tasks = current in tags and tags[current].value["tasks"]
    question = (
        f"which tag is meant? The current one, {one_line(current, 40)!r}, has no tasks; "
        "choose one with `task-master use-tag`"
    )
    tasks = []
    for name, tag in tags.items():
        prefix = "" if name == DEFAULT_TAG else "-".join([*name.split(), ""])
        for task in _read_array(path, text, members(text, tag)["tasks"], files):
            if name != current and task.state in ("open", "blocked"):
                aside = task._replace(state="optional", question="")
                task = aside if has_tasks else task._replace(state="blocked", question=question)
            # A dependency on a subtask, such as 4.2, waits for its task.
            needed = [other.partition(".")[0] for other in task.depends_on]
            tasks.append(
                task._replace(
                    id=prefix + task.id,
                    depends_on=tuple(prefix + other for other in needed if other != task.id),
                )
            )
    return tasks


def _read_array(path: str, text: str, array: JsonValue, files: Files) -> list[Task]:
    tasks = []
    new_ids = IdGenerator()
    line = 1
    position = 0
    for item in elements(text, array):
        line += text.count("\n", position, item.start)
        position = item.start
        tasks.append(_task(Task("", "", path=path, line=line), text, item, files, new_ids))
    return tasks


def _task(base: Task, text: str, item: JsonValue, files: Files, new_ids: IdGenerator) -> Task:
    """Return `base`, which has only a path and a line, filled in from one JSON object."""
    fields = _by_key(item.value) if isinstance(item.value, dict) else {}
    title = next((text_of(fields[key]) for key in _TITLES if text_of(fields.get(key))), "")
    task_id = "-".join(text_of(fields.get("id")).split())
    if not (title or task_id):
        raise GitauditError(
            f"{base.place}: this task has no id and no title",
            'Write it like {"id": "US-01", "title": "Add login", "passes": false}.',
        )
    flags = {flag: text_of(fields.get(flag)) for flag in HOLD_FLAGS}
    base = with_holds(_with_state(base, text, item), flags)
    priority = _optional_text(fields.get("priority"))
    if rank(priority) is None and base.state != "done":
        raise GitauditError(
            f"{base.place}: {one_line(priority or '', 40)!r} is not a priority",
            "Use a number (the lowest goes first), or critical, high, medium or low.",
        )
    spec = _read_spec(base, text_of(fields.get("specfilepath")), files, needed=base.state == "open")
    described = {**item.value, **spec}
    return base._replace(
        id=task_id or new_ids.make(title),
        title=(title if text_of(fields.get("title")) else one_line(title, 200)) or task_id,
        body="\n\n".join(
            format_field(key, value)
            for key, value in described.items()
            if normalise_word(key) not in _NOT_FOR_THE_AGENT and value not in (None, "", [], {})
        ),
        priority=priority,
        depends_on=_dependencies(fields) + _dependencies(_by_key(spec)),
    )


def _with_state(task: Task, text: str, item: JsonValue) -> Task:
    """Return the task with the state and the marks of its object. Subtasks are ticked with it."""
    spans = _by_key(members(text, item))
    readings = []
    marks = []
    state = spans.get("state")
    if state and known_state(text_of(state.value)) not in (None, "open"):
        spans.setdefault("status", state)
    for key in (*_FLAGS, "status"):
        if span := spans.get(key):
            readings.append(with_status(task, text_of(span.value)))
            words = ('"done"', '"pending"', '"deferred"') if key == "status" else ("true", "false")
            marks.append(Mark(span.start, span.end, *words))
    if not marks:
        end = max(span.end for span in spans.values())
        return task._replace(marks=(Mark(end, end, ', "passes": true', ""),))
    # Where they differ the flag says whether it is done, and the status why it is not.
    task = readings[0]
    if task.state == "open" and readings[-1].state != "done":
        task = readings[-1]
    subtasks = _subtasks(text, spans.get("subtasks"))
    if task.state == "open" and are_done([each.state for each in subtasks]):
        task = task._replace(state="done")
    marks += [mark for each in subtasks if each.state != "skipped" for mark in each.marks]
    return task._replace(marks=tuple(marks))


def _subtasks(text: str, array: JsonValue | None) -> list[Task]:
    """Return the state and marks of each subtask. One with no mark is open, and gets none."""
    if not array or not isinstance(array.value, list):
        return []
    unmarked = Task("", "")
    return [
        _with_state(unmarked, text, item) if _has_mark(item.value) else unmarked
        for item in elements(text, array)
    ]


def _read_spec(base: Task, written: str, files: Files, needed: bool) -> dict[str, Any]:
    """Return the fields of the file that `specFilePath` names."""
    if not written:
        return {}
    for folder in ("", posixpath.dirname(base.path)):
        path = posixpath.normpath(posixpath.join(folder, written.replace("\\", "/")))
        if "\0" not in path and (text := files.text(path)) is not None:
            spec = parse(path, text).value if path.lower().endswith(".json") else text
            return spec if isinstance(spec, dict) else {"specification": spec}
    if needed:
        files.missing_spec(base, written)
    return {}


def _dependencies(fields: Mapping[str, Any]) -> tuple[str, ...]:
    names: list[object] = []
    for key in _DEPENDENCIES:
        value = fields.get(key)
        names += value if isinstance(value, list) else text_of(value).split(",")
    return tuple(filter(None, map(_optional_text, names)))


def _optional_text(value: object) -> str | None:
    text = text_of(value)
    return None if normalise_word(text) in ("", "none", "na", "nan") else text


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    return {normalise_word(key): value for key, value in values.items()}
