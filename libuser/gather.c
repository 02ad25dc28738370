// SPDX-License-Identifier: MIT
/* Holding back at an empty ring, so that a stream moves in long runs. */
#include "futex.h"
#include "linger.h"
#include "mapped.h"

#define GATHER_CELLS 512U
#define GATHER_NS 80000
#define GLANCE_CELLS 3
#define GLANCE_NS 2000

#define NAP_BACKLOG 64
/* A shorter one would not be worth its timer. */
#define NAP_MIN_NS 200000U
#define NAP_MAX_NS 1000000U

/*
 * Lets a stream that has run dry get ahead again. Close behind its peer, a
 * thread would pull away every cache line that the peer is about to write, and
 * both would crawl. So it watches an entry that is far ahead instead.
 */
static bool gather(struct weir_queue *q, enum weir_side side)
{
	u32 cells = min(READ_ONCE(q->map.header->capacity) / 2, GATHER_CELLS);
	struct weir_ring ring = weir_mapped_first_ring(q, side);
	struct weir_habit *habit = &q->spin[side].gather;
	ktime_t start, now;
	bool flowing;
	u64 head;

	if (cells <= 2 * GLANCE_CELLS || !weir_habit_is_due(habit))
		return false;
	head = weir_ring_hint(&ring, WEIR_HEAD);
	start = ktime_get();
	do {
		cpu_relax();
		now = ktime_get();
	} while (now - start < GLANCE_NS);

	/* A peer that waits for an answer, or has little to say, shows here. */
	flowing = weir_ring_is_filled(&ring, head + GLANCE_CELLS - 1);
	while (flowing && !weir_ring_is_filled(&ring, head + cells - 1)) {
		cpu_relax();
		if (ktime_get() - start < GATHER_NS)
			continue;
		flowing = weir_ring_is_filled(&ring, head + cells / 4);
		break;
	}
	weir_habit_learn(habit, flowing);
	return flowing;
}

/* By the hints, so only roughly: how many messages have come in, or gone out. */
static u64 passed(struct weir_queue *q, enum weir_end end)
{
	u64 sum = 0;

	for (u32 id = WEIR_READY_RING(0); id < q->map.rings; id++) {
		struct weir_ring ring =
			weir_ring(&q->map, weir_mapped_newest(q), id);

		sum += weir_ring_hint(&ring, end);
	}
	return sum;
}

/*
 * A sender that is quicker than its receivers would spin for each cell, on a
 * processor that they could use. They have work enough, so it sleeps through
 * about half of that, and needs nobody to wake it.
 */
static int nap(struct weir_queue *q, struct weir_wait *wait)
{
	struct weir_spin *spin = &q->spin[WEIR_SENDERS];
	u64 head = passed(q, WEIR_HEAD), span = READ_ONCE(spin->nap_ns),
	    drained;
	s64 backlog = passed(q, WEIR_TAIL) - head;
	u32 never = 0;

	if (!span || backlog < NAP_BACKLOG || !weir_habit_is_due(&spin->nap))
		return 0;
	if (weir_futex_wait(&never, 0,
			    min(ktime_get() + (s64)span,
				weir_wait_deadline(wait))) == -EINTR)
		return -EINTR;
	drained = passed(q, WEIR_HEAD) - head;

	/* Receivers that ran out of work would have been better off without. */
	weir_habit_learn(&spin->nap, drained < (u64)backlog);
	if (drained < (u64)backlog / 4)
		span *= 2;
	else if (drained > (u64)backlog / 2)
		span /= 2;
	WRITE_ONCE(spin->nap_ns,
		   drained ? min(max(span, NAP_MIN_NS), NAP_MAX_NS) : 0);
	return 0;
}

/* For a caller that has found no cell, and is to wait. Returns 0 or -EINTR. */
int weir_gather(struct weir_queue *q, enum weir_side side,
		struct weir_wait *wait)
{
	/* An urgent message must not wait for others. */
	if (wait->timeout_ns < GATHER_NS ||
	    weir_first_ring(&q->map, side) > WEIR_READY_RING(0) ||
	    gather(q, side))
		return 0;
	return side == WEIR_SENDERS ? nap(q, wait) : 0;
}

/* Spinning has brought a sender its cell, so the receivers are at work. */
void weir_gather_expect_room(struct weir_queue *q)
{
	u32 *nap_ns = &q->spin[WEIR_SENDERS].nap_ns;

	/* A nap would cost a fair queue's sender its place. */
	if (!READ_ONCE(*nap_ns) && !(q->info.config.flags & WEIR_CONFIG_FAIR))
		WRITE_ONCE(*nap_ns, NAP_MIN_NS);
}
