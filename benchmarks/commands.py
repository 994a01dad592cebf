"""Every command, on a small repository and on a large one; and the audit beside other peers."""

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
from tests.support.keys import ssh_key
from tests.support.loops import HONEST, checklist
from tests.support.nights import Night
from tests.support.repos import Clone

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
verify HEAD~1..HEAD
outline
search nothing
comment list
label list
prune --older-than 30d
follow
install-hooks
init"""
# Each is undone by a reset before its next run.
WRITERS = """\
log add Note
guard vendor
regen
key add developer ada ada.pub
revert T-1 --reason Test
commit T-9 --status blocked --reason Test
run -n 1"""
PYDRILLER = """
from pydriller import Repository
for commit in Repository(".").traverse_commits():
    commit.msg, commit.insertions, commit.deletions
"""


def project(folder, size):
    """An old history and a wide tree, which then adopts gitaudit and has a run."""
    clone = Clone.init(folder)
    with Night(clone, hours_ago=size / 60 + 48, adopt=False) as night:
        for number in range(size):
            night.commit({f"notes/{number % 20}": str(number)}, by=None, seconds=60)
    files = {f"src/{number % 300}/{number}.py": f"{number}\n" for number in range(size)}
    files |= {"tasks.md": checklist(50), "gen/a": "a\n", "vendor/a": "a\n"}
    long_ago = {"GIT_COMMITTER_DATE": f"{night.clock} +0000"}
    clone.commit(files | {"ada.pub": ssh_key("ada").public}, env=long_ago)
    clone.git("repack", "-adq")
    clone.gitaudit("init")
    clone.gitaudit("guard", "gen", "--command", "echo a > gen/a")
    clone.gitaudit("run", "--command", HONEST, "-n", 5, code=1)
    return clone


def every_command(name, clone):
    start, path = clone.head, clone.path

    def reset():
        clone.git("reset", "--hard", start)

    def stage_log():
        reset()
        clone.append("log.md", "More.\n")
        clone.git("add", "log.md")

    commands = {"git status": Command(("git", "status"), path, prepare=reset)}
    commands |= {line: Command(("gitaudit", *line.split()), path) for line in READERS.split("\n")}
    commands["status"] = Command(("gitaudit", "status"), path, code=4)
    for line in WRITERS.split("\n"):
        agent = ("--command", HONEST) if line.startswith("run") else ()
        commands[line] = Command(
            ("gitaudit", *line.split(), *agent), path, bool(agent), prepare=reset
        )
    commands["pre-commit, log staged"] = Command(
        (".git/hooks/pre-commit",), path, prepare=stage_log
    )
    compare(name, commands, rounds=1 if "100,000" in name else 3)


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


def main():
    with scratch_home() as home:
        commands = {"import click": Command(IMPORT_CLICK), "--help": Command(("gitaudit", "-h"))}
        floor, usage = compare("Start-up", commands, rounds=31).values()
        verdict("--help against import click", usage.seconds / floor.seconds, at_most=1.5)
        for name, size in SIZES.items():
            every_command(name, project(home / str(size), size))
        beside_peers(home)


if __name__ == "__main__":
    main()
