"""Task lists written to a folder, and iterations on them written to history."""

from itertools import count

from gitaudit.record import Cost, Record
from gitaudit.tasks import load_tasks
from gitaudit.tasks.load import Past
from gitaudit.trailers import format_message
from tests.support.repos import Clone

_ITERATIONS = count(1)


def loaded(folder, files, path=None, done=()):
    """Write the files and load the list at `path`, or the first file."""
    Clone(folder).write(files)
    return load_tasks(folder, path or next(iter(files)), Past(frozenset(done)))


def summary(tasks):
    return [(task.id, task.title, task.state) for task in tasks.tasks]


def standing(tasks):
    """Each task's state by id, or `question` if it is blocked by one."""
    return {task.id: "question" if task.question else task.state for task in tasks.tasks}


def order(folder, path):
    """The ids in the order that a loop would do them, ticking each."""
    done = []
    while task := (tasks := load_tasks(folder, path, Past(frozenset(done)))).next_open():
        assert task.id not in done
        Clone(folder).write(tasks.ticked(task))
        done.append(task.id)
    return done


def iteration(clone, task, status="done", files=None, usd=None, env=None, run="run", **facts):
    """Commit `files` with a record, and return the commit's id."""
    cost = usd and Cost(usd)
    record = Record(run, next(_ITERATIONS), task, status, "claude", 1.7e9, 9, cost=cost, **facts)
    return clone.commit(files, format_message(record, "A title"), env=env)
