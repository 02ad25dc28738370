# SPDX-License-Identifier: GPL-2.0-only
"""Compares libweir's cron with croniter, and its zones with Python's zoneinfo.

WEIR_SEED picks other random cases, and WEIR_TORTURE=1 tries more.
"""

import contextlib
import ctypes
import os
import random
import sys
import zoneinfo
from datetime import datetime, timedelta, timezone

from croniter import CroniterBadDateError, croniter

ROUNDS = 20 if os.environ.get("WEIR_TORTURE") else 1
SEED = int(os.environ.get("WEIR_SEED", 1))
ZONES = sorted(zoneinfo.available_timezones() - {"localtime"})
MONTHS = "? jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "sun mon tue wed thu fri sat".split()
HOUR = 3600
DAY = 24 * HOUR

weir = ctypes.CDLL(sys.argv[1])
weir.weir_last_error.restype = ctypes.c_char_p


class Refused(Exception):
    pass


def check(result):
    if result:
        raise Refused(weir.weir_last_error().decode())


class Cron(contextlib.AbstractContextManager):
    def __init__(self, expression, zone):
        self.cron = ctypes.c_void_p()
        check(weir.weir_cron_parse(expression.encode(), zone.encode(),
                                   ctypes.byref(self.cron)))

    def __exit__(self, *_):
        weir.weir_cron_free(self.cron)

    def next(self, time):
        found = ctypes.c_int64()
        check(weir.weir_cron_next(self.cron, ctypes.c_int64(time), ctypes.byref(found)))
        return found.value

    def format(self, time):
        text = ctypes.create_string_buffer(32)
        check(weir.weir_cron_format_time(self.cron, ctypes.c_int64(time), text))
        return text.value.decode()

    def parse(self, text):
        time = ctypes.c_int64()
        check(weir.weir_cron_parse_time(self.cron, text.encode(), ctypes.byref(time)))
        return time.value


def same(got, wanted, *about):
    if got != wanted:
        raise AssertionError(f"{about}: got {got}, wanted {wanted}")


def random_time(first_year, last_year):
    return random.randrange((first_year - 1970) * 365 * DAY, (last_year - 1970) * 365 * DAY)


def random_item(least, most, names):
    first, last = sorted(random.sample(range(least, most + 1), 2))
    if names and random.random() < 0.4:
        first, last = names[first], names[last].upper()
    return random.choice([f"{first}", f"{last}", f"{first}-{last}",
                          f"{first}-{last}/{random.randint(1, 7)}"])


def random_field(least, most, names=None):
    items = ",".join(random_item(least, most, names) for _ in range(random.randint(1, 3)))
    return random.choice(["*", f"*/{random.randint(2, most)}", items, items])


def random_fields():
    return [random_field(0, 59), random_field(0, 23), random_field(1, 31),
            random_field(1, 12, MONTHS), random_field(0, 6, WEEKDAYS)]


def croniter_next(expression, either_day, time):
    def after(start):
        return croniter(expression, start, day_or=either_day).get_next(datetime)

    start = datetime.fromtimestamp(time, timezone.utc)
    found = after(start)
    # Looking for a day that February lacks, it overshoots the start of March.
    for year in range(start.year, found.year + 1):
        eve = datetime(year, 3, 1, tzinfo=timezone.utc) - timedelta(seconds=1)
        if start < eve < found:
            found = min(found, after(eve))
    return int(found.timestamp())


def first_four(next_after, time):
    try:
        return [time := next_after(time) for _ in range(4)]
    except (CroniterBadDateError, Refused):
        return "never"


def compare_with_croniter(ours, theirs, either_day):
    def weir_next(time):
        with Cron(ours, "UTC") as cron:
            return cron.next(time)

    start = random_time(1971, 2300)
    same(first_four(weir_next, start),
         first_four(lambda time: croniter_next(theirs, either_day, time), start), ours, start)


def five_fields_agree_with_croniter():
    for _ in range(500 * ROUNDS):
        fields = random_fields()
        either_day = "*" not in fields[2] + fields[4]
        ours = theirs = " ".join(fields)
        # croniter takes a list of all the days for a star, and crontab does not.
        if either_day and ["*"] in croniter.expand(ours)[0][2::2]:
            theirs = " ".join(fields[:2] + ["*", fields[3], "*"])
        # And it gives up on a day that no month has, though the weekday would do.
        elif either_day and min(croniter.expand(ours)[0][2]) > 29:
            continue
        compare_with_croniter(ours, theirs, either_day)


def six_fields_agree_with_croniter():
    """croniter has the seconds last, and its own spelling of dL."""
    for _ in range(500 * ROUNDS):
        second, theirs = random_field(0, 59), random_fields()
        weekday = random.randrange(7)
        ours = list(theirs)
        form = random.randrange(6)
        if "/" in ours[4] and ours[4][0] == "*":
            theirs[4] = ",".join(str(d % 7) for d in range(1, 8, int(ours[4][2:])))
        if form == 0:
            ours[2] = theirs[2] = "L"
        elif form == 1:
            ours[2], theirs[2] = "?", "*"
            ours[4] = theirs[4] = f"{weekday}#{random.randint(1, 5)}"
        elif form == 2:
            ours[2], theirs[2] = "?", "*"
            ours[4], theirs[4] = f"{weekday}L", f"L{weekday}"
        compare_with_croniter(" ".join([second] + ours), " ".join(theirs + [second]), False)


def find_change(zone, before):
    """A second at which the offset changes within half a year, or None."""
    def offset(time):
        return datetime.fromtimestamp(time, zone).utcoffset()

    after = before + 180 * DAY
    if offset(before) == offset(after):
        return None
    while after - before > 1:
        middle = (before + after) // 2
        if offset(middle) == offset(before):
            before = middle
        else:
            after = middle
    return after


def every_zone_agrees_with_zoneinfo():
    for name in ZONES:
        zone = zoneinfo.ZoneInfo(name)
        times = [random_time(*years) for _ in range(3 * ROUNDS)
                 for years in ((1850, 1970), (1970, 2038), (2038, 9000))]
        changes = [c for c in (find_change(zone, time) for time in times) if c]
        with Cron("* * * * *", name) as cron:
            for time in times + changes + [change - 1 for change in changes]:
                local = datetime.fromtimestamp(time, zone)
                same(cron.format(time), local.isoformat(), name, time)
                same(cron.parse(local.isoformat()), time, name, local)
                same(cron.parse(local.replace(tzinfo=None).isoformat()),
                     local.replace(fold=0).timestamp(), name, local)


def watch_the_clock(zone, start, end, matches, fixed):
    """The times at which a daemon that looks once a minute would fire."""
    minute = timedelta(minutes=1)
    done = datetime.fromtimestamp(start, zone).replace(tzinfo=None)
    for time in range(start + 60, end, 60):
        now = datetime.fromtimestamp(time, zone).replace(tzinfo=None)
        due = not fixed and matches(now)
        while fixed and done < now:
            done += minute
            due = due or matches(done)
        if due:
            yield time


def changes_of_offset_agree_with_a_model():
    tried = 0
    while tried < 200 * ROUNDS:
        name = random.choice(ZONES)
        zone = zoneinfo.ZoneInfo(name)
        change = find_change(zone, random_time(1980, 2080))
        if not change:
            continue
        tried += 1
        near = datetime.fromtimestamp(change, zone).hour
        hours = {(near + random.randint(-2, 1)) % 24 for _ in range(2)}
        minutes = {random.choice([0, 30, random.randrange(60)]) for _ in range(2)}
        fixed = random.random() < 0.7
        expression = " ".join([",".join(map(str, minutes)),
                               ",".join(map(str, hours)) if fixed else "*", "* * *"])
        start, end = change - 4 * HOUR, change + 4 * HOUR
        wanted = list(watch_the_clock(
            zone, start, end,
            lambda now: now.minute in minutes and (not fixed or now.hour in hours), fixed))
        with Cron(expression, name) as cron:
            for time in [start, change - 1, change, random.randrange(start, end)] + wanted:
                same(min(cron.next(time), end), next((t for t in wanted if t > time), end),
                     expression, name, time)


def main():
    cases = [five_fields_agree_with_croniter, six_fields_agree_with_croniter,
             every_zone_agrees_with_zoneinfo, changes_of_offset_agree_with_a_model]
    status = 0
    print(f"TAP version 13\n1..{len(cases)}")
    for number, case in enumerate(cases, 1):
        random.seed(SEED)
        try:
            case()
            print("ok", number, case.__name__)
        except (AssertionError, Refused) as failure:
            print(f"# seed {SEED}: {failure}\nnot ok", number, case.__name__)
            status = 1
    return status


sys.exit(main())
