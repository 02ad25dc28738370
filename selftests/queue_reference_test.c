// SPDX-License-Identifier: GPL-2.0-only
/* Random operations, on a queue and on a plain model of one. They must agree. */
#include "queue_fixture.h"

#define MAX_CAPACITY 12
#define MAX_DELIVERIES 3

enum place {
	NOWHERE,
	FRESH,
	RETURNED,
	HELD,
	RESERVED,
	ASIDE,
	PLACES
};

struct item {
	enum place place;
	long turn; /* the lowest in a place is its first */
	uint32_t number;
	uint32_t priority;
	uint32_t deliveries; /* that have ended */
	struct weir_msg lease;
};

struct model {
	FIXTURE_DATA(door) * real;
	uint64_t seed;
	long clock;
	struct weir_queue_stat stat; /* the settings and the running totals */
	struct item items[MAX_CAPACITY];
};

static uint32_t pick(struct model *model, uint32_t limit)
{
	return random_below(&model->seed, limit);
}

static uint32_t count(struct model *model, enum place place)
{
	uint32_t found = 0;

	for (int i = 0; i < MAX_CAPACITY; i++)
		found += model->items[i].place == place;
	return found;
}

#define ANY_PRIORITY UINT32_MAX

static struct item *first(struct model *model, enum place place,
			  uint32_t priority)
{
	struct item *found = NULL;

	for (int i = 0; i < MAX_CAPACITY; i++) {
		struct item *item = &model->items[i];

		if (item->place == place &&
		    (priority == ANY_PRIORITY || item->priority == priority) &&
		    (!found || item->turn < found->turn))
			found = item;
	}
	return found;
}

static struct item *any(struct model *model, enum place place)
{
	struct item *item = &model->items[pick(model, MAX_CAPACITY)];

	return item->place == place ? item : first(model, place, ANY_PRIORITY);
}

static void move(struct model *model, struct item *item, enum place place)
{
	item->place = place;
	item->turn = ++model->clock;
}

static bool is_terminated(struct model *model)
{
	return model->stat.flags & WEIR_TERMINATED;
}

static struct item *evict(struct model *model)
{
	struct item *item = NULL;

	for (uint32_t low = 0; !item && low < model->stat.priorities; low++)
		item = first(model, RETURNED, low) ?: first(model, FRESH, low);
	model->stat.dropped += !!item;
	return item;
}

/* Returns what a send, or without @has_message a reserve, must return. */
static int find_room(struct model *model, bool has_message, struct item **room)
{
	uint32_t policy = model->stat.overflow;

	*room = NULL;
	if (is_terminated(model))
		return -EPIPE;
	if (MAX_CAPACITY - count(model, NOWHERE) < model->stat.capacity)
		*room = first(model, NOWHERE, ANY_PRIORITY);
	else if (policy == WEIR_OVERFLOW_DISCARD_OLDEST)
		*room = evict(model);
	if (*room)
		return 0;
	if (policy == WEIR_OVERFLOW_WAIT)
		return -EAGAIN;
	if (policy != WEIR_OVERFLOW_REJECT && has_message) {
		model->stat.dropped++;
		return WEIR_DROPPED;
	}
	model->stat.rejected++;
	return -ENOBUFS;
}

static void accept(struct model *model, struct item *item, uint32_t priority)
{
	item->number = model->stat.sent++;
	item->priority = priority;
	item->deliveries = 0;
	move(model, item, FRESH);
}

/* Returns the number that a receive must get, or its error. */
static long find_message(struct model *model, struct item **next)
{
	*next = NULL;
	for (uint32_t high = model->stat.priorities; !*next && high--;)
		*next = first(model, RETURNED, high) ?:
						       first(model, FRESH, high);
	if (!*next)
		return is_terminated(model) ? -EPIPE : -EAGAIN;
	model->stat.redelivered += (*next)->deliveries > 0;
	return (*next)->number;
}

static void step_send(struct model *model)
{
	uint32_t priority = pick(model, model->stat.priorities);
	struct item *item;

	CHECK_EQ(find_room(model, true, &item),
		 numbered_send_priority(&model->real->tx, model->stat.sent,
					priority, 0));
	if (item)
		accept(model, item, priority);
}

static void step_reserve(struct model *model)
{
	struct weir_msg lease;
	struct item *item;

	CHECK_EQ(find_room(model, false, &item),
		 door_reserve(&model->real->tx, &lease, 0));
	if (!item)
		return;
	item->lease = lease;
	move(model, item, RESERVED);
}

static void step_end_reservation(struct model *model)
{
	struct item *item = any(model, RESERVED);
	struct handle *tx = &model->real->tx;

	if (!item)
		return;
	move(model, item, NOWHERE);
	if (!pick(model, 3)) {
		CHECK_EQ(0, door_abort(tx, &item->lease));
		return;
	}
	item->lease.priority = pick(model, model->stat.priorities);
	CHECK_EQ(is_terminated(model) ? -EPIPE : 0,
		 numbered_commit(tx, &item->lease, model->stat.sent));
	if (!is_terminated(model))
		accept(model, item, item->lease.priority);
}

static void step_recv(struct model *model)
{
	struct item *item;

	CHECK_EQ(find_message(model, &item),
		 numbered_recv(&model->real->rx, 0));
	if (!item)
		return;
	model->stat.acked++;
	move(model, item, NOWHERE);
}

static void step_take(struct model *model)
{
	struct weir_msg lease;
	struct item *item;

	CHECK_EQ(find_message(model, &item),
		 numbered_take(&model->real->rx, &lease, 0));
	if (!item)
		return;
	CHECK_EQ(item->deliveries + 1, lease.deliveries);
	CHECK_EQ(item->priority, lease.priority);
	item->lease = lease;
	move(model, item, HELD);
}

static void step_end_lease(struct model *model)
{
	struct item *item = any(model, HELD);
	struct handle *rx = &model->real->rx;
	uint32_t way = pick(model, 5);

	if (!item)
		return;
	CHECK_EQ(item->number, numbered_read(&item->lease));
	if (way == 0) {
		CHECK_EQ(0, door_ack(rx, &item->lease));
		model->stat.acked++;
		move(model, item, NOWHERE);
	} else if (way == 1) {
		CHECK_EQ(0, door_untake(rx, &item->lease));
		model->stat.redelivered -= item->deliveries > 0;
		move(model, item, RETURNED);
		item->turn = -item->turn;
	} else {
		CHECK_EQ(0, door_nack(rx, &item->lease, 0));
		move(model, item,
		     ++item->deliveries < MAX_DELIVERIES ? RETURNED : ASIDE);
	}
	CHECK_EQ(-ESTALE, door_ack(rx, &item->lease));
}

static void step_manage(struct model *model)
{
	struct item *item = first(model, ASIDE, ANY_PRIORITY);
	struct weir_queue *q = model->real->q;
	uint32_t way = pick(model, 4);

	if (way == 0) {
		model->stat.capacity = 1 + pick(model, MAX_CAPACITY);
		set_capacity(q, model->stat.capacity);
	} else if (way == 1) {
		model->stat.overflow =
			pick(model, WEIR_OVERFLOW_DISCARD_OLDEST + 1);
		set_overflow(q, model->stat.overflow);
	} else {
		CHECK_EQ(!!item, weir_queue_requeue(q, 1));
		if (item) {
			item->deliveries = 0;
			move(model, item, RETURNED);
		}
	}
}

static void run(struct model *model, unsigned int steps)
{
	static void (*const kinds[])(struct model *) = {
		step_send,
		step_send,
		step_send,
		step_reserve,
		step_end_reservation,
		step_recv,
		step_take,
		step_take,
		step_end_lease,
		step_end_lease,
		step_manage,
	};
	struct weir_queue_stat *stat = &model->stat;

	while (steps--) {
		kinds[pick(model, ARRAY_SIZE(kinds))](model);
		stat->queued = count(model, FRESH) + count(model, RETURNED);
		stat->held = count(model, HELD);
		stat->reserved = count(model, RESERVED);
		stat->set_aside = count(model, ASIDE);
		check_counts(__FILE__, __LINE__, *stat,
			     stat_of(model->real->q));
	}
}

TEST_F_TIMEOUT(door, agrees_with_the_model, LONG_CASE)
{
	for (uint64_t seed = 0; seed < 6; seed++) {
		struct model model = { .real = self, .seed = seed };

		CREATE(.capacity = 1 + seed, .max_capacity = MAX_CAPACITY,
		       .priorities = 1 + seed % 3,
		       .max_deliveries = MAX_DELIVERIES,
		       .flags = seed % 2 ? WEIR_FAIR : 0);
		model.stat = stat_of(self->q);
		run(&model, scaled(1500));
		ASSERT_EQ(0, door_terminate(&self->tx));
		model.stat.flags |= WEIR_TERMINATED;
		run(&model, 100);
	}
}

TEST_HARNESS_MAIN
