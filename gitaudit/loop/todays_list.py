"""Gives a carried night the user's task list as it is today, with the night's own ticks."""

from collections.abc import Sequence
from pathlib import Path

from gitaudit.git.diff import TreeEntry, tree_entries
from gitaudit.git.repo import Repo
from gitaudit.git.status import read_status
from gitaudit.git.write import hash_file
from gitaudit.history.committed_tasks import tasks_at
from gitaudit.history.nights import load_with_nights
from gitaudit.history.rewording import Rewordings, wording
from gitaudit.history.task_history import tasks_with_history_at
from gitaudit.history.unreviewed import UnreviewedBranch
from gitaudit.loop.schedule.scheduler import REVIEW_FIRST
from gitaudit.tasks import TaskList
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import listed


class TodaysList:
    """The list as `gitaudit tasks` shows it. A mark counts only if an iteration led to it."""

    def __init__(self, user: Repo, written: TaskList, night: UnreviewedBranch) -> None:
        self.path = written.path
        self._user = user
        self._written = written
        self._night = night
        self._tasks, self._history, _ = load_with_nights(user, written.path, [night])
        self._nights_own = tasks_at(user, night.tip, written.path)
        committed = tasks_at(user, "HEAD", written.path)
        self.paths = {*written.paths, *committed.paths, *self._nights_own.paths}
        """Its files, and those that it has lost."""

    def entries(self) -> dict[str, TreeEntry | None]:
        """Return what a commit of the list holds at each of its paths."""
        user = self._user
        marked = self._written.with_states(
            {
                task.id: task.state
                for task, written in zip(self._tasks.tasks, self._written.tasks, strict=True)
                if task.state != written.state and task.state in ("done", "skipped")
            }
        )
        edited = self.paths.intersection(read_status(user).dirty)
        committed = tree_entries(user, "HEAD", *self.paths)
        entries = {path: committed.get(path) for path in self.paths}
        for path in edited.union(marked):
            file = Path(user.root, path)
            text = marked.get(path) or (file.read_bytes() if file.is_file() else None)
            entries[path] = None if text is None else hash_file(user, path, text, entries[path])
        return entries

    def unseen_from(self, start: str, why: GitauditError) -> list[str]:
        """Return the open tasks that the older list at `start` lacks.

        Raises if a run from there would do a task that the user has since changed or closed.
        """
        theirs, _ = tasks_with_history_at(self._user, start, self.path)
        wanted = {task.id: (task.state, wording(task)) for task in self._tasks.left}
        seen = {task.id: (task.state, wording(task)) for task in theirs.left}
        if outdated := [task_id for task_id in seen if seen[task_id] != wanted.get(task_id)]:
            raise GitauditError(
                f"you changed {listed(outdated)}, and {self._night.name} cannot take today's "
                f"{self.path}: {why.message}",
                why.hint,
            )
        return [task_id for task_id in wanted if task_id not in seen]

    def out_of_reach(self, start: str, unseen: Sequence[str]) -> list[str]:
        """Say why a run from `start` cannot finish the list. Raise if it has nothing else to do."""
        reasons = []
        if unseen:
            reasons.append(f"this run cannot reach {listed(unseen)}, which your {self.path} has")
        if rewritten := self._rewritten(start):
            reasons.append(f"you rewrote {listed(rewritten)} after the agent's work")
        if reasons and len(unseen) == len(self._tasks.left):
            why = ", and ".join(reasons)
            raise GitauditError(f"there is nothing to do, since {why}", REVIEW_FIRST)
        return reasons

    def _rewritten(self, start: str) -> list[str]:
        rewordings = Rewordings(self._user, start, self.path)
        unmerged = self._night.addresses
        return [
            task.id
            for task in self._written.left
            if (done := self._history[task.id].finished_by)
            and done.record.address in unmerged
            and not done.decision
            and rewordings.of(done.record, done.commit)
        ]

    def repeat_warnings(self) -> list[str]:
        """Return a warning if finished tasks are open under new ids, as below a new heading."""
        finished = (self._nights_own.find(task_id) for task_id in self._night.done_tasks)
        gone = {task.title for task in finished if task and not self._tasks.find(task.id)}
        if again := [task.id for task in self._tasks.left if task.title in gone]:
            return [
                f"This run does {listed(again)}, though {self._night.name} has finished tasks with "
                "the same words under another id or heading. If they are the same, tick them."
            ]
        return []
