"""A run's progress: the running totals of its events. Its size does not grow with the run."""

from typing import Any, Literal

RunEvent = dict[str, Any]
"""One line of a run's events.ndjson."""
LoopState = Literal[
    "idle",
    "running",
    "complete",
    "stopped",
    "cap",
    "limit",
    "blocked",
    "decide",
    "error",
    "crashed",
]
"""The `state` that `gitaudit status` gives."""


class Progress:
    """The attributes are stored by name in progress.json. An unknown figure is None, never 0."""

    def __init__(self) -> None:
        self.state: LoopState = "running"
        self.stop: str | None = None
        self.message: str | None = None
        self.pid: int | None = None
        self.root: str | None = None
        self.branch: str | None = None
        self.agent: str | None = None
        self.fallback_for: str | None = None
        self.started: float | None = None
        self.updated: float | None = None
        self.iteration: int | None = None
        self.iteration_started: float | None = None
        self.task: str | None = None
        self.title: str | None = None
        self.step: str | None = None
        self.preview: str | None = None
        self.stalled_since: float | None = None
        self.waiting_until: float | None = None
        self.tasks: dict[str, int] | None = None
        self.task_list: str | None = None
        self.iterations = 0
        self.seconds = 0.0
        self.last_seconds: float | None = None
        self.change_seconds: float | None = None
        self.steps: dict[str, float] = {}
        self.ended_cost_usd: float | None = None
        self.running_cost_usd: float | None = None
        self.cost_estimated = False
        self.cost_partial = False

    @property
    def tasks_left(self) -> int | None:
        return self.tasks["open"] + self.tasks["blocked"] if self.tasks else None

    @property
    def cost_usd(self) -> float | None:
        known = [usd for usd in (self.ended_cost_usd, self.running_cost_usd) if usd is not None]
        return round(sum(known), 6) if known else None

    def add(self, event: RunEvent) -> None:
        """Apply the next event. An unknown kind changes only `updated`."""
        self.updated = event["time"]
        kind = event["kind"]
        if kind not in ("notice", "tasks"):
            self.stalled_since = self.waiting_until = None
        match kind:
            case "run_started":
                self.started = event["time"]
                self._copy(event, "pid", "root", "branch", "agent")
            case "tasks":
                self.tasks = {
                    name: event.get(name, 0) for name in ("done", "open", "blocked", "needs_human")
                }
                self.task_list = event.get("task_list")
            case "iteration_started":
                self.iteration_started = event["time"]
                self.step = self.preview = None
                self._copy(event, "iteration", "task", "title")
            case "agent_changed":
                self._copy(event, "agent", "fallback_for")
            case "step":
                self.step = event.get("step")
            case "output":
                self.preview = event.get("text")
            case "cost":
                self.running_cost_usd = event.get("cost_usd")
                self.cost_estimated |= bool(event.get("estimated"))
            case "stall":
                self.stalled_since = event["time"] - event.get("seconds", 0)
            case "waiting":
                self.step = "Waiting"
                self.preview = event.get("reason")
                self.waiting_until = event.get("until")
            case "iteration_ended":
                self._end_iteration(event)
            case "run_ended":
                self.state = event.get("state", "stopped")
                self._copy(event, "stop", "message")
                self.step = self.preview = self.iteration_started = None

    def _copy(self, event: RunEvent, *names: str) -> None:
        vars(self).update({name: event.get(name) for name in names})

    def _end_iteration(self, event: RunEvent) -> None:
        seconds = event.get("seconds", 0.0)
        if self.last_seconds is not None:
            self.change_seconds = seconds - self.last_seconds
        self.last_seconds = seconds
        self.iterations += 1
        self.seconds += seconds
        for step, spent in event.get("steps", {}).items():
            self.steps[step] = self.steps.get(step, 0.0) + spent
        if "cost_usd" in event:
            self.ended_cost_usd = (self.ended_cost_usd or 0.0) + event["cost_usd"]
            self.cost_estimated |= bool(event.get("estimated"))
        self.cost_partial |= "cost_usd" not in event or bool(event.get("partial"))
        self.step = self.preview = self.iteration_started = self.running_cost_usd = None
