// SPDX-License-Identifier: MIT
/* Holding back at a ring that is empty or contended, so that cells move in long runs. */
#include "futex.h"
#include "linger.h"
#include "mapped.h"

#define GATHER_MIN_CELLS 16U
#define GATHER_MAX_CELLS 512U
#define GATHER_NS 64000
#define GLANCE_CELLS 3
#define GLANCE_NS 2000

#define NAP_BACKLOG 64
/* A shorter one would not be worth its timer. */
#define NAP_MIN_NS 200000U
#define NAP_MAX_NS 1000000U

/* Races that are further apart than this cost less than giving way would. */
#define CONTENDED_NS 4000
#define GIVE_WAY_MIN_NS 500
#define GIVE_WAY_MAX_NS 32000

/*
 * Returns how many cells came: @cells if the stream kept flowing, and else fewer.
 * A peer that waits for an answer, or has little to say, shows at the first glance.
 */
static u32 watch_flow(const struct weir_ring *ring, u32 cells)
{
	u64 head = weir_ring_hint(ring, WEIR_HEAD), seen = head, tail;
	ktime_t start = ktime_get();

	for (s64 span = GLANCE_NS; span <= GATHER_NS; span *= 2) {
		do {
			if (weir_ring_is_filled(ring, head + cells - 1))
				return cells;
			cpu_relax();
		} while (ktime_get() - start < span);
		tail = weir_ring_hint(ring, WEIR_TAIL);
		if ((s64)(tail - seen) < GLANCE_CELLS)
			return min(seen - head, cells - 1);
		seen = tail;
	}
	return cells;
}

/*
 * Lets a stream that has run dry get ahead again. Close behind its peer, a
 * thread would pull away every cache line that the peer is about to write, and
 * both would crawl. So it watches an entry that is far ahead instead.
 */
static bool gather(struct weir_queue *q, enum weir_side side)
{
	u32 most =
		min(READ_ONCE(q->map.header->capacity) / 2, GATHER_MAX_CELLS);
	struct weir_ring ring = weir_mapped_first_ring(q, side);
	struct weir_spin *spin = &q->spin[side];
	u32 cells, came;

	if (most <= 2 * GLANCE_CELLS || !weir_habit_is_due(&spin->gather))
		return false;
	cells = min(READ_ONCE(spin->gather_cells) ?: most, most);
	came = watch_flow(&ring, cells);
	weir_habit_learn(&spin->gather, came == cells);

	/* A peer that keeps only so many in flight must not be left waiting. */
	if (came == cells)
		WRITE_ONCE(spin->gather_cells, cells + 1);
	else if (came)
		WRITE_ONCE(spin->gather_cells, max(came / 2, GATHER_MIN_CELLS));
	return came == cells;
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
	u64 span = READ_ONCE(spin->nap_ns), head, drained;
	u32 never = 0;
	s64 backlog;

	if (!span || READ_ONCE(q->map.header->capacity) < NAP_BACKLOG ||
	    !weir_habit_is_due(&spin->nap))
		return 0;
	head = passed(q, WEIR_HEAD);
	backlog = passed(q, WEIR_TAIL) - head;
	if (backlog < NAP_BACKLOG)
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

/*
 * For a caller that lost a race, and has since put its cell. Threads that do little
 * but use the same end of a ring pass its cache lines to and fro at every step.
 * They get more done in turns.
 */
void weir_give_way(void)
{
	static __thread __attribute__((tls_model("initial-exec"))) struct {
		ktime_t resumed;
		s64 span;
	} last;
	ktime_t now = ktime_get();

	if (now - last.resumed < CONTENDED_NS) {
		last.span =
			min(2 * last.span + GIVE_WAY_MIN_NS, GIVE_WAY_MAX_NS);
		for (ktime_t until = now + last.span; now < until;
		     now = ktime_get())
			cpu_relax();
	} else {
		last.span /= 2;
	}
	last.resumed = now;
}
