"""Usage: patterns.py NAME NUMBER... runs one pattern of I/O in the current folder."""
import fcntl
import os
import sys
import time

RANK = int(os.environ.get("RANK", 0))
MIB = 1 << 20


def create(name, flags=0):
    return os.open(name, os.O_WRONLY | os.O_CREAT | flags, 0o644)


def read(count, size, stride, first=0):
    fd = os.open("data", os.O_RDONLY)
    for i in range(count):
        os.pread(fd, size, first + i * stride)


def scatter(count, size):
    import random

    fd = os.open("data", os.O_RDONLY)
    for i in random.Random(1).sample(range(count), count):
        os.pread(fd, size, i * size)


def interleave(count, size, sequences):
    fd = os.open("data", os.O_RDONLY)
    each = count // sequences
    for i in range(count):
        os.pread(fd, size, (i % sequences * each + i // sequences) * size)


def reread(passes):
    for _ in range(passes):
        read(8, MIB, MIB)


def write(count, size, sync_every=0, flags=0):
    fd = create("out", flags)
    for i in range(1, count + 1):
        os.write(fd, bytes(size))
        if sync_every and i % sync_every == 0:
            os.fsync(fd)


def stat(count):
    for _ in range(count):
        os.stat("data")


def probe(count):
    for i in range(count):
        os.path.exists(f"missing/{i}.cfg")


def imports(folders, modules):
    for i in range(folders):
        os.makedirs(f"path/{i}")
        sys.path.append(os.path.abspath(f"path/{i}"))
    for i in range(modules):
        try:
            __import__(f"optional{i}")
        except ImportError:
            pass


def files(count, size):
    os.mkdir("set")
    for i in range(count):
        fd = create(f"set/{i}.dat")
        os.write(fd, bytes(size))
        os.close(fd)


def reopen(opens, size):
    for _ in range(opens):
        fd = create("out", os.O_APPEND)
        os.write(fd, bytes(size))
        os.close(fd)


def share(*mebibytes):
    fd = create(f"out.{RANK}")
    for _ in range(mebibytes[RANK]):
        os.write(fd, bytes(MIB))


def shared(stride, flags=0):
    os.pwrite(create("out", flags), bytes(MIB), RANK * stride)


def lock(ranks, held_ms):
    """Rank 0 holds a lock until the last rank has waited that long for it."""
    share(*[1] * ranks)
    fd = create("lock")
    if RANK == 0:
        fcntl.flock(fd, fcntl.LOCK_EX)
        create("held")
        while held_ms and not is_awaited(fd):
            time.sleep(0.05)
        time.sleep(held_ms / 1000)
        fcntl.flock(fd, fcntl.LOCK_UN)
        create("released")
    elif RANK == ranks - 1:
        while not os.path.exists("held" if held_ms else "released"):
            time.sleep(0.2)
        fcntl.flock(fd, fcntl.LOCK_EX)


def contend(held_ms):
    """Holds a lock until a child has waited that long for it."""
    fd = create("lock")
    fcntl.flock(fd, fcntl.LOCK_EX)
    if os.fork() == 0:
        fcntl.flock(create("lock"), fcntl.LOCK_EX)
        return
    while not is_awaited(fd):
        time.sleep(0.05)
    time.sleep(held_ms / 1000)
    fcntl.flock(fd, fcntl.LOCK_UN)
    os.wait()


def make(name, size):
    os.makedirs(os.path.dirname(name), exist_ok=True)
    with open(name, "wb") as file:
        file.truncate(size)


def samples(count, size):
    for i in range(count):
        make(f"set/class{i % 10}/{i}.jpg", size)


def chunks(side):
    make("array/zarr.json", 500)
    for i in range(side * side):
        make(f"array/c/{i // side}/{i % side}", 2048)


def modules(count):
    os.mkdir("modules")
    for i in range(count):
        with open(f"modules/m{i}.py", "w") as file:
            file.write("pass\n")


def train(modules, epochs):
    """Imports many modules, and then reads the samples in shuffled order, as a data loader does."""
    import glob
    import random

    sys.dont_write_bytecode = True
    imports(8, 0)
    sys.path.append(os.path.abspath("modules"))
    for i in range(modules):
        __import__(f"m{i}")
    names = glob.glob("set/*/*.jpg")
    for _ in range(epochs):
        random.shuffle(names)
        for name in names:
            with open(name, "rb") as file:
                file.read()


def is_awaited(fd):
    inode = f":{os.fstat(fd).st_ino} "
    with open("/proc/locks") as locks:
        return any("->" in line and inode in line for line in locks)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
