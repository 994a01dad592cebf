"""`gitaudit run`."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from gitaudit.cli.options import tasks_option
from gitaudit.config.loop_toml import MAX_CAP, Caps, Settings, is_cap
from gitaudit.git.repo import Repo
from gitaudit.loop.request import Request
from gitaudit.runs.folders import open_private
from gitaudit.runs.progress import RunEvent
from gitaudit.tasks.files import WorkTree
from gitaudit.util.times import parse_duration
from gitaudit.views.output import say


def _cap_callback(
    read: Callable[[Any], float],
) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Return a click callback that parses a cap with `read` and checks its range."""

    def callback(_: click.Context, __: click.Parameter, written: Any) -> float | None:
        if written is not None and not is_cap(read(written)):
            raise click.BadParameter(f"it must be above 0 and at most {MAX_CAP:,}.")
        return None if written is None else read(written)

    return callback


@click.command("run")
@click.argument("names", metavar="[TASK]...", nargs=-1)
@tasks_option
@click.option("--agent", metavar="NAME", help="claude, codex, gemini, opencode, copilot or cursor.")
@click.option("--model", metavar="NAME", help="The model that the agent uses.")
@click.option("--command", metavar="CMD", help="Run this shell command as the agent.")
@click.option(
    "--check",
    "checks",
    metavar="CMD",
    multiple=True,
    help="A command that must pass before a task is committed. Repeatable.",
)
@click.option(
    "-n",
    "--iterations",
    type=int,
    metavar="N",
    callback=_cap_callback(int),
    help="Stop after N iterations.",
)
@click.option(
    "--attempts",
    type=int,
    metavar="N",
    callback=_cap_callback(int),
    help="Try each task at most N times.",
)
@click.option(
    "--dollars",
    type=float,
    metavar="N",
    callback=_cap_callback(float),
    help="Stop once the run has cost N dollars.",
)
@click.option(
    "--hours", type=float, metavar="N", callback=_cap_callback(float), help="Stop after N hours."
)
@click.option(
    "--timeout",
    metavar="TIME",
    callback=_cap_callback(parse_duration),
    help="The agent's time limit in each iteration, like 30m.",
)
@click.option("--keep-going", is_flag=True, help="Skip a task that is blocked or needs a decision.")
@click.option("--branch", metavar="NAME", help="Work on this branch, creating it if needed.")
@click.option("--worktree", is_flag=True, help="Work in a new git worktree, not in this checkout.")
@click.option("--push", is_flag=True, help="Push each commit: to --branch, else to gitaudit/RUN.")
@click.option("--push-kept", is_flag=True, help="Also push the kept work of unfinished iterations.")
@click.option(
    "--unconfined", is_flag=True, help="With no sandbox, skip the agent's permission checks."
)
@click.option("--notify", metavar="CMD", help="Run this when the run needs you, or ends.")
@click.option("--detach", is_flag=True, help="Run in the background once start-up succeeds.")
@click.option("--ndjson", is_flag=True, help="Print events as JSON lines.")
@click.option(
    "--dry-run",
    is_flag=True,
    help="Try the key, agent and checks, list the tasks, then stop.",
)
def command(detach: bool, ndjson: bool, **options: Any) -> int:
    """Have an agent work through the tasks, or those named. Each iteration makes one signed commit.

    Options override .gitaudit/loop.toml. It exits 0 when every task is done, 1 at the iteration
    cap, 2 when blocked, 3 when it needs a decision, 4 at a limit, 5 if it kept failing and 130 when
    stopped.

    \b
    Example:
      gitaudit run --agent claude --check "make test"
      gitaudit run US-04 --dry-run
      gitaudit run --worktree --push --detach --dollars 20
    """
    from gitaudit.cli.confirm import ask_on_terminal
    from gitaudit.loop.run import run_loop
    from gitaudit.loop.startup import settings_in_use
    from gitaudit.views.run.live import choose_mode, watcher
    from gitaudit.views.run.notify import notifier

    repo = Repo.open()
    request = _request(repo, dict(options))
    ask_on_terminal(repo, settings_in_use(request))
    on_ready = _detach(quiet=ndjson) if detach and not options["dry_run"] else None
    mode = "plain" if on_ready and not ndjson else choose_mode(ndjson)

    @contextmanager
    def listeners(settings: Settings, root: str) -> Iterator[Callable[[RunEvent], None]]:
        with ExitStack() as stack:
            notify = stack.enter_context(notifier(settings.notify, root, repo.name))
            draw = stack.enter_context(watcher(mode))

            def listen(event: RunEvent) -> None:
                draw(event if ndjson else _without_repeated_error(event))
                notify(event)

            yield listen

    # Opened again: a detached run must not share the git processes of the one that forked it.
    return run_loop(Repo.open(), request, listeners, on_ready)


def _without_repeated_error(event: RunEvent) -> RunEvent:
    """Leave a run's last words to the error being raised, if that is printed in the same place."""
    is_raising = event["kind"] == "run_ended" and event["stop"] == "error" and sys.exception()
    return event | {"message": ""} if is_raising and os.path.sameopenfile(1, 2) else event


def _request(repo: Repo, options: dict[str, Any]) -> Request:
    for name in ("agent", "command", "branch"):
        if options[name] is not None and not options[name].strip():
            raise click.BadParameter("it is empty.", param_hint=f"--{name}")
    if path := options.pop("tasks_path"):  # from the root, so that it holds in another work tree
        options["tasks"] = WorkTree(repo.root).relative(path)
    given = {name: value for name, value in options.items() if value}
    return Request(
        settings={
            name: given.pop(name) for name in Settings._fields if name in given and name != "push"
        },
        caps={name: given.pop(name) for name in Caps._fields if name in given},
        **(given | {"push": options["push"] or options["push_kept"]}),
    )


OUTPUT_FILE = "output.log"


def _detach(*, quiet: bool) -> Callable[[str], None]:
    """Fork, and in the child return a function that moves the run to the background.

    The parent waits, so that start-up errors reach the terminal. It exits 0 once the function is
    called, or else with the child's exit code.
    """
    waiting, ready = os.pipe()
    if child := os.fork():
        os.close(ready)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the child gets it too, and handles it
        if os.read(waiting, 1):
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        os._exit(code if code >= 0 else 128 - code)
    os.close(waiting)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # for the git processes that start before `leave`

    def leave(run_folder: str) -> None:
        run = os.path.basename(run_folder)
        say(f"Run {run} goes on in the background (pid {os.getpid()}).", err=quiet)
        say("See `gitaudit status` or `gitaudit follow`; end it with `gitaudit stop`.", err=quiet)
        os.setsid()
        output = open_private(os.path.join(run_folder, OUTPUT_FILE), os.O_WRONLY | os.O_CREAT)
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(output, stream.fileno())
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.write(ready, b"!")

    return leave
