// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Ages, peaks and waiting times.
 *
 * Reading a clock would cost a send a tenth of its time, so the fast path copies
 * the time from the header. The core keeps that current while messages flow. When
 * they stop so does the clock, and the next call has to ask the core, which winds it.
 */
#include "core.h"

#define TICK_NS (NSEC_PER_SEC / 10)
#define FIRST_BUCKET_ORDER 10

/* A pool reads the real clock, and local mode has no timer to keep one with. */
static bool has_clock(struct weir_core *core)
{
	return !WEIR_OS_TICKS_IN_CALLS && core->config.type != WEIR_TYPE_POOL;
}

void weir_clock_init(struct weir_core *core)
{
	weir_alarm_init(&core->clock.tick);
	core->clock.stopped = has_clock(core) ? WEIR_FLAG_ASK(WEIR_SENDERS) : 0;
}

/* It changes with every get and put of a message. */
static u64 traffic(struct weir_core *core)
{
	u64 sum = 0;

	for (u32 id = WEIR_READY_RING(0); id < core->map.rings; id++) {
		struct weir_ring ring = weir_core_ring(core, id);

		sum += weir_ring_hint(&ring, WEIR_HEAD) +
		       weir_ring_hint(&ring, WEIR_TAIL);
	}
	return sum;
}

static void tick(struct weir_core *core, struct weir_alarm *alarm);

static void set_clock(struct weir_core *core)
{
	struct weir_clock *clock = &core->clock;
	ktime_t now = ktime_get();

	WRITE_ONCE(clock->now, weir_stamp(now));
	WRITE_ONCE(core->map.header->now, clock->now);
	WRITE_ONCE(clock->stopped, 0);
	clock->traffic = traffic(core);
	weir_alarm_set(core, &clock->tick, now + TICK_NS, tick);
}

static void tick(struct weir_core *core,
		 struct weir_alarm *alarm __maybe_unused)
{
	u32 sides = WEIR_FLAG_ASK(WEIR_SENDERS);

	if (traffic(core) != core->clock.traffic) {
		set_clock(core);
		return;
	}
	/* If it is empty, a sender will come first. */
	if (weir_state_has_messages(core))
		sides |= WEIR_FLAG_ASK(WEIR_RECEIVERS);
	WRITE_ONCE(core->clock.stopped, sides);
}

void weir_clock_wind(struct weir_core *core)
{
	lockdep_assert_held(&core->lock);

	if (core->clock.stopped)
		set_clock(core);
}

/* The caller has read @since before now, or the age could be less than nothing. */
u64 weir_clock_age(struct weir_core *core, u32 since)
{
	ktime_t now = ktime_get();

	if (!has_clock(core) && core->config.type != WEIR_TYPE_POOL)
		return 0;
	/* From the start of the stamp's unit, so that it is never too young. */
	return (u64)(weir_stamp(now) - since) << WEIR_STAMP_SHIFT |
	       (now & (BIT(WEIR_STAMP_SHIFT) - 1));
}

void weir_wait_count(struct weir_wait_times *times, u64 waited_ns)
{
	u64 ns = max(waited_ns, 1ULL << FIRST_BUCKET_ORDER);
	u32 order = fls64(ns) - 1;
	u32 bucket = 2 * (order - FIRST_BUCKET_ORDER) + (ns >> (order - 1) & 1);

	times->buckets[min(bucket, WEIR_WAIT_BUCKETS - 1U)]++;
	times->count++;
	times->total_ns += waited_ns;
	times->max_ns = max(times->max_ns, waited_ns);
}

static u64 percentile(const struct weir_wait_times *times, u32 percent)
{
	u64 rank = (times->count * percent + 99) / 100, seen = 0;

	for (u32 bucket = 0; bucket < WEIR_WAIT_BUCKETS - 1; bucket++) {
		u64 low = 1ULL << (bucket / 2 + FIRST_BUCKET_ORDER);

		seen += times->buckets[bucket];
		/* Within a fifth of all from 1 to 1.5 times @low, or from 1.5 to 2. */
		if (seen >= rank)
			return min(low * (bucket % 2 ? 17 : 12) / 10,
				   times->max_ns);
	}
	return times->max_ns;
}

static u64 oldest_of(struct weir_core *core, u32 priority)
{
	struct weir_ring ring = weir_core_ring(core, WEIR_READY_RING(priority));
	const struct weir_cell_list *retry = &core->retry[priority];
	struct weir_probe head;
	struct weir_hold hold;
	u64 age = 0;
	u32 since;

	if (retry->count) {
		weir_store_look(core, retry->head, &hold);
		age = weir_clock_age(core, READ_ONCE(hold.cell->since));
		/* One that was put back at the front is the youngest. */
		if (retry->count > 1) {
			weir_store_look(core, retry->tail, &hold);
			age = max(age,
				  weir_clock_age(core,
						 READ_ONCE(hold.cell->since)));
		}
	}
	if (weir_ring_find(&ring, WEIR_HEAD, &head) ||
	    weir_ring_probe(&ring, WEIR_HEAD, &head, &hold))
		return age;
	/* Before the clock is read. */
	since = smp_load_acquire(&hold.cell->since);
	return max(age, weir_clock_age(core, since));
}

static u32 ring_peak(struct weir_core *core, u32 id)
{
	return min(READ_ONCE(weir_core_ring(core, id).hints[WEIR_HEAD].peak),
		   core->newest->end);
}

static int measure_messages(struct weir_core *core,
			    struct weir_ioc_gauges *gauges)
{
	u32 queued = 0, peak = 0;
	u64 sent = 0, oldest = 0;

	for (u32 priority = 0; priority < core->config.priorities; priority++) {
		int ret = weir_measure_ring(core, WEIR_READY_RING(priority),
					    &sent, &queued);

		if (ret)
			return ret;
		peak += ring_peak(core, WEIR_READY_RING(priority));
		oldest = max(oldest, oldest_of(core, priority));
	}
	/* No get has yet seen the messages that are there now. */
	peak = min(max(peak, queued + core->retries), core->newest->end);
	core->peak = max(core->peak, peak);
	sent += core->counters.retried;

	gauges->peak = core->peak;
	gauges->oldest_ns = oldest;
	gauges->received = sent - min(queued + core->counters.evicted, sent);
	return 0;
}

int weir_core_gauges(struct weir_core *core, struct weir_ioc_gauges *gauges)
{
	int ret = 0;

	*gauges = (struct weir_ioc_gauges){};
	mutex_lock(&core->lock);
	if (core->config.type == WEIR_TYPE_POOL)
		gauges->peak = ring_peak(core, WEIR_FREE_RING);
	else
		ret = measure_messages(core, gauges);
	for (int side = 0; side < WEIR_SIDES; side++) {
		const struct weir_wait_times *times = &core->wait_times[side];

		gauges->waits[side] = (struct weir_ioc_waits){
			.count = times->count,
			.total_ns = times->total_ns,
			.p50_ns = percentile(times, 50),
			.p90_ns = percentile(times, 90),
			.p99_ns = percentile(times, 99),
			.max_ns = times->max_ns,
		};
	}
	mutex_unlock(&core->lock);
	return ret;
}
