"""`verify` and pre-receive, against git checking signatures alone."""

import subprocess
import sys

import pysequoia

from benchmarks.harness import Command, compare, measure, scratch_home, varied_facts, verdict
from gitaudit.config.config_toml import KEYS_PATH
from tests.support.keys import gpg
from tests.support.nights import AGENT, DEVELOPER, MAINTAINER, Night, key_file
from tests.support.repos import Clone

VERIFY = ("gitaudit", "verify")
SIGNERS = (AGENT, DEVELOPER, MAINTAINER)


class OpenPgpNight(Night):
    """Signed by Ed25519 keys that gpg made, and holds in its keyring."""

    def adopt(self, *more_signers):
        self.keys, files = {}, {}
        for signer in SIGNERS:
            gpg("--quick-gen-key", signer, "ed25519", "sign", "never")
            secret = gpg("--armor", "--export-secret-keys", signer).stdout.encode()
            self.keys[signer] = pysequoia.Tsk.from_bytes(secret).signer()
            files[f"{KEYS_PATH}/{signer}.asc"] = gpg("--armor", "--export", signer).stdout
        return self.commit(files, "Adopt gitaudit", by=MAINTAINER)

    def sign(self, signer, payload):
        armoured = pysequoia.sign(self.keys[signer], payload, mode=pysequoia.SignatureMode.DETACHED)
        return armoured.decode().strip().replace("\n", "\n ")


def history(path, commits, kind=Night, extra_keys=0, merges=False, **options):
    """A packed bare repository of iterations, each with code, a record and a log entry."""
    host = Clone.init(path, "--bare")
    with kind(host, hours_ago=commits / 12 + 1, **options) as night:
        if extra_keys:
            night.adopt(*(f"developer/{number}" for number in range(extra_keys)))
        for number in range(commits - 1):
            if number % 40 == 0:
                night.new_run()
            if merges and number % 4 == 0:
                fork = night.head
                side = night.commit({f"side/{number % 50}": str(number)})
                night.head = fork
            elif merges and number % 4 == 3:
                night.commit({f"side/{(number - 3) % 50}": str(number - 3)}, merge=side)
            else:
                night.iteration(f"US-{number}", **varied_facts(number))
    host.git("repack", "-adfq")
    return host


def push(host, old, branch="main"):
    """Pre-receive, for a push of `old..main`."""
    new = host.git("rev-parse", "main")
    old = host.git("rev-parse", old) if old else None
    target = Clone.init(host.path.with_name(f"{host.path.name}-{old}-{branch}"), "--bare")
    (target.path / "objects/info/alternates").write_text(f"{host.open().git_dir}/objects\n")
    if old:
        target.git("update-ref", "refs/heads/main", old)
    line = f"{old if old and branch == 'main' else '0' * 40} {new} refs/heads/{branch}\n"
    return Command(("gitaudit-hook", "pre-receive"), target.path, input=line.encode())


def against_git(home):
    allowed = home / "allowed_signers"
    allowed.write_text(
        "".join(f"* {key}" for signer in SIGNERS for key in key_file(signer).values())
    )
    git_log = ("git", "-c", f"gpg.ssh.allowedSignersFile={allowed}", "log", "--format=%G?")
    for name, kind in (("OpenPGP", OpenPgpNight), ("SSH", Night)):
        host = history(home / name, 5_000, kind)
        assert set(host.run(*git_log, "-20").stdout.split()) == {"G"}
        commands = {"verify": Command(VERIFY, host.path), "pre-receive": push(host, None)}
        times = compare(f"5,000 commits, {name}", commands, rounds=5)
        git_seconds = measure(Command(git_log, host.path))
        print(f"  {'git log --format=%G? (one run)':<52} {git_seconds * 1000:>10,.1f} ms")
        for command, timing in times.items():
            verdict(f"{command} is faster by", git_seconds / timing.seconds, at_least=25)


def scaling(home):
    small, medium, large = (history(home / str(size), size) for size in (100, 10_000, 100_000))
    many = push(large, "main~1", "new")
    tips = large.git("rev-list", "--max-count=500", "--skip=1", "main").split()
    creations = "".join(f"create refs/heads/b{number} {tip}\n" for number, tip in enumerate(tips))
    Clone(many.cwd).git("update-ref", "--stdin", input=creations)
    pushes = {
        "onto 100 commits": push(small, "main~1"),
        "onto 100,000 commits": push(large, "main~1"),
        "as a new branch, beside 500": many,
        "with 200 keys": push(history(home / "keys", 100, extra_keys=200), "main~1"),
    }
    times = compare("A push of one commit", pushes, rounds=15)
    ratio = times["onto 100,000 commits"].seconds / times["onto 100 commits"].seconds
    verdict("100,000 against 100", ratio, at_most=1.25)
    commands = {
        "verify 100": Command(VERIFY, small.path),
        "verify 10,000": Command(VERIFY, medium.path),
        "verify 100,000": Command(VERIFY, large.path),
        "verify 10,000, a quarter of them merges": Command(
            VERIFY, history(home / "merges", 10_000, merges=True).path
        ),
        "push 10,000": push(medium, None),
    }
    times = compare("Whole histories, SSH", commands, rounds=3)
    ratio = times["verify 100,000"].seconds / times["verify 10,000"].seconds
    verdict("ten times the commits", ratio, at_most=10)
    verdict("memory at 100,000", times["verify 100,000"].peak_mb, at_most=200, unit=" MB")
    verdict("a push of 10,000", times["push 10,000"].seconds, at_most=5, unit=" s")


def large_inputs(home):
    host = Clone.init(home / "large.git", "--bare")
    with Night(host, rotate_at=10**8) as night:
        old_entries = (
            f"### 2025-01-01 - {number}\n\n{'- work ' * 70}\n\n" for number in range(10_000)
        )
        night.commit({"log.md": "".join(old_entries)})
        for number in range(100):
            night.iteration(f"US-{number}")
    commands = {"push one commit": push(host, "main~1"), "verify 100": Command(VERIFY, host.path)}
    compare("An unrotated 5 MB log", commands, rounds=3)


def past_the_limits(home):
    clone = Clone.init(home / "oversized")
    base = clone.commit({"log.md": "# Log\n"})
    message = clone.git("commit-tree", "HEAD^{tree}", "-p", base, input="Big\n\n" + "x" * 10**8)
    subprocess.run(
        "yes entry | head -c 1000000000 >>log.md", shell=True, cwd=clone.path, check=True
    )
    log = clone.commit()
    clone.git("update-ref", "HEAD", base)
    capped = (
        "sh",
        "-c",
        f"ulimit -v 524288; exec {sys.executable} -m gitaudit.cli.hook pre-receive",
    )
    commands = {
        name: Command(capped, clone.path, code, f"{base} {new} refs/heads/main\n".encode())
        for name, new, code in (("a 1 GB log", log, 1), ("a 100 MB message", message, 64))
    }
    for command in commands.values():
        said = clone.run(*capped, input=command.input.decode(), code=command.code).stderr
        assert "the limit is" in said, said
    compare("Refused under a 512 MB cap", commands, rounds=3)


def main():
    with scratch_home() as home:
        for part in (against_git, scaling, large_inputs, past_the_limits):
            part(home)


if __name__ == "__main__":
    main()
