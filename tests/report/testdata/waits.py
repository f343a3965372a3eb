"""Usage: waits.py SECONDS

Seven threads each wait that long for the other end of a pipe or socket, in different calls.
"""

import os
import socket
import sys
import threading
import time


def data_file(name):
    fd = os.open(name, os.O_RDWR | os.O_CREAT)
    os.pwrite(fd, bytes(100), 0)
    return fd


def fill(fd):
    os.set_blocking(fd, False)
    try:
        while True:
            os.write(fd, bytes(4096))
    except BlockingIOError:
        os.set_blocking(fd, True)


def empty(pair):
    """Returns the end to read, and what ends the wait."""
    return pair[0], lambda: os.write(pair[1], bytes(100))


def full(pair):
    """Returns the end to write, and what ends the wait."""
    fill(pair[1])
    return pair[1], lambda: os.read(pair[0], 1 << 24)


def sockets():
    return [end.detach() for end in socket.socketpair()]


os.mkfifo("fifo")
target, source, sent = os.open("spliced-to", os.O_WRONLY | os.O_CREAT), data_file("spliced-from"), data_file("sent")
waits = [
    (lambda fd: os.read(fd, 100), *empty(os.pipe())),
    (lambda fd: os.readv(fd, [bytearray(100)]), *empty(sockets())),
    (lambda fd: os.write(fd, bytes(100)), *full(os.pipe())),
    (lambda fd: os.splice(fd, target, 100), *empty(os.pipe())),
    (lambda fd: os.splice(source, fd, 100), *full(os.pipe())),
    (lambda fd: os.sendfile(fd, sent, 0, 100), *full(sockets())),
    (lambda name: os.open(name, os.O_RDONLY), "fifo", lambda: os.open("fifo", os.O_WRONLY)),
]
threads = [threading.Thread(target=call, args=(end,)) for call, end, _ in waits]
for thread in threads:
    thread.start()
time.sleep(float(sys.argv[1]))
for _, _, release in waits:
    release()
for thread in threads:
    thread.join()
