# SPDX-License-Identifier: GPL-2.0-only
"""Two real brokers on the host's loopback, and a guest that can reach only them."""

import contextlib
import itertools
import os
import pathlib
import re
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time

import pika

import relay

TOP = pathlib.Path(__file__).resolve().parents[2]
LOOPBACK = "127.0.0.1"
PATIENCE = int(os.environ.get("WEIR_BRIDGE_PATIENCE", 90))  # seconds; only a failure waits so long
DEFAULT_PORT = 5672
MAX_MESSAGE_SIZE = 9 << 20
PASSWORD = "s3cr:t/" + secrets.token_hex(8)


def eventually(condition, what):
    """For the state of a broker, which has no event to wait for."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)


def route(name, direction, broker, local=None, **keys):
    settings = {direction: local or name, "broker": f"amqp://{broker.user}@127.0.0.1:{broker.port}"}
    if broker.password == PASSWORD:
        settings["password_file"] = "/tmp/password"
    return "".join(f"route.{name}.{key.replace('_', '-')} = {value}\n"
                   for key, value in (settings | keys).items() if value is not None)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        socks = [stack.enter_context(socket.create_server((LOOPBACK, 0)))
                 for _ in range(count)]
        return [sock.getsockname()[1] for sock in socks]


def launch(command, death="KILL", **options):
    """The process does not outlive this one, however this one ends."""
    return subprocess.Popen(["setpriv", "--pdeathsig", death, *map(str, command)],
                            stdin=subprocess.DEVNULL, **options)


def make_certificates(folder):
    def make(name, *options):
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
             "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/CN={name}",
             "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
            cwd=folder, check=True, capture_output=True)

    make("ca")
    make("stranger")
    for name in "localhost", "client":
        make(name, "-CA", "ca.pem", "-CAkey", "ca.key",
             "-addext", "basicConstraints=CA:FALSE",
             "-addext", f"subjectAltName=DNS:{name}")


class Broker:
    def __init__(self, name, folder, epmd_port, ports, user, password):
        self.port, self.tls_port, self.node_port = ports
        self.user, self.password = user, password
        self.usr = folder / "usr"
        self.home = folder / name
        self.cookie = secrets.token_hex(16)
        self.process = None
        self.home.mkdir()
        (self.home / ".erlang.cookie").write_text(self.cookie)
        (self.home / ".erlang.cookie").chmod(0o400)
        (self.home / "rabbitmq.conf").write_text(f"""
            listeners.tcp.1 = {LOOPBACK}:{self.port}
            listeners.ssl.1 = {LOOPBACK}:{self.tls_port}
            ssl_options.cacertfile = {folder}/ca.pem
            ssl_options.certfile = {folder}/localhost.pem
            ssl_options.keyfile = {folder}/localhost.key
            ssl_options.verify = verify_peer
            ssl_options.fail_if_no_peer_cert = true
            default_user = {user}
            default_pass = {password}
            max_message_size = {MAX_MESSAGE_SIZE}
            """.replace("\n            ", "\n"))
        self.env = {
            "PATH": f"{self.usr}/lib/erlang/bin:/usr/bin:/bin",
            "HOME": self.home,
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(epmd_port),
            "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
            "ERL_CRASH_DUMP_SECONDS": "0",
            # The script then becomes the broker, instead of its parent.
            "RUNNING_UNDER_SYSTEMD": "true",
            "RABBITMQ_SCHEDULER_BIND_TYPE": "u",
            "RABBITMQ_NODENAME": f"{name}@localhost",
            "RABBITMQ_DIST_PORT": str(self.node_port),
            "RABBITMQ_CONF_ENV_FILE": self.home / "none",
            "RABBITMQ_CONFIG_FILE": self.home / "rabbitmq.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": self.home / "none.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.home / "plugins",
            "RABBITMQ_MNESIA_BASE": self.home / "data",
            "RABBITMQ_LOG_BASE": self.home / "log",
        }

    def start(self):
        with open(self.home / "output", "a") as output:
            self.process = launch([self.usr / "lib/rabbitmq/bin/rabbitmq-server"],
                                  env=self.env, cwd=self.home, stdout=output, stderr=output)

    def is_up(self):
        assert self.process.poll() is None, (self.home / "output").read_text()
        with socket.socket() as probe:
            return not probe.connect_ex((LOOPBACK, self.port))

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def connect(self):
        return pika.BlockingConnection(pika.ConnectionParameters(
            LOOPBACK, self.port, heartbeat=0,
            credentials=pika.PlainCredentials(self.user, self.password)))

    def evaluate(self, erlang):
        """Far quicker than rabbitmqctl."""
        return subprocess.run(
            [self.usr / "lib/erlang/bin/erl_call", "-address", f"{LOOPBACK}:{self.node_port}",
             "-r", "-c", self.cookie, "-e"], input=erlang + ".\n", env=self.env,
            check=True, capture_output=True, text=True, timeout=PATIENCE).stdout

    def depth(self, name):
        """A queue's messages, as (ready, unacknowledged); () without the queue."""
        answer = self.evaluate(f"""
            case rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"{name}">>)) of
            {{ok, Q}} -> rabbit_amqqueue:info(Q, [messages_ready, messages_unacknowledged]);
            _ -> none end""")
        return tuple(map(int, re.findall(r"\d+", answer)))

    def await_depth(self, name, *depth):
        eventually(lambda: self.depth(name) == depth, f"{name} to have {depth} messages")


class Job:
    """A shell script in the guest. Begin it with exec if it is to be signalled."""

    def __init__(self, wire, stream, script):
        self.wire, self.stream, self.script = wire, stream, script
        self.output = ""
        self.status = None
        self.change = threading.Condition()

    def hear(self, kind, value):
        with self.change:
            if kind == relay.OUTPUT:
                self.output += value.decode(errors="replace")
            else:
                self.status = value
            self.change.notify_all()

    def expect(self, text, times=1):
        def seen():
            return self.output.count(text) >= times

        with self.change:
            self.change.wait_for(lambda: seen() or self.status is not None, PATIENCE)
            assert seen(), f"{text!r} did not come {times} times"

    def wait(self, status=0):
        with self.change:
            self.change.wait_for(lambda: self.status is not None, PATIENCE)
        assert self.status == status, f"the status is {self.status}, not {status}"
        return self.output

    def tell(self, number):
        if self.status is None:
            self.wire.send(relay.SIGNAL, self.stream, number)

    def kill(self, number=signal.SIGKILL):
        self.tell(number)
        return self.wait(-number)


class Guest:
    def __init__(self, folder, ports):
        self.ports = ports
        self.jobs = {}
        self.streams = itertools.count()
        self.ready = threading.Event()
        self.wire = None
        self.listener = socket.create_server(str(folder / "serial"), family=socket.AF_UNIX)
        self.process = launch(
            [TOP / "selftests/vm/run", "--timeout", "3600", "--serial", folder / "serial",
             "/usr/bin/python3", "-IS", relay.__file__, *ports], death="TERM", cwd=TOP)
        relay.background(self.serve)

    def join(self, stream, port):
        try:
            relay.Connection(self.wire, stream, socket.create_connection((LOOPBACK, self.ports[port]))).start()
        except OSError:
            self.wire.send(relay.CLOSE, stream)

    def serve(self):
        self.wire = relay.Wire(self.listener.accept()[0].detach())
        with contextlib.suppress(ConnectionResetError):
            for kind, stream, value in self.wire.frames():
                if kind == relay.READY:
                    self.ready.set()
                elif kind == relay.OPEN:
                    self.join(stream, value)
                elif job := self.jobs.get(stream):
                    job.hear(kind, value)

    def await_boot(self):
        while not self.ready.wait(0.1):
            assert self.process.poll() is None, "the guest did not start"

    def start(self, script):
        job = Job(self.wire, next(self.streams), script)
        self.jobs[job.stream] = job
        self.wire.send(relay.RUN, job.stream, script.encode())
        return job

    def run(self, script, status=0):
        return self.start(script).wait(status)

    def write(self, path, text):
        self.run(f"printf %s {shlex.quote(text)} >{path}.new; mv {path}.new {path}")

    def forget_jobs(self):
        for job in self.jobs.values():
            job.tell(signal.SIGKILL)
        self.jobs = {}

    def shut_down(self):
        """Returns whether the kernel stayed quiet, and the module unloaded."""
        self.wire.send(relay.QUIT)
        return not self.process.wait()


@contextlib.contextmanager
def rig(broker_count):
    """Yields (folder, guest, brokers). The first broker has a password of its own."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    cache = subprocess.run([TOP / "scripts/cache", "rabbitmq"], check=True,
                           stdout=subprocess.PIPE, text=True).stdout.rstrip("\n")
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weir-bridge.")))
        (folder / "usr").symlink_to(os.path.join(cache, "usr"))
        make_certificates(folder)
        epmd_port, *ports = free_ports(1 + 3 * broker_count)
        epmd = launch([folder / "usr/lib/erlang/bin/epmd", "-address", LOOPBACK, "-port", epmd_port])
        stack.callback(epmd.wait)
        stack.callback(epmd.kill)

        logins = ("weir", PASSWORD), ("guest", "guest")
        brokers = [Broker(f"broker{n}", folder, epmd_port, ports[3 * n:3 * n + 3], *logins[n])
                   for n in range(broker_count)]
        for broker in brokers:
            stack.callback(broker.kill)
            broker.start()
        relayed = {port: port for b in brokers for port in (b.port, b.tls_port)}
        # Inside the guest alone, the last broker is also the default one.
        guest = Guest(folder, relayed | {DEFAULT_PORT: brokers[-1].port})
        stack.callback(guest.process.wait)
        stack.callback(guest.process.terminate)

        guest.await_boot()
        guest.write("password", PASSWORD + "\n")
        for broker in brokers:
            eventually(broker.is_up, "a broker to start")
        yield folder, guest, brokers
