"""Says whether an id names the same task in two versions of a list."""

from collections import Counter

from gitaudit.tasks import Task, TaskList

_MIN_SHARED_WORDS = 0.75


def same_tasks(one: TaskList, other: TaskList) -> set[str]:
    """Return the ids that name the same task in two versions of a list."""
    titles = {task.id: task.title for task in one.tasks}
    taken = set(titles.values())  # an id that only counts lines may now be another task's
    new = new_task_ids(one.tasks, other.tasks, other.path)
    return {
        task.id
        for task in other.tasks
        if task.id not in new and (task.title == titles[task.id] or task.title not in taken)
    }


def new_task_ids(before: list[Task], after: list[Task], path: str) -> set[str]:
    """Return the ids that name a new task after an edit. A reworded task is not new."""
    earlier = {task.id: task for task in before}
    pairs = [(earlier[task.id], task) for task in after if task.id in earlier]
    if any(task.path == path for task in after):
        replaced = _replaced_unmarked(pairs, before, after)
        alike = sum(
            are_similar(old.title, new.title) if new.marks else new.id not in replaced
            for old, new in pairs
        )
        # With most tasks alike it is the same list. Otherwise a new one took its place.
        kept = [(old, new) for old, new in pairs if new.id not in replaced]
        same = kept if 2 * alike >= len(pairs) else []
    else:
        old_texts, new_texts = _own_texts(before), _own_texts(after)
        same = [
            (old, new)
            for old, new in pairs
            if are_similar(old.title, new.title)
            or (old.path == new.path and _say_the_same(old_texts[old.id], new_texts[new.id]))
        ]
    return {task.id for task in after} - {new.id for _, new in same}


def _replaced_unmarked(
    pairs: list[tuple[Task, Task]], before: list[Task], after: list[Task]
) -> set[str]:
    """Return the ids that a task with no mark took from another, whose `done` it would inherit."""
    retitled = [(old, new) for old, new in pairs if not new.marks and old.title != new.title]
    if not retitled:
        return set()
    old_titles, new_titles = ({task.title for task in tasks} for tasks in (before, after))
    old_texts, new_texts = _own_texts(before), _own_texts(after)

    def is_reworded(old: Task, new: Task) -> bool:
        if old.title in new_titles or new.title in old_titles:
            return False  # the tasks were renumbered
        return are_similar(old.title, new.title) or _say_the_same(
            old_texts[old.id], new_texts[new.id]
        )

    return {new.id for old, new in retitled if not is_reworded(old, new)}


def _own_texts(tasks: list[Task]) -> dict[str, str]:
    """Return each task's text, without a template's lines and words, which others have too."""
    uses = Counter(line for task in tasks for line in set(task.body.splitlines()))
    words = {
        task.id: {
            word for line in task.body.splitlines() if uses[line] == 1 for word in line.split()
        }
        for task in tasks
    }
    in_all = set.intersection(*words.values()) if len(words) > 1 else set()
    return {task_id: " ".join(sorted(own - in_all)) for task_id, own in words.items()}


def _say_the_same(old: str, new: str) -> bool:
    return bool(old and new) and are_similar(old, new)


def are_similar(old: str, new: str) -> bool:
    """Return whether one text could be a rewording of the other."""
    if old == new:
        return True
    old_words = set(old.casefold().split())
    new_words = set(new.casefold().split())
    return len(old_words & new_words) >= _MIN_SHARED_WORDS * min(len(old_words), len(new_words))
