"""What `gitaudit init` prints."""

import json
import os
import shlex

from gitaudit.config.config_toml import LogConfig
from gitaudit.setup.conventions.fit import Fitted
from gitaudit.setup.init import Adopted, Joined
from gitaudit.setup.key_policy import KeyPolicy
from gitaudit.setup.keys.local_keys import NamedKey
from gitaudit.setup.starter_files import Starter
from gitaudit.util.text import counted, listed, one_line
from gitaudit.views.keys import (
    KINDS,
    show_change,
    show_commands,
    show_passphrase_advice,
    show_request,
)
from gitaudit.views.output import say

_MAX_SUGGESTIONS = 5
_OUTPUT_LINES = 8
_GROWS = {"end": "oldest first", "top": "newest first", "anywhere": "lines go in anywhere"}
_HOOKS = "check every commit, merge and push from this clone"
_STRICT = "Every commit needs an enrolled key: one by a person or a bot without one is refused."
_KEYLESS = """\
Only agents need keys: people and bots commit as before.
What that gives up: an agent that does not sign passes for a person. So the report raises
changes to protected files that no enrolled person signed, and `run` asks before it takes
`notify`, `command`, `copy` or `[sandbox]` from such a commit."""


def show_trial(command: str) -> None:
    say(f"Trying your pre-commit checks in a fresh checkout: {one_line(command)}", "dim")


def show_adopted(done: Adopted, root: str) -> None:
    starter = done.starter
    say(f"Adopted gitaudit on {done.branch}, in signed commit {done.commit[:7]}.\n", "green")
    _row("Settings", ".gitaudit/config.toml, loop.toml and prompt.md")
    _files(starter)
    _conventions(starter.conventions, starter.config.log)
    _row("Your key", f"{_key(done.user)}: maintainer; `git commit` signs")
    for agent in done.agents:
        _row("Agent key", _key(agent))
    _row("Hooks", _HOOKS)
    if open_branches := len(starter.config.exempt_tips):
        _row(
            "Exempt",
            f"the commits so far on {counted(open_branches, 'open branch', 'open branches')}",
        )
    if done.user.made:
        show_passphrase_advice(done.user.made)
    if done.generated:
        _suggest_guards(done.generated, root)
    _key_policy(done.key_policy)
    say("\nNext:")
    if done.branch != done.default_branch:
        say(f"  Merge {done.branch} into {done.default_branch}, where the policy takes effect.")
    tasks = starter.settings.tasks
    if not starter.found_tasks:
        say(f"  Write your tasks in {tasks}, then:")
    _step("gitaudit run" if tasks else "gitaudit run --tasks PATH", "work through the tasks")
    _step("gitaudit report --since 12h", "in the morning")
    _step("gitaudit install-hooks", "on your git host, so no push skips the rules")


def show_joined(done: Joined) -> None:
    if done.commit:
        show_change("Changed who needs a key", done.commit)
        say(_STRICT if done.require_keys else _KEYLESS)
        say()
    else:
        say("This repository has adopted gitaudit already, so nothing was committed.\n", "green")
    if done.user:
        _row("Your key", f"{done.user.name}: {done.user.role}; `git commit` signs")
    elif done.require_keys:
        _row("Your key", "none enrolled; to commit by hand here, run `gitaudit key make`")
    else:
        _row("Your key", "none needed: commit as you always have")
    for agent in done.agents:
        _row("Agent key", f"{_key(agent)}: {'enrolled' if agent.listed else 'not enrolled yet'}")
    _row("Hooks", _HOOKS)
    say()
    waiting = [agent for agent in done.agents if not agent.listed]
    if waiting:
        show_request(waiting, "agent", done.keyring)
    say("After that:" if waiting else "Next:")
    if done.merge_first:
        merge = f"git merge {shlex.quote(done.merge_first)}"
        _step(merge, "this branch is from before the adoption")
    if waiting:
        _step("gitaudit key sync", "so that `git log --show-signature` knows the key")
    _step("gitaudit run", "work through the tasks")


def _key_policy(chosen: KeyPolicy) -> None:
    people = one_line(listed(chosen.others.people, 3))
    if chosen.is_from_history:
        say(f"\nHistory shows {f'other people: {people}' if people else 'no other people'}.")
    else:
        say()
    if not chosen.require_keys:
        say(_KEYLESS)
        show_commands("To have everyone sign instead:", "gitaudit init --require-keys")
        show_commands("A teammate who wants to run agents runs:", "gitaudit init")
        return
    say(_STRICT)
    if bots := one_line(listed(chosen.others.bots, 3)):
        say(f"That goes for {bots} too.", "yellow")
    show_commands("To let people and bots go on with no keys:", "gitaudit init --no-require-keys")
    show_commands(
        "Teammates now need keys. Once you push, each runs these and sends you the key's line:",
        "gitaudit install-hooks",
        "gitaudit key make",
    )


def _files(starter: Starter) -> None:
    log = starter.config.log
    checks = starter.settings.checks
    found = f" (yours, {_GROWS[log.grows]})" if starter.found_log else ""
    _row("Log", f"{log.path}{found} can only grow")
    if starter.directive:
        _row("Directive", f"{starter.directive} tells agents how to keep the log")
    else:
        _row("Directive", "none: AGENTS.md is ignored, or links out of the repository", "yellow")
    lists = ", ".join(starter.found_tasks)
    _row("Tasks", f"{lists} (yours)" if lists else f"{starter.settings.tasks}, a starter list")
    if checks:
        _row("Checks", ", ".join(checks))
    else:
        _row("Checks", "none found: add your tests to `checks` in .gitaudit/loop.toml", "yellow")
    if setup := starter.settings.setup:
        _row("Setup", f"{', '.join(setup)}, in each fresh checkout")
    if copy := starter.settings.copy:
        _row("Copy", f"{', '.join(copy)}, to each fresh checkout")


def _conventions(fitted: Fitted, log: LogConfig) -> None:
    commit, evidence = fitted.style
    if evidence:
        _row("Commits", f"conventional, to suit {evidence}: {commit.subject}")
    if commit.signoff:
        _row("Commits", "signed off in your name, as your history is; see [commit] in loop.toml")
    if fitted.ignoring:
        paths = dict.fromkeys(ignore.path for ignore in fitted.ignoring)
        _row("Linters", f"leave the log alone: added it to {', '.join(paths)}")
    for ignore in fitted.by_hand:
        _row("Linters", f"add {', '.join(ignore.patterns(log))} to {ignore.place}", "yellow")
    for hook in fitted.hooks:
        _row("Your hooks", f"run on each task's files: {hook}")
    for failure in dict.fromkeys(fitted.failed_hooks.values()):
        _row("Your hooks", f"not added, since on HEAD {failure.reason}", "yellow")
        for line in filter(str.strip, failure.last_lines(_OUTPUT_LINES)):
            _row("", f"| {line}", "dim")
    if fitted.failed_hooks:
        hooks = json.dumps([*fitted.hooks, *fitted.failed_hooks])
        _row("", f"to run them anyway, set hooks = {hooks} in loop.toml", "yellow")


def _suggest_guards(paths: list[str], root: str) -> None:
    relative = [os.path.relpath(os.path.join(root, path)) for path in paths[:_MAX_SUGGESTIONS]]
    typed = [f"./{path}" if path.startswith("-") else path for path in relative]
    show_commands(
        "These look generated. Guard any that nobody should edit by hand:",
        *(f"gitaudit guard {shlex.quote(path)}" for path in typed),
    )
    if more := paths[_MAX_SUGGESTIONS:]:
        say(f"  and {len(more):,} more: {one_line(', '.join(more), 60)}", "dim")


def _key(named_key: NamedKey) -> str:
    new = "new " if named_key.made else ""
    return f"{named_key.name} ({new}{KINDS[named_key.public.kind]} key)"


def _row(label: str, text: str, colour: str | None = None) -> None:
    say(f"  {label:10} {one_line(text)}", colour)


def _step(command: str, purpose: str) -> None:
    say(f"  {command:28} # {purpose}", "cyan")
