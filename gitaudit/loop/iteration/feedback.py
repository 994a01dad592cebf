"""What people have said for an attempt: a review's note, comments, answers and steering."""

from gitaudit.history.same_task import are_similar
from gitaudit.loop.context import Context
from gitaudit.loop.workspace.journal import Journal
from gitaudit.review.notes import Comment, read_reviews
from gitaudit.tasks import Task
from gitaudit.util.text import one_line, printable

_MAX_COMMENTS = 20
_MAX_COMMENT_CHARACTERS = 4000


def steering_for(context: Context, task: Task) -> tuple[str, ...]:
    """Return the names of the messages for an attempt at `task`.

    One that was left for another task, whose id this one has taken over, is dropped with a warning.
    """
    steering = context.workspace.steering
    names = []
    for message in steering.for_tasks.read():
        if (message.task_list, message.task) != (context.backlog.tasks.path, task.id):
            continue
        if are_similar(message.title, task.title):
            names.append(message.name)
            continue
        steering.for_tasks.remove(message)
        if not message.given:
            about = f"{task.id} is no longer {one_line(message.title, 100)!r}"
            note = f"{about}, so this steering was not given: {one_line(message.text, 300)}"
            context.warn([note])
            context.workspace.unlogged.append(note)
    return (*names, *steering.waiting())


def feedback(context: Context, journal: Journal) -> str:
    """Return the text of the prompt's steering."""
    parts = []
    if note := context.backlog.review_notes.get(journal.task):
        parts.append(f"On reviewing an earlier attempt at this task: {note}")
    parts += map(_comment_text, _comments(context, journal.task)[-_MAX_COMMENTS:])
    parts.append(context.workspace.steering.text(list(journal.steering), with_given=True))
    return "\n\n".join(filter(None, parts))


def _comments(context: Context, task_id: str) -> list[Comment]:
    """Return what people, and not agents, wrote on the task's attempts, oldest first."""
    attempts = context.backlog.attempts.get(task_id)
    reviews = read_reviews(context.repo) if attempts else {}
    found = [
        comment
        for attempt in attempts or ()
        if attempt.address in reviews
        for thread in reviews[attempt.address].comments
        for comment in (thread, *thread.replies)
        if comment.author.kind == "person"
    ]
    return sorted(found, key=lambda comment: comment.time)


def _comment_text(comment: Comment) -> str:
    text = printable(comment.text)
    if len(text) > _MAX_COMMENT_CHARACTERS:
        text = f"{text[:_MAX_COMMENT_CHARACTERS]} […]"
    where = f"an earlier attempt at this task, at {comment.address}"
    return f"{one_line(f'{comment.author} commented on {where}')}:\n{text}"
