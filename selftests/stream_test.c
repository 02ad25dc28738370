// SPDX-License-Identifier: GPL-2.0-only
/* Streams of ready items: sources, ends, bad arguments, and what they cost. */
#include "stream_util.h"

static int count_up(void *calls, struct weir_item *item)
{
	item->value = ++*(int *)calls;
	return 0;
}

static int halve(void *arg, int64_t *state, struct weir_item *item)
{
	item->value = *state;
	*state /= 2;
	return item->value > 0;
}

static int is_above(void *limit, const struct weir_item *item)
{
	return item->value > *(int *)limit;
}

static struct weir_stream *unbatch(void *arg, struct weir_item *batch)
{
	return weir_stream_items(batch->parts, batch->count);
}

TEST(sources)
{
	struct weir_item nine = { .value = 9 };
	int numbers[] = { 4, 5, 6 }, calls = 0;

	EXPECT_EQ(0, weir_stream_consume(weir_stream_empty()));
	EXPECT_EQ(0, weir_stream_consume(weir_stream_range(5, -5)));
	EXPECT_EQ(0, weir_stream_consume(weir_stream_array(NULL, 0, 1)));
	EXPECT_EQ(0, weir_stream_consume(weir_stream_futures(NULL, 0)));
	CHECK_GIVES(weir_stream_once(&nine), 9);
	CHECK_GIVES(weir_stream_error(-EIO), -EIO);
	CHECK_GIVES(weir_stream_take(weir_stream_repeat(&nine), 3), 9, 9, 9);
	CHECK_GIVES(weir_stream_map(weir_stream_array(numbers, 3, sizeof(int)),
				    read_number, NULL),
		    4, 5, 6);
	CHECK_GIVES(weir_stream_unfold(9, halve, NULL), 9, 4, 2, 1);
	CHECK_GIVES(weir_stream_take(weir_stream_generate(count_up, &calls), 2),
		    1, 2);
	EXPECT_EQ(2, calls);
	CHECK_GIVES(weir_stream_flatten(
			    weir_stream_batch(weir_stream_range(1, 4), 2),
			    unbatch, NULL),
		    1, 2, 3);
}

static int every_other(void *arg, int64_t *state, struct weir_item *item)
{
	item->value = ++*state;
	return *state % 2;
}

TEST(only_a_fused_stream_stays_ended)
{
	CHECK_GIVES(weir_stream_unfold(0, every_other, NULL), 1, -EPIPE, 3);
	CHECK_GIVES(weir_stream_fuse(weir_stream_unfold(0, every_other, NULL)),
		    1, -EPIPE);
}

static int spell(void *arg, struct weir_item *item)
{
	char *text = weir_item_alloc(item, 2);

	CHECK(text);
	text[0] = 'a' + item->value;
	text[1] = 0;
	return 0;
}

static struct weir_stream *letters(int count)
{
	return weir_stream_map(weir_stream_range(0, count), spell, NULL);
}

TEST(collect_copies_bytes_and_parts)
{
	struct weir_item all;

	ASSERT_EQ(13, weir_stream_collect(weir_stream_batch(letters(26), 2), 13,
					  &all));
	for (int i = 0; i < 26; i++)
		EXPECT_EQ('a' + i, *(char *)all.parts[i / 2].parts[i % 2].data);
	weir_item_ack(&all);

	EXPECT_EQ(-E2BIG, weir_stream_collect(letters(26), 3, &all));
	EXPECT_TRUE(error_mentions("more than 3 items"));
	ASSERT_EQ(3, all.count);
	EXPECT_STREQ("c", all.parts[2].data);
	weir_item_ack(&all);
}

TEST(found_item_outlives_its_stream)
{
	struct weir_item item;
	int limit = 3;

	ASSERT_EQ(1, weir_stream_find(letters(9), is_above, &limit, &item));
	EXPECT_STREQ("e", item.data);
	weir_item_ack(&item);
	EXPECT_EQ(0, weir_stream_find(letters(4), is_above, &limit, &item));
	weir_item_ack(&item);
}

TEST_F(future, ends_as_futures)
{
	struct weir_future *fold, *collect, *find;
	struct weir_item all, item;
	int64_t sum = 100;
	int limit = 1;

	ASSERT_EQ(0, weir_stream_fold_async(self->w, letters(5), &sum,
					    add_value, NULL, &fold));
	ASSERT_EQ(0, weir_stream_collect_async(self->w, letters(2), 9, &all,
					       &collect));
	ASSERT_EQ(0, weir_stream_find_async(self->w, letters(9), is_above,
					    &limit, &item, &find));
	EXPECT_EQ(5, outcome(fold));
	EXPECT_EQ(110, sum);
	ASSERT_EQ(2, outcome(collect));
	EXPECT_STREQ("b", all.parts[1].data);
	ASSERT_EQ(1, outcome(find));
	EXPECT_STREQ("c", item.data);
	weir_item_ack(&all);
	weir_item_ack(&item);
}

static int forgive(void *arg, int error, struct weir_item *item)
{
	return 0;
}

/* The error passes every kind of step, even a "recover", and keeps its sentence. */
static void check_refused(struct weir_stream *s, int error, const char *text)
{
	s = weir_stream_recover(weir_stream_batch(s, 0), forgive, NULL);
	s = weir_stream_zip(letters(1), weir_stream_concat(s, letters(1)));
	CHECK_EQ(error, weir_stream_check(s));
	CHECK_EQ(error, weir_stream_consume(s));
	CHECK(error_mentions(text));
}

TEST(only_the_end_needs_checking)
{
	struct weir_stream *s = letters(1);

	check_refused(weir_stream_map(letters(1), NULL, NULL), -EINVAL,
		      "callback is null");
	check_refused(weir_stream_fuse(NULL), -EINVAL, "stream is null");
	check_refused(weir_stream_queue(NULL), -EINVAL, "queue is null");
	check_refused(weir_stream_error(0), -EINVAL, "negative");
	check_refused(weir_stream_array("", SIZE_MAX, 2), -EINVAL, "no array");
	check_refused(weir_stream_batch(letters(1), SIZE_MAX), -EINVAL,
		      "from 1 to");
	check_refused(weir_stream_flatten_ahead(letters(1), 0, unbatch, NULL),
		      -EINVAL, "from 1 to");
	check_refused(weir_stream_map_on(letters(1), NULL, 1, spell, NULL),
		      -EINVAL, "executor is null");
	EXPECT_EQ(-EINVAL, weir_stream_next(s, NULL, 0));
	check_refused(weir_stream_zip(s, s), -EINVAL, "itself");
	EXPECT_EQ(-EINVAL, weir_stream_consume_async(NULL, letters(1), NULL));
}

static struct weir_stream *recurse(void *arg, struct weir_item *item)
{
	return weir_stream_flatten(weir_stream_once(item), recurse, NULL);
}

TEST(depth_has_a_limit_but_concatenation_none)
{
	struct weir_stream *s = weir_stream_empty();

	for (int i = 0; i < WEIR_STREAM_DEPTH_MAX; i++)
		s = weir_stream_fuse(s);
	EXPECT_EQ(0, weir_stream_check(s));
	check_refused(weir_stream_fuse(s), -E2BIG, "at most 256 steps");
	EXPECT_EQ(-E2BIG,
		  weir_stream_consume(recurse(NULL, &(struct weir_item){})));

	s = weir_stream_empty();
	for (int i = 1; i <= 5000; i++) {
		s = weir_stream_concat(s,
				       weir_stream_range(4999 + i, 5000 + i));
		s = weir_stream_concat(weir_stream_range(5000 - i, 5001 - i),
				       s);
	}
	for (int i = 0; i < 9000; i++)
		ASSERT_EQ(i, next_value(s, 0));
	weir_stream_close(s);
}

static size_t allocations;

/* The sanitizers have allocators of their own, and are slow. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MANY 100000
#else
#ifdef LOCAL_ONLY
#define MANY 10000000
#else
#define MANY 100000
#endif

/* The C library's allocator has this name too. */
void *real_malloc(size_t size) __asm__("__libc_malloc");

void *malloc(size_t size)
{
	allocations++;
	return real_malloc(size);
}
#endif

static int check_frame(void *frame, const struct weir_item *item)
{
	void **first = frame;

	*first = *first ?: __builtin_frame_address(0);
	CHECK(*first == __builtin_frame_address(0));
	return 0;
}

TEST_F(future, ready_items_use_neither_stack_nor_heap)
{
	struct weir_stream *s = weir_stream_range(0, MANY);
	struct weir_future *f;
	void *frame = NULL;
	int limit = MANY / 2 - 1;
	size_t before;

	s = weir_stream_map_future(s, 4, is_ready, NULL);
	s = weir_stream_filter(s, is_above, &limit);
	s = weir_stream_batch(
		weir_stream_zip(s, weir_stream_range(0, WEIR_FOREVER)), 100);
	before = allocations;
	ASSERT_EQ(0, weir_stream_for_each_async(self->w, s, check_frame, &frame,
						&f));
	EXPECT_EQ(MANY / 200, outcome(f));
	EXPECT_LT(allocations - before, 150);
}

TEST_HARNESS_MAIN
