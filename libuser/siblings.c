// SPDX-License-Identifier: MIT
/*
 * The handles that a process has on each object.
 *
 * The module knows only of those that have been used, and ends the membership
 * with the last of them. So a handle that is closing has another take over.
 */
#include <sched.h>

#include "internal.h"

/* Each change is one store, so a child finds these whole whenever it forked. */
static struct weir_queue *buckets[256];
/* The epoch of the process that has it, so a child can take it from a parent. */
static u64 lock_word;

static struct weir_queue **lock_bucket(const struct weir_queue *q)
{
	u64 epoch = weir_epoch();

	while (__atomic_exchange_n(&lock_word, epoch, __ATOMIC_ACQUIRE) ==
	       epoch)
		sched_yield();
	return &buckets[q->info.id % ARRAY_SIZE(buckets)];
}

static void unlock(void)
{
	/* Pairs with lock_bucket(). */
	smp_store_release(&lock_word, 0);
}

void weir_siblings_add(struct weir_queue *q)
{
	struct weir_queue **bucket = lock_bucket(q);

	q->next_sibling = *bucket;
	/* After the above, for the sake of a fork just now. */
	smp_store_release(bucket, q);
	unlock();
}

void weir_siblings_remove(struct weir_queue *q)
{
	struct weir_queue **link = lock_bucket(q), *other;
	bool needs_heir = weir_seat_member(&q->joined), listed = true;

	while ((listed || needs_heir) && (other = *link)) {
		if (other == q) {
			WRITE_ONCE(*link, q->next_sibling);
			listed = false;
			continue;
		}
		if (needs_heir && other->info.id == q->info.id)
			needs_heir = weir_handle_join(other) < 0;
		link = &other->next_sibling;
	}
	unlock();
}
