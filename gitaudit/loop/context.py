"""What the parts of one run share."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from gitaudit.agents.adapter import Adapter
from gitaudit.config.loop_toml import Settings
from gitaudit.gate.policy import Policy
from gitaudit.git.refs import Head, read_head
from gitaudit.git.remote import Remote
from gitaudit.git.repo import Repo
from gitaudit.git.write import Signing
from gitaudit.history.standings import count_tasks
from gitaudit.leaks.known import KnownSecrets
from gitaudit.loop.schedule.backlog import Backlog
from gitaudit.loop.schedule.caps import Counters
from gitaudit.loop.schedule.claims import SharedBranch
from gitaudit.loop.schedule.lineup import Agent, Lineup
from gitaudit.loop.schedule.scheduler import Scheduler
from gitaudit.loop.workspace.person import Mark, take_mark
from gitaudit.loop.workspace.workspace import Workspace
from gitaudit.runs.events import EventLog
from gitaudit.runs.stopping import Interrupts
from gitaudit.sandbox.agent_access import adapter_in_use, login_variables
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.util.secrets import mask_secrets


@dataclass
class RunState:
    """The values that change from one iteration to the next."""

    policy: Policy
    """The policy at the branch's tip, which other loops' commits can change."""
    tip: str
    """The commit at which the loop last left its branch."""
    counters: Counters = field(default_factory=Counters)
    failures: dict[str, str] = field(default_factory=dict)
    """For each task, the full reason why its last attempt in this run did not land."""
    push_error: str | None = None
    """Why the last commit did not reach the run's own branch on the remote."""
    failed_before: set[str] = field(default_factory=set)
    """The checks that already failed when the run began."""
    agent: str | None = None
    """The label of the agent that was last announced to have taken over."""
    unpriced: set[str] = field(default_factory=set)
    """The models that the user has been told have no known price."""


@dataclass(frozen=True)
class Context:
    """The settings and collaborators of a run, which are fixed when it starts."""

    run: str
    user: Repo
    """The checkout in which the command was given. Without `--worktree`, the run works there."""
    workspace: Workspace
    branch: str
    settings: Settings
    template: str
    """The prompt's template."""
    adapter: Adapter
    lineup: Lineup
    sandbox: Sandbox
    unconfined: bool
    signing: Signing
    backlog: Backlog
    events: EventLog
    interrupts: Interrupts
    state: RunState
    secrets: KnownSecrets
    remote: Remote | None = None
    shared: SharedBranch | None = None
    """Set if other loops may push to the remote's branch too."""
    waits_for_remote: bool = True
    """Whether to retry while the remote is unreachable."""
    started: float = field(default_factory=time.time)

    @property
    def repo(self) -> Repo:
        return self.workspace.repo

    @property
    def has_own_worktree(self) -> bool:
        return self.repo.root != self.user.root

    @property
    def deadline(self) -> float:
        return self.started + self.settings.caps.hours * 3600

    @property
    def scheduler(self) -> Scheduler:
        return Scheduler(
            self.backlog, self.settings, self.interrupts, self.shared, self.deadline, self.lineup
        )

    @property
    def agent(self) -> Agent:
        return Agent(self.adapter, self.settings.model, self.settings.command, self.signing)

    def using(self, agent: Agent) -> "Context":
        """Return the same run with this agent at work: its command, login and key."""
        settings = self.settings._replace(
            agent=agent.adapter.name, model=agent.model, command=agent.command
        )
        return replace(self, adapter=agent.adapter, settings=settings, signing=agent.signing)

    @property
    def adapter_in_use(self) -> Adapter:
        """The agent whose state and login are given, even if a plain command starts it."""
        return adapter_in_use(self.adapter, self.settings.command)

    def withheld_from_agent(self) -> list[str]:
        """Return the names of the secret variables that the agent does not get."""
        login = login_variables(self.adapter_in_use, self.settings.model)
        return self.sandbox.secrets.withheld(login)

    def take_mark(self) -> Mark:
        return take_mark(self.repo, self.branch, confined=bool(self.sandbox.mounts))

    def is_at_tip(self) -> bool:
        """Return whether HEAD is where the loop left it."""
        return read_head(self.repo) == Head(self.state.tip, f"refs/heads/{self.branch}")

    def inform(self, text: str) -> None:
        self.events.emit("notice", text=text, level="info")

    def warn(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.events.emit("notice", text=mask_secrets(text), level="warning")

    def emit_task_counts(self) -> None:
        tasks = self.backlog.tasks
        self.events.emit("tasks", task_list=tasks.path, **count_tasks(tasks, self.backlog.held_up))
