"""The demo's story, from the set-up to the morning report."""

import shlex
import sys

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.demo.project import CHECK, FILES, GENERATED, GENERATOR
from gitaudit.demo.stage import Stage

_EXIT_BLOCKED = 2


def play(stage: Stage) -> None:
    with stage.yesterday():  # so that the report's twelve hours hold the night alone
        _set_up(stage)
    for scene in (_night, _dawn, _morning):
        scene(stage)


def _set_up(stage: Stage) -> None:
    stage.narrate("scene", "Yesterday: a small shop with four tasks, and a git host")
    agent = shlex.join([sys.executable, "-P", "-m", "gitaudit.demo.agent"])
    settings = f'tasks = "tasks.md"\nchecks = ["{CHECK}"]\nagent = "claude"\n'
    for path, text in {**FILES, LOOP_PATH: f"{settings}command = '''{agent}'''\n"}.items():
        file = stage.folder / "shop" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    stage.git(".", "init --bare host.git")
    for line in ("init", "add .", "commit -m 'Open the shop'", "remote add origin ../host.git"):
        stage.git("shop", line)
    stage.gitaudit("shop", "init", quiet=True)
    stage.narrate("words", "Makes a key for you and one for the agent, a log, and the hooks.")
    guard = f"guard {GENERATED} --command '{GENERATOR}' --input prices.csv"
    stage.gitaudit("shop", guard, quiet=True)
    stage.narrate("words", "Only the generator may change that file.")
    stage.gitaudit(".", "install-hooks host.git", quiet=True)
    stage.git("shop", "push origin main")
    stage.narrate("words", "The host judges every commit that is pushed to it.")


def _night(stage: Stage) -> None:
    stage.narrate("scene", "Night: the real loop, with a scripted agent")
    stage.narrate(
        "words", "A script stands in for Claude Code: no model runs, and costs are made up."
    )
    stage.narrate("words", "It will fail a check, edit a generated file by hand, and get stuck.")
    stage.gitaudit("shop", "run", code=_EXIT_BLOCKED)


def _dawn(stage: Stage) -> None:
    stage.narrate("scene", "Dawn: the host takes the night's work, but not a doctored log")
    stage.git("shop", "push origin main", shown=True)
    log = stage.folder / "shop" / "log.md"
    lines = log.read_text().splitlines(keepends=True)
    log.write_text("".join(line for line in lines if CHECK not in line and "got 740" not in line))
    stage.narrate(
        "words", "Now a maintainer cuts the failed check from the log, and skips the hooks."
    )
    stage.git("shop", "commit --quiet --no-verify -am 'Tidy the log'", shown=True)
    stage.git("shop", "push --no-verify origin main", shown=True, code=1)
    stage.git("shop", "reset --hard HEAD~")


def _morning(stage: Stage) -> None:
    stage.narrate("scene", "Morning: the report, from a fresh clone and nothing else")
    stage.git(".", "clone --quiet host.git laptop", shown=True)
    stage.gitaudit(".", "-C laptop report --since 12h")
