"""`gitaudit run`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from gitaudit.cli.task_options import tasks_option
from gitaudit.config.loop_toml import MAX_CAP, Caps, Settings, is_cap
from gitaudit.git.repo import Repo
from gitaudit.loop.request import Request
from gitaudit.runs.progress import Event
from gitaudit.tasks.files import WorkTree
from gitaudit.util.times import parse_duration


def _cap(read: Callable[[Any], float]) -> Callable[[click.Context, click.Parameter, Any], Any]:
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
    help="Must pass for a task to land. Repeatable.",
)
@click.option(
    "-n", "--iterations", type=int, metavar="N", callback=_cap(int), help="Cap on iterations."
)
@click.option(
    "--attempts", type=int, metavar="N", callback=_cap(int), help="Cap on attempts for each task."
)
@click.option(
    "--dollars", type=float, metavar="N", callback=_cap(float), help="Cap on the run's cost."
)
@click.option(
    "--hours", type=float, metavar="N", callback=_cap(float), help="Cap on the run's time."
)
@click.option(
    "--timeout",
    metavar="TIME",
    callback=_cap(parse_duration),
    help="For the agent in each iteration, like 30m.",
)
@click.option(
    "--keep-going", is_flag=True, help="Pass over a task that is blocked or needs a decision."
)
@click.option("--branch", metavar="NAME", help="Work on this branch, and make it if need be.")
@click.option("--worktree", is_flag=True, help="Work beside this checkout, and leave it alone.")
@click.option("--push", is_flag=True, help="Push each commit: to --branch, else to gitaudit/RUN.")
@click.option("--push-kept", is_flag=True, help="Push the work that did not land, too.")
@click.option(
    "--unconfined", is_flag=True, help="With no sandbox, skip the agent's permission checks."
)
@click.option("--notify", metavar="CMD", help="Run this when the run needs you, or ends.")
@click.option("--detach", is_flag=True, help="Go on in the background once all is in order.")
@click.option("--ndjson", is_flag=True, help="Print events as JSON lines, for programs.")
@click.option(
    "--dry-run", is_flag=True, help="Make sure of everything, say what would run, and stop."
)
def command(detach: bool, ndjson: bool, **options: Any) -> int:
    """Work through the tasks, or those named. Each iteration leaves one signed commit.

    Options override .gitaudit/loop.toml. It exits 0 when every task is done, 1 at the iteration
    cap, 2 when blocked, 3 for a decision, 4 at a limit, 5 if it kept failing and 130 when stopped.

    \b
    Example:
      gitaudit run --agent claude --check "make test"
      gitaudit run US-04 --dry-run
      gitaudit run --worktree --push --detach --dollars 20
    """
    from gitaudit.cli.detach import detaching
    from gitaudit.loop.run import run_loop
    from gitaudit.views.run.live import choose_mode, watcher
    from gitaudit.views.run.notify import notifier

    on_ready = detaching(quiet=ndjson) if detach and not options["dry_run"] else None
    mode = "plain" if on_ready and not ndjson else choose_mode(ndjson)

    @contextmanager
    def audience(settings: Settings, root: str) -> Iterator[Callable[[Event], None]]:
        with ExitStack() as stack:
            notify = stack.enter_context(notifier(settings.notify, root))
            draw = stack.enter_context(watcher(mode))

            def listen(event: Event) -> None:
                draw(event)
                notify(event)

            yield listen

    repo = Repo.open()
    return run_loop(repo, _request(repo, options), audience, on_ready)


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
