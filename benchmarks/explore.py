"""The explorer in a pseudo-terminal: its first screen, a key in a huge transcript, and `q`."""

import os
import statistics
import sys

from benchmarks.harness import scratch_home, verdict
from benchmarks.search import exchanges
from gitaudit.runs import folders
from gitaudit.transcripts.stored import StoredTranscript
from tests.support.nights import COMPLETE, Night
from tests.support.repos import Clone
from tests.support.terminals import terminal
from tests.support.transcripts import StreamRecorder

ITERATIONS, PER_RUN, TRANSCRIPT_BYTES, ROUNDS = 10_000, 20, 100_000_000, 7
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("ready")
Empty().run()
"""


def history(clone, iterations, transcript_bytes):
    """Returns the last iteration's transcript."""
    with Night(clone, hours_ago=iterations / 12 + 1, rotate_at=10_000) as night:
        for number in range(iterations):
            if not number % PER_RUN:
                night.new_run()
            night.iteration(f"US-{number}", stop=None if (number + 1) % PER_RUN else COMPLETE)
    folder = folders.create_iteration(str(clone.path / ".git"), night.run, night.number)
    stored = StoredTranscript(folder, night.run, night.number)
    with StreamRecorder(folder, "claude") as writer:
        for piece in exchanges():
            writer.feed(piece)
            if os.path.getsize(stored.path) >= transcript_bytes:
                break
    return stored


def start_up(clone, stored):
    with terminal([sys.executable, "-c", EMPTY_APP], clone.path) as empty:
        times = {"an empty Textual app": empty.seconds_until("ready")}
    with terminal(["gitaudit", "explore"], clone.path) as explorer:
        times["the first rows"] = explorer.seconds_until("complete")
        times["q, while loading"] = explorer.seconds_to_quit()
    with terminal(["gitaudit", "explore", stored.name], clone.path) as explorer:
        times["explore ADDRESS"] = explorer.seconds_until("next file")
    return times


def scrolling(clone, stored, runs):
    """Each key's time until the title bar names the row that it moves to."""
    count = max(row.number for row in stored.rows())
    with terminal(["gitaudit", "explore"], clone.path) as explorer:
        times = {"every row": [explorer.seconds_until(rf"(?<!· )(?<!\d)1/{runs:,} ")]}
        explorer.seconds_until("iterations", b"\r")
        times["opening the transcript"] = [explorer.seconds_until(f"1/{count:,} ", b"G\r")]
        moves = {
            "a line down": [(b"j", row) for row in range(2, 201)],
            "a page down": [(b"\x06", 200 + 47 * page) for page in range(1, 101)],
            "to the end and back": [(b"G", count), (b"g", 1)] * 20,
        }
        for name, keys in moves.items():
            times[name] = [explorer.seconds_until(f" {row:,}/{count:,} ", key) for key, row in keys]
    return times


def main(iterations=ITERATIONS, transcript_bytes=TRANSCRIPT_BYTES):
    with scratch_home() as home:
        clone = Clone.init(home / "work")
        stored = history(clone, iterations, transcript_bytes)
        rounds = [start_up(clone, stored) for _ in range(ROUNDS + 1)][1:]
        times = {name: [each[name] for each in rounds] for name in rounds[0]}
        times |= scrolling(clone, stored, iterations // PER_RUN)
    median = {name: statistics.median(seconds) for name, seconds in times.items()}
    print(f"\n{iterations:,} iterations and a {transcript_bytes / 1e6:g} MB transcript, at 200x50")
    for name, seconds in times.items():
        print(f"  {name:<32} {median[name] * 1000:>9,.1f} ms, at worst {max(seconds) * 1000:,.1f}")
    first = median["the first rows"]
    verdict("the first rows", first, at_most=0.5, unit=" s")
    verdict(
        "the first rows, against an empty app", first / median["an empty Textual app"], at_most=2
    )
    verdict("q, while loading", median["q, while loading"], at_most=0.25, unit=" s")
    verdict("a page of the transcript", median["a page down"] * 1000, at_most=33, unit=" ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
