"""The decisions of a review that is not finished. Each is saved as it is made."""

import json
from pathlib import Path

from gitaudit.git.repo import Repo
from gitaudit.history.decisions import CHOICES, Choice, Decision
from gitaudit.history.rewording import wording
from gitaudit.loop.review.work import TaskWork, Work
from gitaudit.report.model import FindingKind
from gitaudit.runs.folders import create_private_folder, private_folder
from gitaudit.util.errors import GitauditError
from gitaudit.util.files import write_atomic
from gitaudit.util.secrets import mask_secrets
from gitaudit.util.text import printable

MAX_NOTE_LENGTH = 10_000


class Draft:
    """A decision is kept with the commit that was read, so it lapses if that is rewritten."""

    def __init__(self, repo: Repo, work: Work) -> None:
        self.work = work
        self._common_dir = repo.common_dir
        self._file = Path(private_folder(repo.common_dir), "review.json")

    def decision(self, task: TaskWork) -> Decision | None:
        """Return the decision that was made in this review, or else one that is on record."""
        return self._decision(task, self._read()) or task.recorded

    @property
    def new(self) -> list[tuple[TaskWork, Decision]]:
        """The decisions that are not on record yet."""
        saved = self._read()
        pairs = ((task, self._decision(task, saved)) for task in self.work.tasks)
        return [(task, decision) for task, decision in pairs if decision]

    @property
    def undecided(self) -> list[TaskWork]:
        """The tasks whose code would land, and that have no decision."""
        return [task for task in self.work.tasks if task.landed and not self.decision(task)]

    def decide(self, task: TaskWork, choice: Choice, note: str = "") -> None:
        check_decision(task, choice, note)
        made = {"decision": choice, "note": mask_secrets(printable(note)).strip()}
        made["wording"] = _new_wording(task)
        self._write(self._read() | {_key(task): made})

    def accept_clean(self) -> None:
        """Accept each undecided task that has no finding of its own, and still asks the same.

        That no checks ran is no doubt about one task, and the review runs any that are set.
        That others ran in place of the committed ones is.
        """
        for task in self.undecided:
            record = task.last.record
            only_unchecked = all(item.kind is FindingKind.NO_CHECKS for item in task.findings)
            had_other_checks = record.check_runs and record.skipped_checks
            if only_unchecked and not (had_other_checks or task.rewording):
                self.decide(task, "accept")

    def clear(self) -> None:
        keys = {_key(task) for task in self.work.tasks}
        self._write({key: made for key, made in self._read().items() if key not in keys})

    def _decision(self, task: TaskWork, saved: dict[str, dict[str, str]]) -> Decision | None:
        made = saved.get(_key(task), {})
        choice = next((each for each in CHOICES if each == made.get("decision")), None)
        if not choice or (choice == "accept" and made.get("wording", "") != _new_wording(task)):
            return None
        last = task.last
        others = tuple(each.address for each in task.attempts if each is not last)
        return Decision(choice, task.id, last.address, last.record.change, others, made["note"])

    def _read(self) -> dict[str, dict[str, str]]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except FileNotFoundError:
            return {}
        except (TypeError, ValueError):
            raise GitauditError(
                f"{self._file} is damaged", "Remove it, and make its decisions again."
            ) from None

    def _write(self, saved: dict[str, dict[str, str]]) -> None:
        create_private_folder(self._common_dir)
        write_atomic(self._file, json.dumps(saved, indent=1).encode())


def check_decision(task: TaskWork, choice: Choice, note: str) -> None:
    """Raise if this decision cannot be made."""
    if choice == "accept" and not task.landed:
        raise GitauditError(
            f"{task.id} has no code on the branch to accept", "Redo it, drop it, or leave it open."
        )
    if len(note) > MAX_NOTE_LENGTH:
        raise GitauditError(
            f"a note holds up to {MAX_NOTE_LENGTH:,} characters", "Put the rest in the task."
        )


def _new_wording(task: TaskWork) -> str:
    """Return what the task asks since it was rewritten. An acceptance lapses if that changes."""
    return wording(task.rewording and task.rewording.now) or ""


def _key(task: TaskWork) -> str:
    return f"{task.last.address} {task.last.commit}"
