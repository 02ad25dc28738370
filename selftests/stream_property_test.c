// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random chains against a reference that works on whole lists. It checks the
 * items, the errors, what became of each message, and that nothing is left.
 */
#include "stream_util.h"

#define SOURCE_MAX 8
#define QUEUES_MAX 8 /* so that each message has a bit in 64 */
#define EVENTS_MAX 1024
#define INJECTED (-EDOM)
#define RECOVERED 7

/* An item, or if negative an error, and the messages that it stands for. */
struct event {
	int64_t value;
	uint64_t messages;
};

struct model {
	size_t count;
	struct event events[EVENTS_MAX];
};

struct trial {
	uint64_t seed;
	struct weir *w;
	struct weir_executor *ex;
	unsigned int flags;
	struct weir_queue *queues[QUEUES_MAX];
	unsigned int sent[QUEUES_MAX];
	unsigned int queue_count;
	uint64_t undone; /* messages that must not be acknowledged */
	uint64_t dropped; /* by a filter */
	uint64_t shared; /* among the items of a flattened stream */
	bool cut; /* some stream is not pulled to its end */
	atomic_int attached;
};

static uint32_t roll(struct trial *t, uint32_t limit)
{
	return random_below(&t->seed, limit);
}

/* The callbacks, and the reference, are functions of the value alone. */

static int64_t mix(int64_t value)
{
	return (value * 7919 + 13) % 100003;
}

static int64_t mapped(int64_t value)
{
	return value % 23 == 5 ? INJECTED : mix(value);
}

static int64_t kept(int64_t value)
{
	return value % 31 == 3 ? INJECTED : value % 3 != 0;
}

static int64_t goes_on(int64_t value)
{
	return value % 37 == 4 ? INJECTED : value % 11 != 10;
}

static int64_t joined(int64_t sofar, int64_t value)
{
	return (sofar * 31 + value) % 100003;
}

static void detached(void *trial)
{
	((struct trial *)trial)->attached--;
}

static int map(void *arg, struct weir_item *item)
{
	struct trial *t = arg;

	t->attached++;
	CHECK_EQ(0, weir_item_attach(item, t, detached));
	item->value = mapped(item->value);
	return item->value;
}

static int64_t give_value(struct weir_future *f, void *item,
			  struct weir_future **next)
{
	return ((struct weir_item *)item)->value;
}

static int64_t task_value(void *item)
{
	return ((struct weir_item *)item)->value;
}

/* Each of the ways in which a result can come. */
static int map_later(void *arg, struct weir_item *item,
		     struct weir_future **out)
{
	struct trial *t = arg;
	int way = item->value % 4, ret = map(t, item);

	if (way == 0)
		return ret;
	if (way == 1)
		return weir_executor_run(t->ex, task_value, item, out);
	CHECK_EQ(0,
		 weir_future_delay(t->w, way == 2 ? 0 : 20 * MICROSECOND, out));
	*out = then(*out, give_value, item);
	return 0;
}

static int keep(void *arg, const struct weir_item *item)
{
	return kept(item->value);
}

static int keep_mixed(void *arg, struct weir_item *item)
{
	int ret = kept(item->value);

	item->value = mix(item->value);
	return ret;
}

static int go_on(void *arg, const struct weir_item *item)
{
	return goes_on(item->value);
}

static int fits(void *arg, const struct weir_item *batch,
		const struct weir_item *item)
{
	return batch->parts[0].value % 2 == item->value % 2;
}

static int join_parts(void *arg, struct weir_item *item)
{
	for (size_t i = 0; i < item->count; i++)
		item->value = joined(item->value, item->parts[i].value);
	return 0;
}

static struct weir_stream *expand(void *t, struct weir_item *item)
{
	int64_t from = item->value;

	return weir_stream_map_future(weir_stream_range(from, from + from % 3),
				      2, map_later, t);
}

static int replace(void *pass, int error, struct weir_item *item)
{
	CHECK_EQ(INJECTED, error);
	item->value = RECOVERED;
	return pass ? 1 : 0;
}

/* The reference */

static void add(struct model *m, int64_t value, uint64_t messages)
{
	CHECK(m->count < EVENTS_MAX);
	m->events[m->count++] = (struct event){ value, messages };
}

static void cut_off(struct trial *t, const struct model *m, size_t from)
{
	t->cut = true;
	for (; from < m->count; from++)
		t->undone |= m->events[from].messages;
}

static void model_batch(const struct model *in, struct model *out, size_t size,
			bool alike)
{
	for (size_t i = 0; i < in->count;) {
		const struct event *first = &in->events[i++];
		struct event batch = *first;

		if (batch.value >= 0)
			batch.value = joined(0, batch.value);
		for (size_t n = 1;
		     first->value >= 0 && n < size && i < in->count; n++, i++) {
			const struct event *e = &in->events[i];

			if (e->value < 0 ||
			    (alike && e->value % 2 != first->value % 2))
				break;
			batch.value = joined(batch.value, e->value);
			batch.messages |= e->messages;
		}
		add(out, batch.value, batch.messages);
	}
}

static void model_zip(struct trial *t, const struct model *a,
		      const struct model *b, struct model *out)
{
	size_t i = 0, j = 0;

	for (; i < a->count; i++) {
		const struct event *e = &a->events[i];

		if (e->value < 0) {
			add(out, e->value, e->messages);
			continue;
		}
		for (; j < b->count && b->events[j].value < 0; j++)
			add(out, b->events[j].value, b->events[j].messages);
		if (j == b->count)
			break;
		add(out, joined(joined(0, e->value), b->events[j].value),
		    e->messages | b->events[j].messages);
		j++;
	}
	cut_off(t, a, i);
	cut_off(t, b, j);
}

enum kind {
	MAP,
	MAP_ON,
	MAP_FUTURE,
	FILTER,
	FILTER_MAP,
	FLATTEN,
	TAKE,
	TAKE_WHILE,
	REPLACE,
	SKIP,
	FUSE,
	BATCH,
	BATCH_WHILE,
	CONCAT,
	ZIP,
	STEPS
};

/* For the steps that see one event at a time. Returns false to end before it. */
static bool model_event(struct trial *t, enum kind step, struct event e,
			struct model *out)
{
	if (e.value < 0 && step == SKIP) {
		t->undone |= e.messages;
	} else if (e.value < 0) {
		add(out, step == REPLACE ? RECOVERED : e.value, e.messages);
	} else if (step <= MAP_FUTURE) {
		add(out, mapped(e.value), e.messages);
	} else if (step <= FILTER_MAP && kept(e.value) > 0) {
		add(out, step == FILTER ? e.value : mix(e.value), e.messages);
	} else if (step <= FILTER_MAP && !kept(e.value)) {
		t->dropped |= e.messages;
	} else if (step <= FILTER_MAP) {
		add(out, INJECTED, e.messages);
	} else if (step == FLATTEN) {
		t->shared |= e.messages;
		for (int i = 0; i < e.value % 3; i++)
			add(out, mapped(e.value + i), e.messages);
	} else if (step == TAKE_WHILE && goes_on(e.value) <= 0) {
		if (!goes_on(e.value))
			return false;
		add(out, INJECTED, e.messages);
	} else {
		add(out, e.value, e.messages);
	}
	return true;
}

static void model_step(struct trial *t, enum kind step, size_t n,
		       const struct model *in, struct model *out)
{
	size_t i = 0, items = 0;
	bool failed = false;

	for (; i < in->count; i++) {
		if ((step == TAKE && items == n) || (step == FUSE && failed) ||
		    !model_event(t, step, in->events[i], out))
			break;
		failed = in->events[i].value < 0;
		items += !failed;
	}
	if (i < in->count || step == TAKE || step == FUSE)
		cut_off(t, in, i);
}

/* Chains */

static struct weir_stream *random_source(struct trial *t, struct model *out)
{
	unsigned int count = roll(t, SOURCE_MAX + 1), index = t->queue_count;
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = SOURCE_MAX,
		.msg_size = sizeof(int),
		.max_deliveries = 1,
		.flags = t->flags,
	};
	int from = roll(t, 1000);

	if (!roll(t, 12)) {
		add(out, INJECTED, 0);
		return weir_stream_error(INJECTED);
	}
	if (roll(t, 2) || index == QUEUES_MAX) {
		for (unsigned int i = 0; i < count; i++)
			add(out, from + i, 0);
		return weir_stream_range(from, from + count);
	}
	CHECK_EQ(0, weir_queue_create(t->w, NULL, &opts, &t->queues[index]));
	for (unsigned int i = 0; i < count; i++) {
		int number = from * SOURCE_MAX + i;

		put_number(t->queues[index], number);
		add(out, number, 1ULL << (index * SOURCE_MAX + i));
	}
	CHECK_EQ(0, weir_queue_terminate(t->queues[index]));
	t->sent[t->queue_count++] = count;
	return numbers_of(t->queues[index]);
}

static struct weir_stream *add_step(struct trial *t, struct weir_stream *s,
				    enum kind step, size_t n)
{
	switch (step) {
	case MAP:
		return weir_stream_map(s, map, t);
	case MAP_ON:
		return weir_stream_map_on(s, t->ex, n + 1, map, t);
	case MAP_FUTURE:
		return weir_stream_map_future(s, n + 1, map_later, t);
	case FILTER:
		return weir_stream_filter(s, keep, t);
	case FILTER_MAP:
		return weir_stream_filter_map(s, keep_mixed, t);
	case FLATTEN:
		return weir_stream_flatten_ahead(s, n + 1, expand, t);
	case TAKE:
		return weir_stream_take(s, n);
	case TAKE_WHILE:
		return weir_stream_take_while(s, go_on, t);
	case REPLACE:
	case SKIP:
		return weir_stream_recover(s, replace, step == SKIP ? NULL : t);
	case FUSE:
		return weir_stream_fuse(s);
	case BATCH:
		return weir_stream_map(weir_stream_batch(s, n + 1), join_parts,
				       t);
	default:
		return weir_stream_map(weir_stream_batch_while(s, n + 1, fits,
							       t),
				       join_parts, t);
	}
}

static struct weir_stream *random_chain(struct trial *t, unsigned int depth,
					struct model *out)
{
	enum kind step = roll(t, STEPS);
	struct weir_stream *s, *other;
	size_t n = roll(t, 6);
	struct model in, more;

	out->count = 0;
	if (!depth)
		return random_source(t, out);
	s = random_chain(t, depth - 1, &in);
	if (step < BATCH)
		model_step(t, step, n, &in, out);
	else if (step < CONCAT)
		model_batch(&in, out, n + 1, step == BATCH_WHILE);
	if (step < CONCAT)
		return add_step(t, s, step, n);

	other = random_chain(t, roll(t, depth), &more);
	if (step == ZIP) {
		model_zip(t, &in, &more, out);
		return weir_stream_map(weir_stream_zip(s, other), join_parts,
				       t);
	}
	model_step(t, CONCAT, 0, &in, out);
	model_step(t, CONCAT, 0, &more, out);
	return weir_stream_concat(s, other);
}

/* Ends. Each returns how many of the events it got to. */

struct reading {
	const struct model *model;
	size_t seen;
	size_t fail_at;
};

static int compare(void *arg, const struct weir_item *item)
{
	struct reading *r = arg;

	CHECK(r->seen < r->model->count);
	CHECK_EQ(r->model->events[r->seen].value, item->value);
	if (r->seen == r->fail_at)
		return INJECTED;
	r->seen++;
	return 0;
}

static size_t end_by_next(struct trial *t, struct weir_stream *s,
			  const struct model *m, size_t stop)
{
	struct weir_future *f;
	struct weir_item item;
	size_t i = 0;

	for (; i < stop && i <= m->count; i++) {
		int ret = weir_stream_next(s, &item, 0);

		if (ret == -EAGAIN && roll(t, 2)) {
			CHECK_EQ(0, weir_stream_next_async(t->w, s, &item, &f));
			ret = outcome(f);
		} else if (ret == -EAGAIN) {
			ret = weir_stream_next(s, &item, PATIENCE);
		}
		CHECK_EQ(i < m->count, ret != 0);
		if (ret)
			CHECK_EQ(m->events[i].value,
				 ret < 0 ? ret : item.value);
		weir_item_ack(&item);
	}
	weir_stream_close(s);
	return i;
}

static size_t end_by_for_each(struct trial *t, struct weir_stream *s,
			      const struct model *m, size_t stop)
{
	struct reading r = { .model = m, .fail_at = stop };
	int way = roll(t, 3);
	struct weir_future *f;
	int64_t ret;

	if (way) {
		CHECK_EQ(0,
			 weir_stream_for_each_async(t->w, s, compare, &r, &f));
		for (int i = roll(t, 4); way == 2 && i; i--)
			weir_future_poll(f);
		if (way == 2)
			weir_future_cancel(f);
		ret = outcome(f);
	} else {
		ret = weir_stream_for_each(s, compare, &r);
	}
	if (way == 2 && ret == -ECANCELED)
		return r.seen;
	if (r.seen == m->count) {
		CHECK_EQ(m->count, ret);
		return m->count + 1;
	}
	CHECK_EQ(INJECTED, ret);
	CHECK(r.seen == stop || m->events[r.seen].value < 0);
	return r.seen;
}

/* Closes the queues, and returns the messages that were acknowledged. */
static uint64_t acknowledged(struct trial *t)
{
	uint64_t acked = 0;

	for (unsigned int i = 0; i < t->queue_count; i++) {
		uint64_t left = (1U << t->sent[i]) - 1;
		struct weir_queue *q = t->queues[i];
		int number;

		CHECK_EQ(0, stat_of(q).held);
		CHECK_EQ(0, stat_of(q).waiting_receivers);
		CHECK(weir_queue_requeue(q, SOURCE_MAX) >= 0);
		while ((number = get_number(q, 0)) >= 0)
			left ^= 1U << (number % SOURCE_MAX);
		acked |= left << (i * SOURCE_MAX);
		weir_queue_close(q);
	}
	return acked;
}

static void run_trial(struct trial *t)
{
	struct model m;
	struct weir_stream *s = random_chain(t, 1 + roll(t, 6), &m);
	size_t stop = roll(t, 2) ? SIZE_MAX : roll(t, m.count + 1);
	size_t reached = roll(t, 2) ? end_by_next(t, s, &m, stop) :
				      end_by_for_each(t, s, &m, stop);
	uint64_t acked = acknowledged(t), due = 0;

	CHECK_EQ(0, t->attached);
	if (reached <= m.count)
		cut_off(t, &m, reached);
	for (size_t i = 0; i < reached && i < m.count; i++)
		*(m.events[i].value < 0 ? &t->undone : &due) |=
			m.events[i].messages;
	/* After a cut, nobody knows how far a filter or an inner stream got. */
	due = t->cut ? due & ~t->shared : due | t->dropped | t->shared;
	CHECK_EQ(0, acked & t->undone);
	CHECK_EQ(0, due & ~t->undone & ~acked);
}

TEST_F(future, random_chains_agree_with_the_reference)
{
	struct weir_executor_opts opts = { WEIR_FIXED(2), .capacity = 2 };
#ifdef LOCAL_ONLY
	unsigned int rounds = usual_or_torture(2000, 200000);
#else
	unsigned int rounds = usual_or_torture(scaled(150), 15000);
#endif
	struct weir_executor *ex;

	ASSERT_EQ(0, weir_executor_create(self->w, NULL, &opts, &ex));
	for (unsigned int seed = 1; seed <= rounds; seed++) {
		struct trial t = {
			.seed = seed,
			.w = self->w,
			.ex = ex,
			.flags = variant->door->flags,
		};

		run_trial(&t);
	}
	weir_executor_close(ex);
}

TEST_HARNESS_MAIN
