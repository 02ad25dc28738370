# SPDX-License-Identifier: GPL-2.0-only
"""The bridge's rate in each direction, beside that of direct.c.

Both run in the guest, turn about, against one broker, with the same window.
Each time includes starting and logging in. Inward, the bridge's time lasts until
a separate consumer has acknowledged every message.
"""

import os
import statistics
import sys
import time

from rig import PASSWORD, TOP, rig, route

MESSAGES = int(os.environ.get("WEIR_BRIDGE_MESSAGES", 30000))
ROUNDS = int(os.environ.get("WEIR_BRIDGE_ROUNDS", 5))
SIZE = 64
WINDOW = 256
TARGET = 0.9


def rate(guest, script):
    began = time.monotonic()
    guest.run(script)
    return MESSAGES / (time.monotonic() - began)


def through_bridge(guest, _):
    guest.run(f"""weir create queue from --capacity {MESSAGES} --msg-size {SIZE}
        weir create queue to --msg-size {SIZE}
        yes {'x' * SIZE} | head -n {MESSAGES} | weir send from; weir terminate from""")
    out = rate(guest, "weir bridge --until-end out")
    back = rate(guest, f"{TOP}/build/bridge/consumer to {MESSAGES} & weir bridge --until-end in; wait $!")
    guest.run("weir rm from to")
    return out, back


def directly(guest, broker):
    return [rate(guest, f"PASSWORD={PASSWORD} {TOP}/build/bridge/direct {verb} "
                        f"{broker.port} bench {MESSAGES} {SIZE} {WINDOW}")
            for verb in ("publish", "consume")]


def main():
    rates = {through_bridge: [], directly: []}
    with rig(1) as (_, guest, (broker,)):
        with broker.connect() as connection:
            connection.channel().queue_declare("bench", durable=True)
        guest.write("out", route("bench", "out", broker, "from", window=WINDOW))
        guest.write("in", route("bench", "in", broker, "to", window=WINDOW))
        for number in range(ROUNDS):
            for contender in list(rates)[::-1 if number % 2 else 1]:
                rates[contender].append(contender(guest, broker))
                assert broker.depth("bench") == (0, 0)
        assert guest.shut_down()

    print(f"messages a second: median (range) of {ROUNDS} rounds of {MESSAGES}, {SIZE} bytes each")
    for index, direction in enumerate(("out", "in")):
        ours, theirs = ([pair[index] for pair in rates[c]] for c in (through_bridge, directly))
        ratio = statistics.median(ours) / statistics.median(theirs)
        figures = [f"{statistics.median(r):.0f} ({min(r):.0f}-{max(r):.0f})" for r in (ours, theirs)]
        print(f"{direction:3}  bridge {figures[0]}  direct {figures[1]}  {ratio:.0%}: "
              f"{'meets' if ratio >= TARGET else 'misses'} {TARGET:.0%}")


if __name__ == "__main__":
    sys.exit(main())
