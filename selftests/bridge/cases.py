# SPDX-License-Identifier: GPL-2.0-only
"""The tests of weir bridge. They run on the host, and print KTAP.

The name spaces "left" and "right" stand for two machines, and pika is the
independent client. WEIR_BRIDGE_MESSAGES sets the length of the long streams.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
import traceback

import pika

from rig import MAX_MESSAGE_SIZE, PASSWORD, TOP, eventually, rig, route

MESSAGES = int(os.environ.get("WEIR_BRIDGE_MESSAGES", 20000))
CONSUMER = TOP / "build/bridge/consumer"
LEFT, RIGHT = (f"export WEIR_DEVICE=/dev/weir-{side}; " for side in ("left", "right"))
CASES = []


def case(function):
    CASES.append(function)
    return function


def bridge(routes, side="", options="", file="routes"):
    guest.write(file, routes)
    return guest.start(f"{side}exec weir bridge {options} {file}")


def stat(name, *fields, side=""):
    found = json.loads(guest.run(f"{side}weir stat --json {name}"))
    return tuple(found[field] for field in fields)


def await_stat(name, side="", **wanted):
    eventually(lambda: stat(name, *wanted, side=side) == tuple(wanted.values()),
               f"{name} to have {wanted}")


def publish(broker, name, bodies, **properties):
    with broker.connect() as connection:
        channel = connection.channel()
        channel.queue_declare(name, durable=True)
        channel.confirm_delivery()
        for body in bodies:
            channel.basic_publish("", name, body, pika.BasicProperties(**properties))


def publish_end(broker, name, sender):
    publish(broker, name, [""], type="weir.end", message_id=sender)


def fetch(broker, name, count):
    """Takes that many messages, as (properties, body)."""
    eventually(lambda: broker.depth(name) >= (count,), f"{count} messages in {name}")
    with broker.connect() as connection:
        channel = connection.channel()
        return [channel.basic_get(name, auto_ack=True)[1:] for _ in range(count)]


def bodies(messages):
    return [body.decode() for _, body in messages]


def numbers(first, last):
    return [str(number) for number in range(first, last + 1)]


@case
def bad_files_are_refused_and_show_no_password():
    good = "route.r.out = q\n"
    files = [
        ("", "there is no route"),
        ("route.r.queue = q\n", "either this key or 'in'"),
        (good + "route.r.brokr = x\n", "bad:2: route.r.brokr: unknown key; did you mean 'route.r.broker'?"),
        (good + "route.r.broker = amqp://me:hunter2@localhost\n", "may not hold a password"),
        (good + "route.r.broker = amqp://me:hunter2/@#@localhost\n", "may not hold a password"),
        (good + "route.r.broker = amqp://me:hunter2\n", "expected amqp://"),
        (good + "route.r.password = hunter2\n", "use password-file"),
        (good + "route.r.broker = amqp://me@localhost\n", "needs a password-file"),
        (good + "route.r.ca-file = ca.pem\n", "amqps://"),
        (good + "route.r.window = 0\n", "route.r.window"),
        (good + "route.r.heartbeat = 1500ms\n", "whole seconds"),
        (good + "route.r.senders = 2\n", "a route that comes in"),
    ]
    for text, reason in files:
        (folder / "bad").write_text(text)
        check = subprocess.run([TOP / "build/weir", "bridge", "--check", "bad"], cwd=folder,
                               capture_output=True, text=True)
        assert check.returncode == 1 and reason in check.stderr, check
        assert "hunter2" not in check.stdout + check.stderr


@case
def pika_reads_what_weir_wrote():
    guest.run(r"""weir create queue wrote --priorities 3
        printf 'low\n\n' | weir send wrote
        printf 'a\0\377\n' | weir send wrote --raw --priority 2
        weir terminate wrote""")
    routes = "\ufeff" + route("wrote", "out", a).replace("\n", "\u00a0 \r\n")
    bridge(routes, options="--until-end").wait()
    messages = fetch(a, "wrote", 4)
    assert [(body, p.priority, p.type) for p, body in messages] == [
        (b"a\0\xff\n", 2, None), (b"low", None, None), (b"", None, None), (b"", None, "weir.end")]
    assert {p.delivery_mode for p, _ in messages} == {2}
    assert len({p.message_id for p, _ in messages}) == 4
    assert stat("wrote", "acked", "queued") == (3, 0)


@case
def one_line_makes_a_route_and_it_waits_for_its_queue():
    job = bridge("route.plain.out = plain\n")
    job.expect("route plain: ")
    guest.run("weir create queue plain; weir send plain first")
    assert bodies(fetch(b, "plain", 1)) == ["first"]
    guest.run("pkill -KILL -nf '^weir bridge'; weir send plain second")
    job.expect("its process ended (Killed); starting another")
    job.expect("sending plain to localhost:5672", 2)
    await_stat("plain", acked=2)
    assert "second" in bodies(fetch(b, "plain", b.depth("plain")[0]))


@case
def weir_reads_what_pika_wrote():
    publish(a, "read", ["low", ""])
    publish(a, "read", ["high"], priority=200, message_id="an id")
    publish_end(a, "read", "pika")
    guest.run("weir create queue read --priorities 2")
    job = bridge(route("read", "in", a, show_id="true"), options="--until-end")
    await_stat("read", queued=3)
    assert guest.run("weir recv read") == "an_id high\n low\n \n"
    job.wait()
    assert a.depth("read") == (0, 0)


@case
def the_broker_hears_only_of_what_was_acknowledged():
    publish(a, "acks", numbers(1, 30))
    guest.run("weir create queue acks --max-deliveries 1")
    job = bridge(route("acks", "in", a, window=10, heartbeat="1h"))
    await_stat("acks", queued=10)
    assert a.depth("acks") == (20, 10)
    holder = guest.start(f"exec {CONSUMER} acks 30 2 7")
    holder.expect("holding")
    a.await_depth("acks", 0, 2)
    holder.kill()
    await_stat("acks", set_aside=2)
    publish(a, "acks", ["31"])
    job.expect("has set a message aside")
    assert guest.run("weir recv -n1 acks") == "31\n"
    a.await_depth("acks", 0, 2)
    # The machine is lost.
    job.kill()
    guest.run("weir rm --force acks")
    assert bodies(fetch(a, "acks", 2)) == ["2", "7"]


@case
def an_idle_route_sleeps_and_a_broken_link_makes_no_copies():
    for number in numbers(1, 5):
        publish(a, "idle", [number], message_id=number)
    guest.run("weir create queue idle")
    job = bridge(route("idle", "in", a, heartbeat="1h"))
    await_stat("idle", queued=5)
    a.evaluate('rabbit_networking:close_all_connections("a test")')
    job.expect("hung up: CONNECTION_FORCED - a test")
    job.expect("receiving idle", 2)
    a.await_depth("idle", 0, 5)
    wakes = "grep ^voluntary /proc/$(pgrep -nf '^weir bridge')/status"
    eventually(lambda: len(set(guest.run(f"{wakes}; sleep 1; {wakes}").splitlines())) == 1,
               "a second without a wake-up")
    assert guest.run("weir recv -n5 idle").split() == numbers(1, 5)
    a.await_depth("idle", 0, 0)
    assert stat("idle", "sent") == (5,)


@case
def a_blocked_broker_and_deaths_cost_no_delivery_and_change_no_id():
    guest.run("""weir create queue blocked --max-deliveries 1 --lease 50ms
        weir create queue big --capacity 2 --msg-size 8MiB
        seq 20 | weir send blocked
        head -c 8000000 /dev/zero | weir send --raw big""")
    b.evaluate("vm_memory_monitor:set_vm_memory_high_watermark(0)")
    try:
        eventually(lambda: "memory" in b.evaluate("rabbit_alarm:get_alarms()"), "the alarm")
        for _ in range(2):
            job = bridge(route("blocked", "out", b))
            job.expect("has blocked publishing (low on memory)")
            job.kill()
            await_stat("blocked", queued=20, set_aside=0, acked=0)
        # This one fills the socket in mid-message.
        job = bridge(route("blocked", "out", b) + route("big", "out", b))
        job.expect("has blocked publishing", 2)
    finally:
        b.evaluate("vm_memory_monitor:set_vm_memory_high_watermark(0.4)")
    job.expect("takes messages again", 2)
    await_stat("blocked", acked=20)
    assert fetch(b, "big", 1)[0][1] == bytes(8000000)
    messages = fetch(b, "blocked", b.depth("blocked")[0])
    assert list(dict.fromkeys(bodies(messages))) == numbers(1, 20)
    assert len({(p.message_id, body) for p, body in messages}) == 20
    assert len({p.message_id for p, _ in messages}) == 20


@case
def an_unroutable_message_waits_and_keeps_its_id():
    guest.run("weir create queue lost --max-deliveries 1; seq 3 | weir send lost")
    with a.connect() as connection:
        channel = connection.channel()
        channel.queue_declare("found")
        channel.queue_declare("full", arguments={"x-max-length": 0, "x-overflow": "reject-publish"})
        routes = route("lost", "out", a, exchange="amq.direct", routing_key="key")
        job = bridge(routes)
        job.expect("has no queue for exchange 'amq.direct' and routing key 'key' (NO_ROUTE)")
        assert stat("lost", "acked", "set_aside") == (0, 0)
        job.kill()
        # One queue takes each message and the other refuses it, so it comes again.
        for name in "found", "full":
            channel.queue_bind(name, "amq.direct", "key")
        job = bridge(routes)
        job.expect("refuses messages")
        job.kill()
        channel.queue_delete("full")
    bridge(routes)
    await_stat("lost", acked=3)
    messages = fetch(a, "found", a.depth("found")[0])
    assert len(messages) >= 6 and set(bodies(messages)) == set(numbers(1, 3))
    assert len({(p.message_id, body) for p, body in messages}) == 3


@case
def oversize_messages_are_kept_and_hold_up_no_others():
    guest.run(f"""weir create queue huge --capacity 2 --msg-size 10MiB --max-deliveries 1
        weir create queue tiny --msg-size 8
        head -c {MAX_MESSAGE_SIZE + 1} /dev/zero | weir send --raw huge
        weir send huge small""")
    publish(a, "tiny", ["123456789", "12345678"])
    job = bridge(route("huge", "out", a) + route("tiny", "in", a))
    job.expect(f"{MAX_MESSAGE_SIZE + 1} bytes is over the broker's limit of {MAX_MESSAGE_SIZE}")
    job.expect("9 bytes is over tiny's limit of 8")
    assert bodies(fetch(a, "huge", 1)) == ["small"]
    await_stat("huge", set_aside=1, acked=1)
    assert guest.run("weir recv -n1 tiny") == "12345678\n"
    a.await_depth("tiny", 0, 1)
    job.kill(signal.SIGTERM)
    assert bodies(fetch(a, "tiny", 1)) == ["123456789"]


@case
def a_refused_login_loses_nothing():
    guest.run("weir create queue login; weir send login kept; echo hunter2 >wrong")
    job = bridge(route("login", "out", a, password_file="/tmp/wrong"))
    job.expect("cannot log in as weir at 127.0.0.1")
    job.expect("ACCESS_REFUSED")
    assert stat("login", "queued") == (1,)
    guest.write("wrong", f"\ufeff{PASSWORD}\r\n")
    assert bodies(fetch(a, "login", 1)) == ["kept"]
    assert "hunter2" not in job.kill(signal.SIGTERM)
    bridge(route("login", "out", a, password_file=None, password_env="SECRET"),
           side=f"export SECRET={PASSWORD}; ").expect("sending login")


@case
def a_user_with_rights_to_one_queue_alone_can_send():
    a.evaluate("""
        ok = rabbit_auth_backend_internal:add_user(<<"narrow">>, <<"narrow">>, <<"test">>),
        ok = rabbit_auth_backend_internal:set_permissions(<<"narrow">>, <<"/">>,
            <<"^narrow$">>, <<"^(narrow|amq.default)$">>, <<"^narrow$">>, <<"test">>)""")
    guest.run("weir create queue narrow; weir send narrow allowed; echo narrow >narrow")
    bridge(route("narrow", "out", a, password_file="/tmp/narrow") +
           f"route.narrow.broker = amqp://narrow@127.0.0.1:{a.port}\n")
    assert bodies(fetch(a, "narrow", 1)) == ["allowed"]


@case
def tls_checks_the_certificate_and_the_host_name():
    for name in "ca.pem", "stranger.pem", "client.pem", "client.key":
        guest.write(name, (folder / name).read_text())
    guest.run("weir create queue up; weir create queue down; seq 1000 | weir send up")

    def secure(name, direction, local, host="localhost", ca="ca.pem"):
        return route(name, direction, a, local, queue="tls", ca_file=ca,
                     cert_file="client.pem", key_file="client.key") + \
            f"route.{name}.broker = amqps://weir@{host}:{a.tls_port}\n"

    job = bridge(secure("name", "out", "up", host="127.0.0.1") +
                 secure("signer", "out", "up", ca="stranger.pem"))
    job.expect(f"route name: cannot connect to 127.0.0.1:{a.tls_port}: its certificate is for another host")
    job.expect(f"route signer: cannot connect to localhost:{a.tls_port}: its certificate has expired, or no")
    assert a.depth("tls") == ()
    guest.write("routes", secure("up", "out", "up") + secure("down", "in", "down"))
    assert guest.run("weir recv -n1000 down").split() == numbers(1, 1000)


@case
def a_slow_consumer_holds_up_the_far_sender():
    guest.run(f"{LEFT}weir create queue slow --capacity 16; {RIGHT}weir create queue slow --capacity 4 --overflow discard")
    out = bridge(route("slow", "out", a, window=8, backlog=20), LEFT, file="left")
    bridge(route("slow", "in", a, window=8, backlog=20), RIGHT, file="right").expect("receiving")
    sender = guest.start(f"{LEFT}seq 200 | weir send slow; weir terminate slow")
    out.expect("refuses messages")
    a.await_depth("slow", 20, 8)
    await_stat("slow", LEFT, sent=16 + 20 + 8, waiting_senders=1)
    assert sorted(guest.run(f"{RIGHT}weir recv slow").split(), key=int) == numbers(1, 200)
    sender.wait()


@case
def pooled_buffers_go_out_and_share_a_full_queue_with_a_local_sender():
    guest.run("""weir create pool buffers; weir create queue pooled --pool buffers
        weir create queue crowded --capacity 2""")
    bridge(route("pooled", "out", a) + route("crowded", "in", a, queue="pooled", window=8))
    senders = [guest.start("seq 1 200 | weir send pooled"),
               guest.start("seq 201 400 | weir send crowded")]
    await_stat("crowded", queued=2, waiting_senders=2)
    assert sorted(guest.run("weir recv -n400 crowded").split(), key=int) == numbers(1, 400)
    for sender in senders:
        sender.wait()
    a.await_depth("pooled", 0, 0)


@case
def topics_cross():
    guest.run(f"""{LEFT}weir create topic news
        {RIGHT}weir create topic news; weir create queue one --topic news; weir create queue two --topic news""")
    bridge(route("news", "out", a), LEFT, file="left").expect("sending bridge.news")
    job = bridge(route("news", "in", a), RIGHT, file="right")
    job.expect("news is a topic")
    guest.write("right", route("news", "in", a, early_ack="true"))
    guest.run(f"{LEFT}seq 50 | weir publish news; weir terminate news")
    assert guest.run(f"{RIGHT}weir recv one; weir recv two").split() == 2 * numbers(1, 50)


@case
def the_end_waits_for_every_sender():
    guest.run("weir create queue ends")
    routes = route("ends", "in", a, senders=2)
    publish_end(a, "ends", "first")
    publish_end(a, "ends", "first")
    for body in "before", "after a restart":
        job = bridge(routes)
        publish(a, "ends", [body])
        assert guest.run("weir recv -n1 ends") == body + "\n"
        a.await_depth("ends", 0, 1)
        job.kill()
    job = bridge(routes)
    publish_end(a, "ends", "second")
    assert guest.run("weir recv ends") == ""
    # A late repeat must not end the next stream.
    publish_end(a, "ends", "second")
    a.await_depth("ends", 0, 0)
    guest.run("weir rm ends; weir create queue ends")
    publish(a, "ends", ["anew"])
    assert guest.run("weir recv -n1 ends") == "anew\n"


@case
def the_end_reaches_every_receiver():
    routes = route("shared", "in", a, senders=2, shared="true", window=4)
    jobs, receivers = [], []
    for side, file in (LEFT, "left"), (RIGHT, "right"):
        guest.run(f"{side}weir create queue shared")
        jobs.append(bridge(routes, side, "--until-end", file))
        receivers.append(guest.start(f"{side}weir recv shared"))
        jobs[-1].expect("receiving")
    with a.connect() as connection:
        channel = connection.channel()
        for number in numbers(1, 100):
            channel.basic_publish("", "shared", number)
        for sender in "first", "second":
            channel.basic_publish("", "shared", "", pika.BasicProperties(type="weir.end", message_id=sender))
    shares = [receiver.wait().split() for receiver in receivers]
    assert all(shares) and sorted(sum(shares, []), key=int) == numbers(1, 100)
    for job in jobs:
        job.wait()


@case
def heartbeats_find_a_silent_broker_and_other_routes_go_on():
    guest.run("weir create queue silent; weir create queue lively")
    routes = route("silent", "out", b, heartbeat="2s") + route("lively", "out", a, heartbeat="2s")
    job = bridge(routes)
    job.expect("sending", 2)
    b.process.send_signal(signal.SIGSTOP)
    try:
        guest.run("weir send silent late")
        job.expect("its heartbeats have stopped")
        guest.write("routes", routes + "route.lively.window = none\n")
        job.expect("the routes stay as they were")
        guest.run("weir send lively prompt")
        assert bodies(fetch(a, "lively", 1)) == ["prompt"]
    finally:
        b.process.send_signal(signal.SIGCONT)
    assert bodies(fetch(b, "silent", 1)) == ["late"]
    assert job.output.count("route lively:") == 1


class Stream:
    """Numbered messages from left to right. It tops them up, so each blow lands in mid-stream."""

    def __init__(self, name, stages):
        self.name, self.stages, self.stage = name, stages, 0
        self.step = MESSAGES // stages
        guest.run(f"""{LEFT}weir create queue {name} --max-deliveries 1 --msg-size 64 --capacity {MESSAGES}
            {RIGHT}weir create queue {name}""")
        self.outputs = []
        self.receive()

    def receive(self):
        self.consumer = guest.start(f"{RIGHT}exec weir recv {self.name}")

    def advance(self):
        """Sends another part, and returns once some of it has come."""
        first = self.stage * self.step + 1
        self.stage += 1
        last = MESSAGES if self.stage == self.stages else self.stage * self.step
        guest.start(f"{LEFT}seq {first} {last} | weir send {self.name}; echo").expect("\n")
        self.consumer.expect(f" {first + self.step // 10}\n")

    def kill_consumer(self):
        self.outputs.append(self.consumer.kill().rpartition("\n")[0])
        self.receive()

    def check(self):
        guest.run(f"{LEFT}weir terminate {self.name}")
        lines = "\n".join(self.outputs + [self.consumer.wait()]).splitlines()
        pairs = {tuple(line.split()) for line in lines}
        missing = set(numbers(1, MESSAGES)) - {body for _, body in pairs}
        assert not missing, f"{len(missing)} are missing, from {min(missing, key=int)}"
        assert len(pairs) == len({message_id for message_id, _ in pairs}) == MESSAGES
        print(f"# {len(lines) - MESSAGES} repeats")


@case
def every_message_arrives_whoever_is_killed():
    stream = Stream("kills", 5)
    starts = [lambda: bridge(route("kills", "out", b), LEFT, file="left"),
              lambda: bridge(route("kills", "in", b, show_id="true"), RIGHT, file="right")]
    jobs = [start() for start in starts]
    for job, start in zip(jobs, starts):
        stream.advance()
        job.kill()
        start()
    stream.advance()
    stream.kill_consumer()
    stream.advance()
    b.kill()
    b.start()
    stream.advance()
    stream.check()


@case
def every_message_arrives_across_a_switch_of_brokers():
    def sides(broker):
        return {"left": route("switch", "out", broker),
                "right": route("switch", "in", broker, show_id="true", drain="1h")}

    stream = Stream("switch", 3)
    out = bridge(sides(a)["left"], LEFT, "--until-end", "left")
    back = bridge(sides(a)["right"], RIGHT, "--until-end", "right")
    stream.advance()
    # So that the old broker has messages that only draining can bring.
    stream.consumer.tell(signal.SIGSTOP)
    guest.run(f"{LEFT}seq {stream.step + 1} {2 * stream.step} | weir send switch")
    stream.stage += 1
    eventually(lambda: a.depth("switch")[0] > stream.step // 10, "a backlog")
    for file, routes in sides(b).items():
        guest.write(file, routes)
    back.expect(f"from 127.0.0.1:{b.port}")
    stream.consumer.tell(signal.SIGCONT)
    stream.advance()
    stream.check()
    assert f"to 127.0.0.1:{b.port}" in out.wait()
    assert "done with the old broker" in back.wait()
    assert a.depth("switch") == b.depth("switch") == (0, 0)


@case
def the_guest_ends_cleanly():
    guest.run("""while pkill -KILL -x weir; do sleep 0.1; done
        for side in left right; do weir namespace rm --force $side; done""")
    assert guest.shut_down()


def passes(function):
    began = time.monotonic()
    try:
        function()
        assert not any(PASSWORD in job.output for job in guest.jobs.values()), "a password was shown"
        return True
    except Exception:
        report = traceback.format_exc()
        for job in list(guest.jobs.values())[:40]:
            if "weir stat" not in job.script and (job.output or job.status):
                report += f"$ {job.script[:200]}\n{job.output[-1500:]}\n"
        print(re.sub("(?m)^", "# ", report.rstrip()))
        return False
    finally:
        guest.forget_jobs()
        print(f"# {time.monotonic() - began:.1f} s")


def main(words):
    global folder, guest, a, b

    chosen = [c for c in CASES[:-1] if not words or any(word in c.__name__ for word in words)]
    if not chosen:
        sys.exit(f"no case matches {' '.join(words)}")
    chosen.append(CASES[-1])
    sys.stdout.reconfigure(line_buffering=True)
    print(f"KTAP version 1\n1..{len(chosen)}")
    passed = 0
    try:
        with rig(2) as (folder, guest, (a, b)):
            guest.run("weir namespace add left; weir namespace add right")
            for number, function in enumerate(chosen, 1):
                ok = passes(function)
                passed += ok
                print(f"{'ok' if ok else 'not ok'} {number} {function.__name__}")
    finally:
        print(f"{passed} passed, {len(chosen) - passed} failed")
    return passed != len(chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
