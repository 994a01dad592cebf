"""Every command and hook, on a small repository and a large one; and the audit beside peers."""

import shlex
import statistics
import subprocess
import time
from contextlib import contextmanager
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import click

from benchmarks.harness import (
    IMPORT_CLICK,
    PEERS_BIN,
    Command,
    compare,
    measure,
    scratch_home,
    verdict,
)
from benchmarks.report import real_sized_history
from docs.command_reference import every_command
from gitaudit.setup.hooks import merge_driver
from gitaudit.setup.hooks.shims import CLONE_HOOKS, HOST_HOOKS
from tests.support.keys import ssh_key
from tests.support.loops import HONEST, checklist, wait_for
from tests.support.nights import Night
from tests.support.repos import Clone
from tests.support.terminals import terminal

SIZES = {"100 commits, 100 files": 100, "100,000 commits, 100,000 files": 100_000}
READERS = """\
doctor
key list
tasks
log --tail 5
log --grep nothing
report --since 12h
report --since 12h --format html
runs --since 12h
show T-1
blame T-1.txt
blame T-1.txt:1
review
verify HEAD~1..HEAD
outline
search nothing
comment list
label list
label export
label questions
prune --older-than 30d
follow
status
skill show
init""".splitlines()
# Before each run the branch is reset, and then the script beside the command is run.
WRITERS = {
    "log add Note": "",
    "log rotate --force": "",
    "guard vendor": "",
    "regen": "",
    "key make --agent gemini --new": "",
    "key add developer ada ada.pub": "",
    "key renew $AGENT_KEY": "",
    "key retire bob": "",
    "key revoke bob": "",
    "key sync": "",
    "confirm": "",
    "revert T-1 --reason Test": "",
    "review --accept T-1 --accept T-2 --accept T-3 --accept T-4 --redo T-5": "",
    "commit T-9": "echo 9 > T-9.txt",
    "commit T-9 --status blocked --reason Test": "",
    "waive HEAD log-append-only --reason Test": "echo > log.md; git commit -qnm Cut log.md",
    "comment add latest/1 Note": "",
    "comment sync": "gitaudit comment add latest/1 Note",
    "label set latest/1 solved=yes": "",
    "label sync": "gitaudit label set latest/1 solved=no",
    "skill install --user": "gitaudit skill uninstall --user",
    "skill uninstall --user": "gitaudit skill install --user",
    "uninstall-hooks": "gitaudit install-hooks",
    "install-hooks": "gitaudit uninstall-hooks",
    "run -n 1 --command $AGENT": "",
}
EXIT_CODES = {"status": 4, "run": 1}  # both at the cap on iterations
RUN_ID = r"\d{8}-\d{6}"
PYDRILLER = """
from pydriller import Repository
for commit in Repository(".").traverse_commits():
    commit.msg, commit.insertions, commit.deletions
"""


class Project(Clone):
    """An old history and a wide tree. `start` is the commit that each timed run begins on."""

    @classmethod
    def create(cls, folder, size):
        project = cls.init(folder)
        with Night(project, hours_ago=size / 60 + 48, adopt=False) as night:
            for number in range(size):
                night.commit({f"notes/{number % 20}": str(number)}, by=None, seconds=60)
        files = {f"src/{number % 300}/{number}.py": f"{number}\n" for number in range(size)}
        project.furnish(files, night.clock)
        project.git("repack", "-adq")
        return project

    def furnish(self, files, date):
        """Commit `files`, and what the timed commands work on."""
        files = files | {"tasks.md": checklist(50), "gen/a": "a\n", "vendor/a": "a\n"}
        files |= {f"{name}.pub": ssh_key(name).public for name in ("ada", "bob")}
        self.start = self.commit(files, env={"GIT_COMMITTER_DATE": f"{date} +0000"})
        self.words = {"$AGENT": HONEST}

    def have_a_night(self):
        """A run, a branch `side` that also adds to the log, and a host one commit behind."""
        self.gitaudit("guard", "gen", "--command", "echo a > gen/a")
        self.gitaudit("key", "add", "developer", "bob", "bob.pub")
        self.git("switch", "-c", "side")
        self.gitaudit("log", "add", "On the side")
        self.git("commit", "-am", "Add an entry")
        self.git("switch", "main")
        self.gitaudit("run", "--command", HONEST, "-n", 5, code=1)
        self.start = self.head
        self.words["$AGENT_KEY"] = next(self.path.glob(".gitaudit/keys/agent/*")).stem
        self.host = self.path.with_suffix(".git")
        self.git("clone", "--bare", "--shared", "--single-branch", ".", self.host)
        self.git("-C", self.host, "update-ref", "refs/heads/main", "main~")
        self.gitaudit("install-hooks", self.host)
        self.git("remote", "add", "--fetch", "origin", self.host)

    def reset(self, then=""):
        self.run("sh", "-ec", f"git reset -q --hard {self.start}; {then}")

    def command(self, line, prepare=None):
        words = [self.words.get(word, word) for word in line.split()]
        code = EXIT_CODES.get(words[0], 0)
        return Command(("gitaudit", *words), self.path, code, prepare=prepare)

    def after(self, script):
        return lambda: self.reset(script)


def readers(project):
    return {"git status": Command(("git", "status"), project.path)} | {
        line: project.command(line) for line in READERS
    }


def writers(project):
    return {line: project.command(line, project.after(script)) for line, script in WRITERS.items()}


def hooks(project):
    """Each is started as git starts it: the installed shim, with git's arguments and input."""
    new, old = project.start, project.git("rev-parse", "origin/main")

    def hook(name, *arguments, script="", **options):
        argv = (f".git/hooks/{name}", *arguments)
        return Command(argv, project.path, prepare=project.after(script), **options)

    sides = {"%O": "side~", "%A": "main", "%B": "side"}
    files = {mark: project.path / ".git" / f"log{mark}" for mark in sides}
    write_sides = "; ".join(f"git show {sides[mark]}:log.md > {files[mark]}" for mark in sides)
    driver = shlex.split(project.git("config", merge_driver.SETTING))
    return {
        "pre-commit with code staged": hook("pre-commit", script="echo > code; git add code"),
        "pre-commit with the log staged": hook(
            "pre-commit", script="echo More >> log.md; git add log.md"
        ),
        "pre-merge-commit": hook("pre-merge-commit", script="git merge --no-commit side"),
        "merge driver": Command(
            [(files | {"%P": "log.md"}).get(word, word) for word in driver],
            project.path,
            prepare=project.after(write_sides),
        ),
        "pre-push of one commit": hook(
            "pre-push", "origin", project.host, input=f"HEAD {new} refs/heads/main {old}\n".encode()
        ),
        "pre-receive of one commit": Command(
            ("hooks/pre-receive",),
            project.host,
            input=f"{old} {new} refs/heads/main\n".encode(),
            env={"GIT_DIR": "."},
        ),
    }


@contextmanager
def beside_a_run(project):
    def start_a_run():
        project.gitaudit("stop", "--now")
        project.reset()
        working = project.path / "working"
        project.gitaudit("run", "--detach", "--command", f"touch {working.name}; sleep 600")
        wait_for(working.exists)

    try:
        yield {
            "steer Note": project.command("steer Note", start_a_run),
            "stop": project.command("stop"),
            "stop --now": project.command("stop --now"),
        }
    finally:
        project.gitaudit("stop", "--now")


@contextmanager
def beside_an_explorer(project):
    lines = ("viewer list", "viewer get", "viewer navigate latest/1")
    with terminal(["gitaudit", "explore"], project.path) as explorer:
        explorer.seconds_until(RUN_ID)
        yield {line: project.command(line, explorer.drain) for line in lines}


def first_screen(project):
    with terminal(["gitaudit", "explore"], project.path) as explorer:
        return explorer.seconds_until(RUN_ID), peak_so_far(explorer.process)


def first_page(project):
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    started = time.perf_counter()
    with subprocess.Popen(["gitaudit", "serve"], cwd=project.path, text=True, **streams) as server:
        try:
            assert b"<html" in browser.open(server.stdout.readline().split()[-1]).read()
            return time.perf_counter() - started, peak_so_far(server)
        finally:
            server.terminate()


def peak_so_far(process):
    """In MB, of a process that is still running."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def until_ready(title, project, rounds):
    """For the commands that never end by themselves. Returns their names."""
    ways = {"explore to the first screen": first_screen, "serve to the first page": first_page}
    print(f"\n{title}")
    for name, way in ways.items():
        seconds, peaks = zip(*[way(project) for _ in range(rounds + 1)][1:], strict=True)
        print(f"  {name:<52} {statistics.median(seconds) * 1000:>10,.1f} ms {max(peaks):>6,.0f} MB")
    return list(ways)


def time_everything(size, project, rounds):
    """Returns the names of what was timed."""
    adoption = {"init for the first time": project.command("init", project.reset)}
    timed = [*compare(f"{size}: adopting", adoption, rounds)]
    project.have_a_night()
    timed += compare(f"{size}: reading", readers(project), rounds)
    timed += until_ready(f"{size}: watching", project, rounds)
    with beside_an_explorer(project) as commands:
        timed += compare(f"{size}: beside an explorer", commands, rounds)
    timed += compare(f"{size}: hooks", hooks(project), rounds)
    timed += compare(f"{size}: writing", writers(project), rounds)
    with beside_a_run(project) as commands:
        timed += compare(f"{size}: beside a live run", commands, rounds)
    return timed


def untimed(timed):
    """The commands and hooks with which no name in `timed` begins."""
    commands = [
        context.command_path.removeprefix("gitaudit ")
        for _, group in every_command()
        for context in group
        if not isinstance(context.command, click.Group) or context.command.invoke_without_command
    ]
    return [
        wanted
        for wanted in (*commands, *CLONE_HOOKS, *HOST_HOOKS, "merge driver")
        if not any(f"{name} ".startswith(f"{wanted} ") for name in timed)
    ]


def beside_peers(home):
    path = real_sized_history(home / "real", 500).path
    commands = {
        "verify": Command(("gitaudit", "verify"), path),
        "report --all --json": Command(("gitaudit", "report", "--all", "--json"), path),
    }
    verify, report = compare("500 real-sized commits", commands, rounds=3).values()
    lint = (PEERS_BIN / "gitlint", "--commits", "HEAD", "--ignore", "B1,B6")
    peers = {
        "verify is faster than gitlint by": (verify, lint),
        "report is faster than PyDriller by": (report, (PEERS_BIN / "python", "-c", PYDRILLER)),
    }
    for claim, (ours, peer) in peers.items():
        verdict(claim, measure(Command(peer, path)) / ours.seconds, at_least=2)


def anywhere():
    """The commands that need no repository. Returns their names."""
    lines = ("--help", "--version", "completion bash")
    commands = {"import click": Command(IMPORT_CLICK)}
    commands |= {line: Command(("gitaudit", *line.split())) for line in lines}
    quick = compare("Start-up", commands, rounds=31)
    ratio = quick["--help"].seconds / quick["import click"].seconds
    verdict("--help against import click", ratio, at_most=1.5)
    return [*quick, *compare("The demo", {"demo": Command(("gitaudit", "demo"))}, rounds=1)]


def main():
    with scratch_home() as home:
        needing_none = anywhere()
        for name, size in SIZES.items():
            project = Project.create(home / str(size), size)
            timed = time_everything(name, project, rounds=3 if size < 10_000 else 1)
            missing = untimed([*needing_none, *timed])
            assert not missing, f"timed nowhere: {', '.join(missing)}"
        beside_peers(home)


if __name__ == "__main__":
    main()
