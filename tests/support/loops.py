"""A repository that is ready for `gitaudit run`, and ways to run the loop and read what it left."""

import contextlib
import json
import subprocess
import time
from contextlib import nullcontext

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.loop_toml import Caps, Settings
from gitaudit.gate.audit import audit
from gitaudit.loop.request import Request
from gitaudit.loop.run import run_loop
from gitaudit.trailers import parse_records
from tests.support.keys import adopt
from tests.support.repos import Clone

DONE = "echo '<promise>DONE</promise>'"
WORK = 'echo "$GITAUDIT_ITERATION" >> "$GITAUDIT_TASK.txt"'
HONEST = f"{WORK}; {DONE}"
BLOCKED = "echo '<promise>BLOCKED:no key</promise>'"
DECIDE = "echo '<promise>DECIDE:which?</promise>'"
SHOW_PROMPT = f'cat > "$GITAUDIT_TASK.prompt"; {DONE}'
# A prefix that confines nothing: the agent can write git's directory, as it can on macOS.
NO_SANDBOX = '[sandbox]\nprefix = ["env"]\n'


def costing(dollars, **result):
    """Return a command that does the work, and reports this cost as Claude Code would."""
    result = {"type": "result", "result": "<promise>DONE</promise>", **result}
    return f"{WORK}; echo '{json.dumps({**result, 'total_cost_usd': dollars})}'"


def checklist(count):
    return "# Tasks\n\n" + "".join(f"- [ ] T-{n}: Task {n}\n" for n in range(1, count + 1))


class Project(Clone):
    @classmethod
    def create(cls, path, tasks=2, loop=NO_SANDBOX, files=None, init=(), **adoption):
        project = cls.init(path, *init)
        files = {"tasks.md": checklist(tasks), LOOP_PATH: loop} | (files or {})
        project.team = adopt(project, {k: v for k, v in files.items() if v is not None}, **adoption)
        project.start = project.head
        return project

    def loop(self, command=HONEST, *names, code=0, on_event=None, **options):
        """Run the loop in this process, and give its events. Options are flags or settings."""
        events = []

        def listen(event):
            events.append(event)
            if on_event:
                on_event(event)

        flags = {name: options.pop(name) for name in Request._fields if name in options}
        caps = {name: options.pop(name) for name in Caps._fields if name in options}
        assert set(options) <= set(Settings._fields)
        request = Request(names, {"command": command, **options}, caps, **flags)
        exited = run_loop(self.open(), request, lambda *_: nullcontext(listen))
        assert code in (None, exited), f"exit {exited}: {events[-3:]}"
        return events

    @contextlib.contextmanager
    def started(self, *arguments):
        """`gitaudit run` in a session of its own, which is killed if it outlasts the block."""
        with subprocess.Popen(
            ["gitaudit", "run", *map(str, arguments)],
            cwd=self.path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def records(self, revision="HEAD"):
        """Oldest first."""
        messages = self.git("log", "-z", "--reverse", "--format=%B", revision).split("\0")
        return [record for message in messages for record in parse_records(message).records]

    def story(self, revision="HEAD"):
        return [
            "closed" if record.only_closes else f"{record.task} {record.status}"
            for record in self.records(revision)
        ]

    def changed(self, commit="HEAD"):
        return self.git("diff-tree", "-r", "--name-only", "--no-commit-id", commit).split("\n")

    def violations(self, revision="HEAD"):
        judgements = audit(self.open(), self.git("rev-list", revision).split())
        return [violation for judgement in judgements for violation in judgement.violations]

    def assert_sound(self):
        assert self.git("status", "--porcelain") == ""
        assert self.violations() == []


def notices(events):
    return "\n".join(event["text"] for event in events if event["kind"] == "notice")


def wait_for(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.02)
