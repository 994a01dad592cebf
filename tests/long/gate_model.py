"""Compares the gate with its model on many histories: `python -m tests.long.gate_model [COUNT]`."""

import shutil
import sys

from benchmarks.harness import scratch_home
from tests.support.random_histories import check_histories
from tests.support.repos import Clone

BATCH = 200


def main(count=10_000):
    refused = 0
    with scratch_home() as home:
        for start in range(0, count, BATCH):
            host = Clone.init(home / "host.git", "--bare")
            refused += check_histories(host, range(start, min(start + BATCH, count)))
            shutil.rmtree(host.path)
    print(f"{count:,} histories agree with the model: {refused:,} refused, the rest accepted")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
