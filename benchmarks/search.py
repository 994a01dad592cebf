"""Searching 1 GB of transcripts for a rare word, as text and as a regex, beside grep."""

import json
import random
import sys
import sysconfig
from pathlib import Path

from benchmarks.harness import Command, compare, scratch_home, verdict
from gitaudit.runs import folders
from tests.support.repos import Clone
from tests.support.transcripts import StreamRecorder

GIGABYTE = 10**9
RARE = "unobtainiumneedle"  # a long word is grep's best case
ITERATIONS = 100


def exchanges():
    """Without end: Claude Code reads part of a source file, here from Python's own library."""
    chance = random.Random(1)
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    sources = [path.read_text(errors="replace") for path in files]
    while True:
        source = chance.choice(sources)
        start = chance.randrange(len(source))
        yield exchange(source[start : start + chance.choice([200, 1000, 4000, 16000])])


def exchange(text):
    call = {"type": "tool_use", "id": "t", "name": "Read", "input": {"file_path": "/repo/a.py"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": text}
    events = [
        {"type": "assistant", "message": {"id": "m", "content": [block]}}
        for block in ({"type": "text", "text": "I'll read the next file."}, call)
    ]
    events.append({"type": "user", "message": {"content": [result]}})
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()


def pieces(size):
    """A stream of about that size."""
    for piece in exchanges():
        yield piece
        if (size := size - len(piece)) <= 0:
            break


def fill_run(git_dir, size):
    """Half of `size` is raw streams, and the clean transcripts are about as much again."""
    run = folders.create_run(git_dir)
    for number in range(1, ITERATIONS + 1):
        with StreamRecorder(folders.create_iteration(git_dir, run, number), "claude") as writer:
            writer.feed(b"".join(pieces(size // 2 // ITERATIONS)))
            if number == ITERATIONS:
                writer.feed(exchange(RARE))


def against_grep(title, clone, target, files):
    [row] = clone.json("search", RARE.upper(), *target)["rows"]
    assert row["text"] == RARE
    timings = compare(
        title,
        {
            "gitaudit search": Command(("gitaudit", "search", RARE, *target), clone.path),
            "grep -ri": Command(("sh", "-c", f"grep -ri {RARE} {files} | cat"), clone.path),
        },
        rounds=5,
    )
    ours, grep = timings.values()
    verdict("time, against grep -ri", ours.seconds / grep.seconds, at_most=2)
    verdict("memory", ours.peak_mb, at_most=150, unit=" MB")
    # A regular expression has no prefilter, so it has no goal for time.
    regex = Command(("gitaudit", "search", "--regex", f"({RARE})s?", *target), clone.path)
    [slow] = compare(f"{title}, with --regex", {"gitaudit search": regex}, rounds=1).values()
    verdict("memory", slow.peak_mb, at_most=150, unit=" MB")


def main(size=GIGABYTE):
    with scratch_home() as home:
        clone = Clone.init(home / "work")
        fill_run(str(clone.path / ".git"), size)
        title = f"A run's files, {size / GIGABYTE:g} GB"
        against_grep(title, clone, [], ".git/gitaudit")
    with scratch_home() as home:
        with open(home / "stream.json", "wb") as file:
            file.writelines(pieces(size))
            file.write(exchange(RARE))
        title = f"One stream file, {size / GIGABYTE:g} GB"
        against_grep(title, Clone(home), ["stream.json"], "stream.json")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
