# SPDX-License-Identifier: GPL-2.0-only
"""Joins a guest that has no network card to the host, over one serial port.

The guest runs this file with some port numbers. It listens on each, on its own
loopback, and the host joins every connection to a broker's port on its own.
The guest also runs the host's commands. Each connection has a window of its
own, so one that is not read holds up its writer, and no other.
"""

import glob
import itertools
import os
import queue
import socket
import struct
import sys
import threading

HEADER = struct.Struct("!BIi")  # kind, stream, and a length or a value
DATA, RUN, OUTPUT, OPEN, CREDIT, CLOSE, SIGNAL, EXIT, READY, QUIT = range(10)
WITH_BYTES = (DATA, RUN, OUTPUT)
CHUNK = 65536
WINDOW = 4 * CHUNK


def background(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


class Connection:
    def __init__(self, wire, stream, sock):
        self.wire, self.stream, self.sock = wire, stream, sock
        self.inbox = queue.SimpleQueue()
        self.credit = WINDOW
        self.closed = False
        self.change = threading.Condition()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wire.connections[stream] = self

    def start(self):
        background(self.read)
        background(self.write)

    def allow(self, credit, closed=False):
        with self.change:
            self.credit += credit
            self.closed |= closed
            self.change.notify()

    def read(self):
        try:
            while data := self.sock.recv(CHUNK):
                with self.change:
                    self.change.wait_for(lambda: self.credit > 0 or self.closed)
                    self.credit -= len(data)
                self.wire.send(DATA, self.stream, data)
        except OSError:
            pass
        self.wire.send(CLOSE, self.stream)

    def write(self):
        owed = 0
        try:
            while data := self.inbox.get():
                self.sock.sendall(data)
                owed += len(data)
                if owed >= CHUNK:
                    self.wire.send(CREDIT, self.stream, owed)
                    owed = 0
            self.sock.shutdown(socket.SHUT_RDWR)
        except OSError:
            self.wire.send(CLOSE, self.stream)


class Wire:
    """Either end of the serial port."""

    def __init__(self, fd):
        self.fd = fd
        self.lock = threading.Lock()
        self.connections = {}

    def send(self, kind, stream=0, value=0):
        if kind in WITH_BYTES:
            frame = HEADER.pack(kind, stream, len(value)) + value
        else:
            frame = HEADER.pack(kind, stream, value)
        with self.lock:
            try:
                while frame:
                    frame = frame[os.write(self.fd, frame):]
            except BrokenPipeError:
                pass  # frames() tells of the end

    def frames(self):
        """Serves the connections, and yields every other frame."""
        reader = open(self.fd, "rb", 2 * CHUNK, closefd=False)
        while len(header := reader.read(HEADER.size)) == HEADER.size:
            kind, stream, value = HEADER.unpack(header)
            if kind in WITH_BYTES:
                value = reader.read(value)
            if kind not in (DATA, CREDIT, CLOSE):
                yield kind, stream, value
            elif not (connection := self.connections.get(stream)):
                continue
            elif kind == DATA:
                connection.inbox.put(value)
            elif kind == CREDIT:
                connection.allow(value)
            else:
                del self.connections[stream]
                connection.inbox.put(b"")
                connection.allow(0, closed=True)


def accept_all(wire, listener, streams):
    while True:
        connection = Connection(wire, next(streams), listener.accept()[0])
        wire.send(OPEN, connection.stream, listener.getsockname()[1])
        connection.start()


def follow(wire, stream, pid, output):
    while data := os.read(output, CHUNK):
        wire.send(OUTPUT, stream, data)
    os.close(output)
    wire.send(EXIT, stream, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def spawn(wire, stream, script):
    output, sink = os.pipe()
    pid = os.posix_spawn(
        "/bin/sh", ["sh", "-ec", script], os.environ, setsigdef=range(1, 32),
        file_actions=[(os.POSIX_SPAWN_DUP2, sink, fd) for fd in (1, 2)])
    os.close(sink)
    background(follow, wire, stream, pid, output)
    return pid


def serve_guest(ports):
    wire = Wire(os.open(glob.glob("/dev/vport*p1")[0], os.O_RDWR))
    streams = itertools.count()
    pids = {}
    os.chdir("/tmp")
    for port in ports:
        listener = socket.create_server(("127.0.0.1", port))
        background(accept_all, wire, listener, streams)
    wire.send(READY)
    for kind, stream, value in wire.frames():
        if kind == RUN:
            pids[stream] = spawn(wire, stream, value)
        elif kind == SIGNAL:
            try:
                os.kill(pids[stream], value)
            except ProcessLookupError:
                pass
        elif kind == QUIT:
            break
    os._exit(0)


if __name__ == "__main__":
    serve_guest([int(port) for port in sys.argv[1:]])
