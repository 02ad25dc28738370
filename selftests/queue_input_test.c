// SPDX-License-Identifier: GPL-2.0-only
/* Bad input to the library gets an errno and a sentence, and changes nothing. */
#include "queue_fixture.h"

#define TOO_BIG ((1 << 24) + 1)
/* Cut to 32 bits, this would be 1. */
#define TOO_WIDE ((1ULL << 32) + 1)

static void check_failure(int wanted, long got, const char *words)
{
	if (got != wanted || !strstr(weir_last_error(), words))
		FAIL("wanted %d and \"%s\", got %ld", wanted, words, got);
}

static void check_refused(struct weir *w, const void *opts, int error,
			  const char *words)
{
	struct weir_queue *q = NULL;

	check_failure(error, weir_queue_create(w, NULL, opts, &q), words);
	CHECK(!q);
}

TEST_F(door, bad_options)
{
	static const struct {
		const char *words;
		struct weir_queue_opts opts;
	} cases[] = {
		{ "capacity", { .capacity = TOO_BIG } },
		{ "capacity", { .capacity = TOO_WIDE } },
		{ "capacity", { .capacity = UINT64_MAX } },
		{ "capacity", { .max_capacity = TOO_WIDE } },
		{ "above the maximum", { .capacity = 3, .max_capacity = 2 } },
		{ "message size", { .msg_size = TOO_BIG } },
		{ "message size", { .msg_size = TOO_WIDE } },
		{ "priorities", { .priorities = 9 } },
		{ "policy", { .overflow = WEIR_OVERFLOW_DISCARD_OLDEST + 1 } },
		{ "lease", { .lease_ns = -1 } },
		{ "flags", { .flags = 1U << 31 } },
		{ "flags", { .flags = WEIR_TERMINATED } },
		{ "mode", { .mode = 0700 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct weir_queue_opts opts = cases[i].opts;

		opts.size = sizeof(opts);
		check_refused(self->w, &opts, -EINVAL, cases[i].words);
	}
}

TEST_F(door, more_memory_than_there_is)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = 1 << 24,
		.msg_size = 1 << 24,
	};

	if (variant->sender->local)
		check_refused(self->w, &opts, -ENOMEM, "memory");
	else
		check_refused(self->w, &opts, -EDQUOT, "max_user_bytes");
}

TEST_F(door, unfit_dead_letter_queue)
{
	struct weir_queue_opts opts = { .size = sizeof(opts) };

	CREATE(.capacity = 1);
	opts.dead_letter = self->q;
	opts.msg_size = NUMBERED_SIZE + 1;
	check_refused(self->w, &opts, -EINVAL, "too small");
}

TEST_F(door, options_of_older_and_newer_programs)
{
	struct {
		struct weir_queue_opts known;
		uint64_t unknown;
	} opts = { .known = { .capacity = 3, .priorities = 2 } };
	struct weir_queue *q;

	check_refused(self->w, &opts, -EINVAL, "size field");
	opts.known.size = SIZE_MAX;
	check_refused(self->w, &opts, -EINVAL, "size field");

	opts.known.size = offsetof(struct weir_queue_opts, msg_size);
	ASSERT_EQ(0, weir_queue_create(self->w, NULL, &opts.known, &q));
	use_queue(self, variant, q);
	EXPECT_EQ(3, stat_of(q).capacity);
	EXPECT_EQ(1, stat_of(q).priorities);
	EXPECT_EQ(4096, stat_of(q).msg_size);

	opts.known.size = sizeof(opts);
	ASSERT_EQ(0, weir_queue_create(self->w, NULL, &opts.known, &q));
	use_queue(self, variant, q);
	EXPECT_EQ(2, stat_of(q).priorities);
	opts.unknown = 1;
	check_refused(self->w, &opts, -E2BIG, "too old");
}

TEST_F(door, stat_writes_no_more_than_its_size)
{
	struct weir_queue_stat stat = { .max_capacity = 77 };

	CREATE(.capacity = 3);
	check_failure(-EINVAL, weir_queue_stat(self->q, &stat), "size field");
	stat.size = offsetof(struct weir_queue_stat, max_capacity);
	ASSERT_EQ(0, weir_queue_stat(self->q, &stat));
	EXPECT_EQ(3, stat.capacity);
	EXPECT_EQ(77, stat.max_capacity);
}

TEST_F(door, bad_settings_change_none)
{
	const uint32_t both = WEIR_SET_CAPACITY | WEIR_SET_OVERFLOW;
	const uint32_t reject = WEIR_OVERFLOW_REJECT;
	struct weir_settings unsized = { .fields = both, .capacity = 1 };
	struct weir_queue *q;

	CREATE(.capacity = 2, .max_capacity = 4);
	q = self->tx.q;
	check_failure(-EINVAL, set_queue(q, both, 0, reject), "from 1 to 4");
	check_failure(-EINVAL, set_queue(q, both, 3, 99), "policy");
	check_failure(-EINVAL, set_queue(q, both, 5, reject), "from 1 to 4");
	check_failure(-EINVAL, set_queue(q, both | 1U << 31, 3, reject),
		      "unknown");
	check_failure(-EINVAL, set_queue(q, both, TOO_WIDE, reject),
		      "from 1 to 4");
	check_failure(-EINVAL, weir_queue_set(q, &unsized), "size field");
	check_failure(-EINVAL, weir_queue_set(q, NULL), "null");
	ASSERT_EQ(0, set_queue(q, 0, 3, reject));
	check_room(self, 2);
}

TEST_F(door, huge_lengths)
{
	char bytes[NUMBERED_SIZE] = "";

	CREATE(.capacity = 1, .priorities = 8);
	ASSERT_EQ(-EMSGSIZE, door_send(&self->tx, bytes, SIZE_MAX, 0));
	ASSERT_EQ(-EMSGSIZE, door_send(&self->tx, bytes, TOO_WIDE, 0));
	ASSERT_EQ(-EINVAL,
		  door_send_priority(&self->tx, bytes, 1, UINT32_MAX, 0));
	CHECK_COUNTS(self->q);
	ASSERT_EQ(0, door_send(&self->tx, bytes, 2, 0));
	ASSERT_EQ(2, door_recv(&self->rx, bytes, TOO_WIDE, 0));
}

TEST_F(door, null_buffers)
{
	struct weir_msg msg = { .len = 1, .size = NUMBERED_SIZE };

	CREATE(.capacity = 3);
	numbered_fill(&self->tx, 1, 2);
	ASSERT_EQ(-EFAULT, door_send(&self->tx, NULL, 1, WEIR_FOREVER));
	EXPECT_TRUE(explains(&self->tx, "pointer"));
	ASSERT_EQ(-EFAULT, door_send_batch(&self->tx, &msg, 1, 0));
	ASSERT_EQ(-EFAULT, door_recv(&self->rx, NULL, NUMBERED_SIZE, 0));
	ASSERT_EQ(-EFAULT, door_recv_batch(&self->rx, &msg, 1, 0));
	CHECK_COUNTS(self->q, .sent = 2, .queued = 2);
	numbered_drain(&self->rx, 1, 2);
	check_room(self, 3);
}

TEST_F(door, null_messages_and_results)
{
	struct weir_queue *q, *dup = NULL;

	CREATE(.capacity = 2);
	numbered_fill(&self->tx, 1, 1);
	q = self->rx.q;
	EXPECT_EQ(-EFAULT, weir_queue_take(q, NULL, 0));
	EXPECT_EQ(-EFAULT, weir_queue_ack(q, NULL));
	EXPECT_EQ(-EFAULT, weir_queue_nack(q, NULL, 0));
	EXPECT_EQ(-EFAULT, weir_queue_untake(q, NULL));
	EXPECT_EQ(-EFAULT, weir_queue_reserve(q, NULL, 0));
	EXPECT_EQ(-EFAULT, weir_queue_commit(q, NULL));
	EXPECT_EQ(-EFAULT, weir_queue_abort(q, NULL));
	EXPECT_EQ(-EFAULT, weir_queue_peek(q, NULL));
	EXPECT_EQ(-EFAULT, weir_queue_send_batch(q, NULL, 1, 0));
	EXPECT_EQ(-EFAULT, weir_queue_recv_batch(q, NULL, 1, 0));
	EXPECT_EQ(-EFAULT, weir_queue_take_batch(q, NULL, 1, 0));
	EXPECT_EQ(-EFAULT, weir_queue_ack_batch(q, NULL, 1));
	EXPECT_EQ(-EINVAL, weir_queue_stat(q, NULL));
	check_failure(-EINVAL, weir_queue_create(self->w, NULL, NULL, NULL),
		      "null");
	check_failure(-EINVAL, weir_queue_dup(q, 1U << 31, &dup), "flags");
	check_failure(-EINVAL, weir_queue_dup(q, 0, NULL), "null");
	EXPECT_EQ(NULL, dup);
	CHECK_COUNTS(self->q, .sent = 1, .queued = 1);
}

TEST_HARNESS_MAIN
