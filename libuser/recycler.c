// SPDX-License-Identifier: MIT
/* Recycling pools: borrowing and returning. */
#include <stdlib.h>
#include <unistd.h>

#include "recycler.h"
#include "own_thread.h"

#define MAX_OBJECTS 65536

static __always_inline bool is_forked(const struct weir_recycler *r)
{
	return unlikely(r->factory.epoch != READ_ONCE(*weir_epoch_word));
}

static __always_inline bool is_usable(struct weir_recycler *r,
				      struct weir_slot *slot)
{
	return !weir_slot_is_too_old(r, slot) &&
	       (!r->opts.validate ||
		r->opts.validate(r->opts.arg, slot->object));
}

/*
 * Returns 0 with a new object in the slot, or 1 after a pause. A borrower sits
 * out only the back-off that ends at *pause_end: others might win every next try.
 */
static int make(struct weir_recycler *r, struct weir_slot *slot,
		struct weir_wait *wait, ktime_t *pause_end)
{
	struct weir_factory *factory = &r->factory;
	ktime_t retry_at = READ_ONCE(factory->retry_at);
	int error = READ_ONCE(factory->error);

	if (!error || retry_at <= ktime_get()) {
		error = weir_slot_fill(r, slot);
	} else if (retry_at <= (*pause_end ?: weir_wait_deadline(wait))) {
		*pause_end = retry_at;
		if (weir_slot_await_idle(r, retry_at))
			return 1;
		return weir_factory_fail(factory, -EPIPE);
	}
	return error ? weir_fail_factory(error) : 0;
}

/* Ends with a usable object in *slot, which is claimed and unusable, or NULL. */
static int obtain(struct weir_recycler *r, struct weir_wait *wait,
		  struct weir_slot **slot)
{
	ktime_t pause_end = 0;
	struct weir_slot *idle;
	int ret;

	if (!*slot) {
		ret = weir_slot_wait(r, wait, slot);
		if (ret)
			return weir_factory_fail(&r->factory, ret);
		if ((*slot)->full && is_usable(r, *slot))
			return 0;
	}
	/* It keeps a slot throughout, so as not to lose its turn. */
	do {
		weir_slot_empty(r, *slot);
		idle = weir_slot_find(r, WEIR_SLOT_IDLE);
		if (idle) {
			weir_slot_give_back(r, *slot);
			*slot = idle;
			ret = !is_usable(r, idle);
		} else {
			ret = make(r, *slot, wait, &pause_end);
		}
	} while (ret > 0);
	if (ret)
		weir_slot_give_back(r, *slot);
	return ret;
}

static __always_inline int fill_loan(struct weir_recycler *r,
				     struct weir_slot *slot, u64 word,
				     struct weir_loan *loan)
{
	loan->object = slot->object;
	loan->reserved_ptr = r;
	loan->reserved[0] = (uintptr_t)slot;
	loan->reserved[1] = word;
	return 0;
}

static int lend(struct weir_recycler *r, struct weir_slot *slot,
		struct weir_loan *loan)
{
	if (r->opts.held_ns) {
		WRITE_ONCE(slot->thread, gettid());
		/* Pairs with the keeper's look at loans. */
		smp_store_release(&slot->lent_at, ktime_get());
	}
	return fill_loan(r, slot, READ_ONCE(slot->word) & ~WEIR_SLOT_WANTED,
			 loan);
}

static noinline int borrow_slowly(struct weir_recycler *r,
				  struct weir_slot *slot,
				  struct weir_loan *loan, int64_t timeout_ns)
{
	struct weir_wait wait = { .timeout_ns = timeout_ns };
	int ret;

	refcount_inc(&r->refs);
	ret = obtain(r, &wait, &slot) ?: lend(r, slot, loan);
	weir_recycler_put(r);
	return ret;
}

static noinline int borrow(struct weir_recycler *r, struct weir_loan *loan,
			   int64_t timeout_ns)
{
	struct weir_slot *slot = READ_ONCE(r->last_returned);

	if (is_forked(r))
		return weir_factory_fail(&r->factory, -EOPNOTSUPP);
	if (unlikely(!loan))
		return weir_fail_errno(-EFAULT);
	if (unlikely(!weir_slot_claim(r, slot, WEIR_SLOT_IDLE)))
		return borrow_slowly(r, NULL, loan, timeout_ns);
	if (unlikely(!is_usable(r, slot)))
		return borrow_slowly(r, slot, loan, timeout_ns);
	return lend(r, slot, loan);
}

/* With no callback to run and no time to keep, the usual case makes no call. */
int weir_recycler_borrow(struct weir_recycler *r, struct weir_loan *loan,
			 int64_t timeout_ns)
{
	struct weir_slot *slot = READ_ONCE(r->last_returned);
	u64 word;

	if (unlikely(!r->is_plain || !loan) || is_forked(r))
		return borrow(r, loan, timeout_ns);
	word = weir_slot_swap(slot, WEIR_SLOT_IDLE);
	return likely(word) ? fill_loan(r, slot, word, loan) :
			      borrow(r, loan, timeout_ns);
}

static noinline int end_loan(struct weir_loan *loan, bool keep)
{
	struct weir_recycler *r = loan ? loan->reserved_ptr : NULL;
	struct weir_slot *slot;

	if (unlikely(!r))
		return weir_fail(-ESTALE, "the loan has ended already");
	if (is_forked(r))
		return weir_factory_fail(&r->factory, -EOPNOTSUPP);
	slot = u64_to_user_ptr(loan->reserved[0]);
	loan->object = NULL;
	loan->reserved_ptr = NULL;
	if (unlikely((READ_ONCE(slot->word) & ~WEIR_SLOT_WANTED) !=
		     loan->reserved[1]))
		return weir_fail(-ESTALE, "the loan has ended already");

	WRITE_ONCE(slot->lent_at, 0);
	if (!keep ||
	    (r->opts.reset && !r->opts.reset(r->opts.arg, slot->object)))
		weir_slot_empty(r, slot);
	weir_slot_give_back(r, slot);
	return 0;
}

int weir_loan_return(struct weir_loan *loan)
{
	struct weir_recycler *r = loan ? loan->reserved_ptr : NULL;
	struct weir_slot *slot;
	u64 word;

	if (unlikely(!r || !r->is_plain) || is_forked(r))
		return end_loan(loan, true);
	slot = u64_to_user_ptr(loan->reserved[0]);
	word = loan->reserved[1];
	if (unlikely(READ_ONCE(r->last_returned) != slot) ||
	    unlikely(!try_cmpxchg64(&slot->word, &word,
				    weir_slot_word(word, WEIR_SLOT_IDLE))))
		return end_loan(loan, true);
	loan->object = NULL;
	loan->reserved_ptr = NULL;
	return 0;
}

int weir_loan_discard(struct weir_loan *loan)
{
	return end_loan(loan, false);
}

void weir_recycler_close(struct weir_recycler *r)
{
	if (!r || is_forked(r))
		return;
	weir_slots_close(r);
	if (r->has_keeper)
		pthread_join(r->keeper, NULL);
	weir_recycler_put(r);
}

static int read_opts(const struct weir_recycler_opts *opts,
		     struct weir_recycler_opts *known)
{
	int ret = weir_opts_in(known, opts);

	if (ret)
		return ret;
	known->capacity = known->capacity ?: WEIR_DEFAULT_OBJECTS;
	if (known->flags & ~WEIR_LAZY || known->reserved || known->reserved32)
		return weir_fail(-EINVAL, "unknown flags");
	if (known->capacity > MAX_OBJECTS)
		return weir_fail(-EINVAL, "the capacity must be at most %d",
				 MAX_OBJECTS);
	if (known->min_idle > known->capacity)
		return weir_fail(-EINVAL, "min_idle is above the capacity");
	if (known->idle_ns < 0 || known->max_age_ns < 0 || known->held_ns < 0)
		return weir_fail(-EINVAL, "a time must not be negative");
	return 0;
}

static int start(struct weir_recycler *r)
{
	const struct weir_recycler_opts *opts = &r->opts;
	int ret;

	r->has_keeper = opts->min_idle || opts->idle_ns || opts->max_age_ns ||
			opts->held_ns;
	r->is_plain = !r->has_keeper && !opts->validate && !opts->reset;
	for (u32 i = 0; !(opts->flags & WEIR_LAZY) && i < opts->capacity; i++) {
		ret = weir_slot_fill(r, &r->slots[i]);
		if (ret)
			return weir_fail_factory(ret);
		weir_slot_give_back(r, &r->slots[i]);
	}
	if (!r->has_keeper)
		return 0;
	return weir_thread_start(&r->keeper, "weir-keeper", weir_keeper_run, r);
}

int weir_recycler_create(const struct weir_recycler_opts *opts,
			 struct weir_recycler **out)
{
	struct weir_recycler *r;
	size_t size;
	int ret;

	if (!opts || !out)
		return weir_fail(-EINVAL,
				 "the options or the result pointer are null");
	r = calloc(1, sizeof(*r));
	if (!r)
		return weir_fail_errno(-ENOMEM);
	ret = read_opts(opts, &r->opts) ?:
		      weir_factory_init(&r->factory, r->opts.create,
					r->opts.destroy, r->opts.arg);
	size = r->opts.capacity * sizeof(*r->slots);
	r->slots = ret ? NULL : aligned_alloc(WEIR_CACHE_LINE, size);
	if (!r->slots) {
		free(r);
		return ret ?: weir_fail_errno(-ENOMEM);
	}
	r->last_returned = memset(r->slots, 0, size);
	refcount_set(&r->refs, 1);
	INIT_LIST_HEAD(&r->waiters);

	ret = start(r);
	if (ret) {
		weir_slots_close(r);
		weir_recycler_put(r);
		return ret;
	}
	*out = r;
	return 0;
}

int weir_recycler_stat(struct weir_recycler *r, struct weir_objects_stat *stat)
{
	struct weir_objects_stat known = { .capacity = r->opts.capacity };

	if (is_forked(r))
		return weir_factory_fail(&r->factory, -EOPNOTSUPP);
	if (weir_stat_check(stat))
		return -EINVAL;
	for (u32 i = 0; i < r->opts.capacity; i++) {
		known.ready += weir_slot_state(&r->slots[i]) == WEIR_SLOT_IDLE;
		known.busy += weir_slot_state(&r->slots[i]) ==
			      WEIR_SLOT_CLAIMED;
	}
	mutex_lock(&r->factory.lock);
	known.waiting = r->waiting;
	mutex_unlock(&r->factory.lock);
	return weir_factory_stat(&r->factory, &known, stat);
}
