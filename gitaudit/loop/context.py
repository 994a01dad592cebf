"""All that the parts of one run share."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from gitaudit.agents.adapter import Adapter
from gitaudit.config.loop_toml import Settings
from gitaudit.gate.policy import Policy
from gitaudit.git.remote import Remote
from gitaudit.git.repo import Repo
from gitaudit.git.write import Signing
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.schedule.caps import Tally
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.runs.events import EventLog
from gitaudit.runs.stopping import Interrupts
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.util.secrets import mask_secrets


@dataclass
class Context:
    run: str
    workspace: Workspace
    branch: str
    settings: Settings
    template: str
    adapter: Adapter
    sandbox: Sandbox
    unconfined: bool
    signing: Signing
    policy: Policy
    backlog: Backlog
    events: EventLog
    interrupts: Interrupts
    remote: Remote | None = None
    shared: SharedBranch | None = None
    """Set if other loops may push to the remote's branch too."""
    tally: Tally = field(default_factory=Tally)
    failures: dict[str, str] = field(default_factory=dict)
    """For each task, why its last attempt in this run did not land, in full."""
    unpushed: str | None = None
    """Why the last commit did not reach the run's own branch on the remote."""
    patient: bool = True
    """Whether to wait for a remote that is away."""
    started: float = field(default_factory=time.time)

    @property
    def repo(self) -> Repo:
        return self.workspace.repo

    @property
    def deadline(self) -> float:
        return self.started + self.settings.caps.hours * 3600

    def tell(self, text: str) -> None:
        self.events.emit("notice", text=text, level="info")

    def warn(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.events.emit("notice", text=mask_secrets(text), level="warning")

    def count_tasks(self) -> None:
        tasks, parked = self.backlog.tasks, self.tally.parked
        stuck = [task for task in tasks.left if task.state == "blocked" or task.id in parked]
        asked = [parked[task.id].status for task in stuck if task.id in parked]
        self.events.emit(
            "tasks",
            done=sum(task.state == "done" for task in tasks.tasks),
            open=len(tasks.left) - len(stuck),
            blocked=len(stuck),
            needs_human=sum(status in ("blocked", "decide") for status in asked),
        )
