"""Puts work that the agent calls done to the test: regenerate, then run the checks."""

from collections.abc import Callable, Iterable, Mapping

from gitaudit.agents.events import Event
from gitaudit.agents.steps import step_of_command
from gitaudit.config.config_toml import Config
from gitaudit.generated.generators import GeneratorError, regenerate, stale_groups
from gitaudit.git.repo import Repo
from gitaudit.loop.context import Context
from gitaudit.loop.iteration.checks import run_checks
from gitaudit.loop.iteration.step_clock import StepClock
from gitaudit.loop.result import Result, refused
from gitaudit.sandbox.process import Finished
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.transcripts.writer import TranscriptWriter


def regenerate_stale(
    repo: Repo,
    config: Config,
    changed: Iterable[str],
    sandbox: Sandbox,
    timeout: float,
    should_stop: Callable[[], bool] | None = None,
) -> Result:
    try:
        made = regenerate(
            repo, config, stale_groups(config, changed), sandbox, timeout, should_stop
        )
    except GeneratorError as error:
        reason, _, output = error.message.partition("\n")
        stopped = should_stop and should_stop()
        return Result("interrupted" if stopped else "failed", reason, output, advice=error.hint)
    return refused(made.hand_edits) if made.hand_edits else Result("done")


def check(
    context: Context,
    env: Mapping[str, str],
    writable: Iterable[str] = (),
    clock: StepClock | None = None,
    transcript: TranscriptWriter | None = None,
) -> Result:
    """Run the checks, in sight of whoever watches."""

    def started(command: str) -> None:
        step = step_of_command(command)
        if clock:
            clock.enter(step if step in ("Testing", "Linting", "Typechecking") else "Verifying")
        context.events.emit("output", text=command)

    def ended(command: str, finished: Finished) -> None:
        seconds = round(finished.seconds, 3)
        context.events.emit("check", command=command, passed=finished.ok, seconds=seconds)
        if transcript:
            text = f"check {'passed' if finished.ok else 'failed'}: {command}\n{finished.stdout}"
            transcript.add(
                Event("notice" if finished.ok else "error", text, failed=not finished.ok)
            )

    return run_checks(
        context.repo.root,
        context.settings,
        context.sandbox,
        env=env,
        writable=list(writable),
        on_start=started,
        on_end=ended,
        should_stop=context.interrupts.now,
    )
