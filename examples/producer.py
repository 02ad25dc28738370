#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A Python producer: ctypes on libweir.so, and the standard library.

It sends JSON to a named queue, for `weir recv` to print, and checks what came
out. From the source tree, run it with LD_LIBRARY_PATH=build and build on PATH.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_uint, c_uint64, c_void_p

EVENTS = 1000
WEIR_FOREVER = 2**63 - 1
WEIR_FORCE = 1


class QueueOpts(ctypes.Structure):
    """The start of struct weir_queue_opts: `size` tells the library how much."""

    _fields_ = [
        ("size", c_size_t),
        ("dead_letter", c_void_p),
        ("capacity", c_uint64),
        ("msg_size", c_uint64),
    ]


lib = ctypes.CDLL("libweir.so.0")
lib.weir_last_error.restype = c_char_p


def check(result, _function, _args):
    if result < 0:
        raise OSError(-result, lib.weir_last_error().decode())
    return result


def bind(name, *argtypes, fails=True):
    function = getattr(lib, "weir_" + name)
    function.argtypes = argtypes
    if fails:
        function.errcheck = check
    else:
        function.restype = None
    return function


weir_open = bind("open", c_char_p, POINTER(c_void_p))
weir_close = bind("close", c_void_p, fails=False)
unlink = bind("unlink", c_void_p, c_char_p, c_uint)
queue_create = bind("queue_create", c_void_p, c_char_p, POINTER(QueueOpts), POINTER(c_void_p))
queue_send = bind("queue_send", c_void_p, c_char_p, c_size_t, c_int64)
queue_terminate = bind("queue_terminate", c_void_p)
queue_close = bind("queue_close", c_void_p, fails=False)


def produce(queue, events):
    for event in events:
        message = json.dumps(event).encode()
        # This waits while the queue is full. Other Python threads run meanwhile.
        queue_send(queue, message, len(message), WEIR_FOREVER)
    queue_terminate(queue)


def main():
    name = f"events-{os.getpid()}".encode()
    events = [{"id": n, "square": n * n} for n in range(EVENTS)]
    opts = QueueOpts(size=ctypes.sizeof(QueueOpts), capacity=16, msg_size=256)
    weir, queue = c_void_p(), c_void_p()

    weir_open(None, byref(weir))
    queue_create(weir, name, byref(opts), byref(queue))
    try:
        with tempfile.TemporaryFile() as output:
            consumer = subprocess.Popen(["weir", "recv", name], stdout=output)
            produce(queue, events)
            status = consumer.wait()
            output.seek(0)
            received = [json.loads(line) for line in output]
    finally:
        # A named queue outlives its users.
        unlink(weir, name, WEIR_FORCE)
        queue_close(queue)
        weir_close(weir)

    if status or received != events:
        sys.exit("the consumer did not get what was sent")
    print(f"{len(received)} events arrived in order")


if __name__ == "__main__":
    main()
