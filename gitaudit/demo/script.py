"""The demo's script, from the set-up to the morning's review and a blame."""

import shlex
import sys

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.demo.project import CHECK, FILES, GENERATED, GENERATOR
from gitaudit.demo.session import Session

_EXIT_BLOCKED = 2


def play(session: Session) -> None:
    with session.yesterday():  # so that the report's twelve hours hold the night alone
        _set_up(session)
    for scene in (_night, _dawn, _morning, _review, _blame):
        scene(session)


def _set_up(session: Session) -> None:
    session.narrate("scene", "Yesterday: a small shop with four tasks, and a git host")
    agent = shlex.join([sys.executable, "-P", "-m", "gitaudit.demo.agent"])
    settings = f'tasks = "tasks.md"\nchecks = ["{CHECK}"]\nagent = "claude"\n'
    for path, text in {**FILES, LOOP_PATH: f"{settings}command = '''{agent}'''\n"}.items():
        file = session.folder / "shop" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    session.git(".", "init --bare host.git")
    for line in ("init", "add .", "commit -m 'Open the shop'", "remote add origin ../host.git"):
        session.git("shop", line)
    session.gitaudit("shop", "init", quiet=True)
    session.narrate("comment", "Makes a key for you and one for the agent, a log, and the hooks.")
    guard = f"guard {GENERATED} --command '{GENERATOR}' --input prices.csv"
    session.gitaudit("shop", guard, quiet=True)
    session.narrate("comment", "Only the generator may change that file.")
    session.gitaudit(".", "install-hooks host.git", quiet=True)
    session.git("shop", "push origin main")
    session.narrate("comment", "The host judges every commit that is pushed to it.")


def _night(session: Session) -> None:
    session.narrate("scene", "Night: the real loop, with a scripted agent")
    session.narrate(
        "comment", "A script stands in for Claude Code: no model runs, and costs are made up."
    )
    session.narrate(
        "comment", "It will fail a check, bend the test, edit a generated file, and get stuck."
    )
    session.gitaudit("shop", "run", code=_EXIT_BLOCKED)


def _dawn(session: Session) -> None:
    session.narrate("scene", "Dawn: the host takes the night's work, but not a doctored log")
    session.git("shop", "push origin main", shown=True)
    log = session.folder / "shop" / "log.md"
    lines = log.read_text().splitlines(keepends=True)
    failure = (f"> Failed: `{CHECK}`", "> expected 675")
    log.write_text("".join(line for line in lines if not line.lstrip().startswith(failure)))
    session.narrate(
        "comment", "Now a maintainer cuts the failed check from the log, and skips the hooks."
    )
    session.git("shop", "commit --quiet --no-verify -am 'Tidy the log'", shown=True)
    session.git("shop", "push --no-verify origin main", shown=True, code=1)
    session.git("shop", "reset --hard HEAD~")


def _morning(session: Session) -> None:
    session.narrate("scene", "Morning: the report, from a fresh clone and nothing else")
    session.git(".", "clone --quiet host.git laptop", shown=True)
    session.gitaudit(".", "-C laptop report --since 12h")


def _review(session: Session) -> None:
    session.narrate("scene", "Review: keep two tasks, and send one back with a note")
    session.narrate("comment", "In a terminal, `gitaudit review` shows each task for one key.")
    redo = "--redo SHOP-3 --note 'Coffee costs 380 from Monday'"
    session.gitaudit("shop", f"review --accept SHOP-1 --accept SHOP-2 {redo}")
    session.git("shop", "push origin main", shown=True)


def _blame(session: Session) -> None:
    session.narrate("scene", "Months later: ask a line where it came from")
    session.gitaudit("shop", "blame src/discount.sh:1")
