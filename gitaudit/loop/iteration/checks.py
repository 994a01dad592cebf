"""Runs the user's checks."""

from collections.abc import Callable, Mapping, Sequence

from gitaudit.config.loop_toml import Settings
from gitaudit.loop.result import Result
from gitaudit.record import Checks
from gitaudit.sandbox.process import Finished, run_process, shell
from gitaudit.sandbox.wrapper import Sandbox
from gitaudit.util.times import format_duration


def run_checks(
    root: str,
    settings: Settings,
    sandbox: Sandbox,
    *,
    env: Mapping[str, str] | None = None,
    writable: Sequence[str] = (),
    on_start: Callable[[str], object] = lambda _: None,
    on_end: Callable[[str, Finished], object] = lambda *_: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> Result:
    """Run them all, so that the next attempt hears of every failure."""
    timeout, failures = settings.caps.check_timeout, []
    for command in settings.checks:
        on_start(command)
        finished = run_process(
            sandbox.wrap(shell(command), writable, env),
            cwd=root,
            timeout=timeout,
            env=env,
            merge_stderr=True,
            should_stop=should_stop,
        )
        if finished.ending == "stopped":
            return Result("interrupted", f"stopped during `{command}`")
        on_end(command, finished)
        if not finished.ok:
            problem = f"failed with exit code {finished.exit_code}"
            if finished.ending == "timeout":
                problem = f"did not end in {format_duration(timeout)}"
            failures.append((f"`{command}` {problem}", finished.stdout.strip()))
    total = len(settings.checks)
    checks = Checks(total - len(failures), total) if total else None
    if not failures:
        return Result("done", checks=checks)
    detail = [failures[0][1], *(f"{problem}\n{output}" for problem, output in failures[1:])]
    return Result("failed", failures[0][0], "\n\n".join(detail).strip(), checks)
