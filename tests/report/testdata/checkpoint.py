"""Usage: checkpoint.py RANKS PAUSE_MS cached|direct|unsynced

Each rank writes 32 MiB to a file of its own, and they time that from the first open to the last close, as IOR does.
"""

import json
import mmap
import os
import sys
import time
from multiprocessing import get_context

PIECES = 32
ranks, pause, mode = int(sys.argv[1]), int(sys.argv[2]) / 1000, sys.argv[3]
context = get_context("fork")
barrier = context.Barrier(ranks)


def write(rank):
    piece = mmap.mmap(-1, 1 << 20)  # aligned, for O_DIRECT
    barrier.wait()
    start = time.monotonic_ns()
    fd = os.open(f"out.{rank}", os.O_WRONLY | os.O_CREAT | (os.O_DIRECT if mode == "direct" else 0))
    for _ in range(PIECES):
        os.write(fd, piece)
        time.sleep(pause)
    if mode != "unsynced":
        os.fsync(fd)
    os.close(fd)
    return start, time.monotonic_ns()


with context.Pool(ranks) as pool:
    starts, ends = zip(*pool.map(write, range(ranks), chunksize=1))
print(json.dumps({"span": max(ends) - min(starts), "paused": int(PIECES * pause * 1e9)}))
