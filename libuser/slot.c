// SPDX-License-Identifier: MIT
/* A recycling pool's slots: finding one, waiting for one, and closing them. */
#include <sched.h>
#include <stdlib.h>

#include "futex.h"
#include "recycler.h"

/*
 * A slot that is handed to a sleeper is of no use until that has woken, and
 * meanwhile the others line up too. Holding back first lets such a line run out.
 */
#define HOLD_BACK_NS 100000

struct waiter {
	struct list_head node;
	struct weir_slot *slot; /* NULL if the pool was closed */
	u32 woken;
};

void weir_slot_count_idle(struct weir_recycler *r, int change)
{
	if (r->opts.min_idle &&
	    __atomic_add_fetch(&r->idle, change, __ATOMIC_RELAXED) <
		    r->opts.min_idle &&
	    change < 0 && READ_ONCE(r->live) < r->opts.capacity)
		weir_factory_tell(&r->factory, false);
}

static void count_live(struct weir_recycler *r, int change)
{
	__atomic_add_fetch(&r->live, change, __ATOMIC_RELAXED);
	if (r->has_keeper)
		weir_factory_tell(&r->factory, false);
}

int weir_slot_fill(struct weir_recycler *r, struct weir_slot *slot)
{
	void *object;
	int error = weir_factory_make(&r->factory, &object);

	if (error)
		return error;
	WRITE_ONCE(slot->object, object);
	WRITE_ONCE(slot->born, ktime_get());
	slot->full = true;
	count_live(r, 1);
	return 0;
}

void weir_slot_empty(struct weir_recycler *r, struct weir_slot *slot)
{
	if (!slot->full)
		return;
	slot->full = false;
	weir_factory_destroy(&r->factory, slot->object);
	count_live(r, -1);
}

void weir_recycler_put(struct weir_recycler *r)
{
	if (!refcount_dec_and_test(&r->refs))
		return;
	free(r->slots);
	free(r);
}

struct weir_slot *weir_slot_find(struct weir_recycler *r,
				 enum weir_slot_state state)
{
	for (u32 i = 0; i < r->opts.capacity; i++) {
		if (weir_slot_claim(r, &r->slots[i], state))
			return &r->slots[i];
	}
	return NULL;
}

static struct weir_slot *find_any(struct weir_recycler *r)
{
	return weir_slot_find(r, WEIR_SLOT_IDLE) ?:
		       weir_slot_find(r, WEIR_SLOT_EMPTY);
}

/* The waiter may be gone before the system call, which then wakes nobody. */
static void wake_first(struct weir_recycler *r, struct weir_slot *slot)
{
	struct waiter *first =
		list_first_entry(&r->waiters, struct waiter, node);

	list_del(&first->node);
	r->waiting--;
	first->slot = slot;
	/* Pairs with sleep_in_line(). */
	smp_store_release(&first->woken, 1);
	weir_futex_wake(&first->woken);
}

/* For a slot that is wanted. If it is full, it has been counted as idle. */
void weir_slot_hand_over(struct weir_recycler *r, struct weir_slot *slot)
{
	bool closed, full = slot->full, taken = false;
	u64 word = READ_ONCE(slot->word);

	refcount_inc(&r->refs);
	mutex_lock(&r->factory.lock);
	closed = r->factory.closed;
	if (r->waiting) {
		WRITE_ONCE(slot->word, word + WEIR_SLOT_CLAIM);
		wake_first(r, slot);
		taken = true;
	} else if (!closed) {
		/* Pairs with the exchange in weir_slot_claim(). */
		smp_store_release(&slot->word,
				  weir_slot_word(word, full ? WEIR_SLOT_IDLE :
							      WEIR_SLOT_EMPTY));
	}
	mutex_unlock(&r->factory.lock);

	if (taken && full)
		weir_slot_count_idle(r, -1);
	/* For weir_slot_await_idle(). */
	if (!taken && full && READ_ONCE(r->factory.error))
		weir_factory_tell(&r->factory, false);
	if (closed) {
		weir_slot_empty(r, slot);
		refcount_dec(&r->refs);
	}
	weir_recycler_put(r);
}

/* Returns whether the slot is now wanted; it is not if it is free. */
static bool want(struct weir_slot *slot)
{
	u64 word = READ_ONCE(slot->word);

	while ((word & WEIR_SLOT_STATE) == WEIR_SLOT_CLAIMED) {
		if (try_cmpxchg64(&slot->word, &word, word | WEIR_SLOT_WANTED))
			return true;
	}
	return false;
}

/*
 * For a borrower that has an empty slot while the factory backs off, and would
 * as gladly have an object that comes back. Returns false if the pool is closed.
 */
bool weir_slot_await_idle(struct weir_recycler *r, ktime_t until)
{
	/* Pairs with weir_factory_tell(). */
	u64 news = smp_load_acquire(&r->factory.news);

	for (u32 i = 0; i < r->opts.capacity; i++) {
		if (!want(&r->slots[i]) &&
		    weir_slot_state(&r->slots[i]) != WEIR_SLOT_EMPTY)
			until = WEIR_DEADLINE_NOW;
	}
	return weir_factory_sleep(&r->factory, &news, until);
}

/* Returns 0, -EPIPE, or -EAGAIN if some slot has come free meanwhile. */
static int join_line(struct weir_recycler *r, struct waiter *waiter)
{
	int ret = 0;

	mutex_lock(&r->factory.lock);
	if (r->factory.closed)
		ret = -EPIPE;
	for (u32 i = 0; i < r->opts.capacity && !ret && !r->waiting; i++)
		ret = want(&r->slots[i]) ? 0 : -EAGAIN;
	if (!ret) {
		list_add_tail(&waiter->node, &r->waiters);
		r->waiting++;
	}
	mutex_unlock(&r->factory.lock);
	return ret;
}

static int sleep_in_line(struct weir_recycler *r, struct waiter *waiter,
			 ktime_t deadline)
{
	int ret = 0;

	/* Pairs with wake_first(). */
	while (!ret && !smp_load_acquire(&waiter->woken))
		ret = weir_futex_wait(&waiter->woken, 0, deadline);
	if (ret) {
		mutex_lock(&r->factory.lock);
		if (waiter->woken) {
			ret = 0;
		} else {
			list_del(&waiter->node);
			r->waiting--;
		}
		mutex_unlock(&r->factory.lock);
	}
	return ret ?: waiter->slot ? 0 : -EPIPE;
}

/* Claims a slot, an idle one if there is one. The caller has a reference. */
int weir_slot_wait(struct weir_recycler *r, struct weir_wait *wait,
		   struct weir_slot **out)
{
	struct waiter waiter = {};
	ktime_t until = 0;
	int ret;

	while (!(*out = find_any(r))) {
		if (wait->timeout_ns <= 0)
			return -EAGAIN;
		if (!until)
			until = min(ktime_get() + HOLD_BACK_NS,
				    weir_wait_deadline(wait));
		if (ktime_get() < until) {
			sched_yield();
			continue;
		}
		ret = join_line(r, &waiter);
		if (ret == -EAGAIN)
			continue;
		ret = ret   ?:
			      sleep_in_line(r, &waiter,
					    weir_wait_deadline(wait));
		*out = waiter.slot;
		return ret;
	}
	return 0;
}

/* Sends the waiters away and destroys what is idle. The rest comes back later. */
void weir_slots_close(struct weir_recycler *r)
{
	mutex_lock(&r->factory.lock);
	WRITE_ONCE(r->factory.closed, true);
	while (r->waiting)
		wake_first(r, NULL);
	for (u32 i = 0; i < r->opts.capacity; i++) {
		struct weir_slot *slot = &r->slots[i];
		u64 word;

		do {
			if (want(slot)) {
				refcount_inc(&r->refs);
				break;
			}
			word = READ_ONCE(slot->word);
		} while (
			(word & WEIR_SLOT_STATE) == WEIR_SLOT_CLAIMED ||
			!try_cmpxchg64(&slot->word, &word,
				       weir_slot_word(word, WEIR_SLOT_CLOSED)));
	}
	mutex_unlock(&r->factory.lock);
	weir_factory_tell(&r->factory, true);

	for (u32 i = 0; i < r->opts.capacity; i++) {
		if (weir_slot_state(&r->slots[i]) == WEIR_SLOT_CLOSED)
			weir_slot_empty(r, &r->slots[i]);
	}
}
