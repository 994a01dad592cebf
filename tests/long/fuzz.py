"""Feeds mutated input to the parsers that gitaudit wrote: none may crash, hang or be fooled.

python -m tests.long.fuzz commit --seconds 600
"""

import argparse
import random
import signal
import sys
import time
import traceback
from pathlib import Path

from gitaudit.config.config_toml import LogConfig
from gitaudit.git.commit import Commit
from gitaudit.log.entries import format_entry
from gitaudit.log.growth import growth
from gitaudit.log.rotation import add_entry, read_entries, rotate
from gitaudit.record import Checks, Cost, Record, Stop, Tokens
from gitaudit.signing.keyring import Keyring
from gitaudit.trailers import format_message, parse_records
from tests.support.signatures import (
    PAYLOAD,
    SecurityKey,
    armoured,
    signed_bytes,
    signed_commit,
    unarmoured,
)

SAMPLES = Path(__file__).parent.parent / "data" / "signatures"
SIGNED_AT = 1_700_000_000
HANG_CPU_SECONDS = 2
MAX_INPUT_BYTES = 200_000
PIECES = [
    *(b"\0", b"\n", b"\n\n", b"\n ", b"\r\n", b" ", b":", b"=", b"-", b"<", b">", b"9" * 30),
    *(b"\xff\xff\xff\xff", b"\0\0\0\0", b"\x80", b"\xef\xbb\xbf", "\u2028٣İ".encode()),
    *(b"\nparent ", b"\ngpgsig ", b"\nGitaudit-Run: ", b"\n### ", b"\n```\n", b"\n---\n"),
    *(b"\nencoding " + name + b"\n" for name in (b"utf-16", b"idna", b"hex", b"punycode")),
]


def mutate(data, chance, others):
    for _ in range(chance.choice((1, 1, 1, 2, 3, 8))):
        start = chance.randint(0, len(data))
        end = start + chance.choice((1, 1, 2, 4, 16, chance.randint(0, len(data))))
        piece, other = chance.choice(PIECES), chance.choice(others)
        move = chance.randrange(100)
        if move < 25:
            middle = bytes(byte ^ (1 << chance.randrange(8)) for byte in data[start:end][:1])
            end = start + 1
        elif move < 40:
            middle = chance.randbytes(min(end - start, 16))
        elif move < 55:
            middle = b""
        elif move < 80:
            middle, end = piece, chance.choice((start, start + len(piece)))
        elif move < 99:
            middle = other[chance.randrange(len(other)) :][: chance.randrange(200)]
        else:  # a long run is what shows a pattern that backtracks
            middle = chance.choice((piece, data[start:end][:40])) * chance.choice((40, 20_000))
        data = (data[:start] + middle + data[end:])[:MAX_INPUT_BYTES]
    return data


def signed_samples(suffix):
    """Each public key, with its signature over PAYLOAD."""
    samples = [
        (key.read_bytes(), Path(f"{key}.sig").read_bytes())
        for key in sorted(SAMPLES.glob(f"*{suffix}"))
    ]
    tokens = [SecurityKey("ed25519"), SecurityKey("ecdsa")] if suffix == ".pub" else []
    return samples + [(token.public, token.sign()) for token in tokens]


def keyring_of(suffix, keys):
    return Keyring({f"developer/{number}{suffix}": key for number, key in enumerate(keys)})


def fuzz_commit(chance):
    keys, signatures = zip(*signed_samples(".pub"), strict=True)
    keyring = keyring_of(".pub", keys)
    merge = PAYLOAD.replace(b"author", b"parent " + b"a" * 40 + b"\nmergetag a\n b\nauthor")
    seeds = [merge, *map(signed_bytes, signatures)]
    while True:
        yield (raw := mutate(chance.choice(seeds), chance, seeds))
        commit = Commit("0" * 40, raw)
        assert commit.subject in commit.message
        assert commit.author.time >= 0 and commit.committer.time >= 0
        assert all(len(parent) in (40, 64) for parent in commit.parents)
        if keyring.check(commit, SIGNED_AT).state == "good":
            assert commit.signed_parts()[0] == PAYLOAD


def fuzz_signatures(chance, suffix, kind):
    """Mutates a signature's bytes, its armour, or the key's file."""
    keys, signatures = zip(*signed_samples(suffix), strict=True)
    keyring, bare = keyring_of(suffix, keys), [unarmoured(text) for text in signatures]
    assert {keyring.check(signed_commit(text), SIGNED_AT).state for text in signatures} == {"good"}
    while True:
        number, where = chance.randrange(len(keys)), chance.randrange(10)
        signature, ring = signatures[number], keyring
        if where < 6:
            yield (signature := armoured(mutate(bare[number], chance, bare), kind))
        elif where < 8:
            yield (signature := mutate(signature, chance, signatures))
        else:
            yield (key := mutate(keys[number], chance, keys))
            ring = keyring_of(suffix, [key])
            assert ring.keys or ring.problems
        ring.check(signed_commit(signature), SIGNED_AT)
        forged = signed_commit(signature, payload=PAYLOAD + b"more\n")
        assert ring.check(forged, SIGNED_AT).state != "good"


def fuzz_records(chance):
    least = Record("20260314-021500-7f3a", 7, "US-04", "done", "claude", SIGNED_AT, 312.4)
    most = least._replace(
        model="a-model",
        turns=9,
        tokens=Tokens(1, 2, 3, 4),
        cost=Cost(1.5, estimated=True),
        steps={"reading code": 2.0, "testing": 30.5},
        checks=Checks(1, 2),
        kept="a" * 40,
        transcript="sha256:" + "b" * 64,
        stop=Stop("complete", 0),
    )
    seeds = [format_message(record, "A title").encode() for record in (least, most)]
    seeds.append(b"".join(seeds))
    while True:
        yield (raw := mutate(chance.choice(seeds), chance, seeds))
        for record in parse_records(raw.decode(errors="replace")).records[:3]:
            assert len(parse_records(format_message(record, "A title")).records) <= 1


def fuzz_log(chance):
    entries = [
        format_entry(
            SIGNED_AT + day * 86400, "claude", "a-model", {"Task": f"T-{day}", "Actions": "a\nb"}
        )
        for day in range(4)
    ]
    log = "\n".join(["# Title\n\nStatus: fine\n\n## Log\n", *entries[:3]]).encode()
    seeds = [log, log.replace(b"\n", b"\r\n"), b"## [2026/03/14 10:00] - US-1\n- done\n---\n"]
    while True:
        grows, header_ends = (
            chance.choice(("end", "top", "anywhere")),
            chance.choice((None, "## Log")),
        )
        config = LogConfig(grows=grows, header_ends=header_ends, rotate_at=200)
        yield (raw := mutate(chance.choice(seeds), chance, seeds))
        before = read_entries({config.path: raw}, config)
        assert all(name in entry.text for entry in before for name in entry.fields)
        growth(log, raw, config)
        assert growth(raw, add_entry(raw, entries[3], config), config) is not None
        if rotated := rotate(raw, config, "2026-03-14", lambda _: None):
            assert set(read_entries(rotated, config)) == set(before)


TARGETS = {
    "commit": fuzz_commit,
    "ssh": lambda chance: fuzz_signatures(chance, ".pub", "SSH"),
    "openpgp": lambda chance: fuzz_signatures(chance, ".asc", "PGP"),
    "records": fuzz_records,
    "log": fuzz_log,
}


def fuzz(target, seed, *, executions=sys.maxsize, seconds=float("inf")):
    """The number of inputs tried, and the first input that raised each kind of error.

    A target yields each input, and parses it when it is resumed.
    """
    chance, findings, done = random.Random(seed), {}, 0
    inputs, deadline = TARGETS[target](chance), time.monotonic() + seconds
    before = signal.signal(signal.SIGPROF, _hang)
    data = next(inputs)
    while done < executions and time.monotonic() < deadline:
        done += 1
        signal.setitimer(signal.ITIMER_PROF, HANG_CPU_SECONDS)
        try:
            data = next(inputs)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in Rust is no Exception
            line = traceback.extract_tb(error.__traceback__)[-1].line
            findings.setdefault(f"{type(error).__name__} at `{line}`", data)
            inputs = TARGETS[target](chance)
            data = next(inputs)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, before)
    return done, findings


def _hang(*_):
    raise TimeoutError(f"one input took over {HANG_CPU_SECONDS} CPU seconds")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    done, findings = fuzz(options.target, options.seed, seconds=options.seconds)
    spent = time.process_time()
    print(f"{options.target}: {done:,} inputs in {spent:.0f} CPU seconds, {len(findings)} findings")
    for number, (error, data) in enumerate(findings.items()):
        file = Path(f"fuzz-{options.target}-{number}.bin")
        file.write_bytes(data)
        print(f"  {file}: {error}")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
