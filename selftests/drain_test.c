// SPDX-License-Identifier: GPL-2.0-only
/* Drains: what reaches the file, whoever dies and whatever the disk does. */
#include "buffers.h"
#include "drains.h"
#include "scene_fixtures.h"

TEST_F(once, lines_and_raw_bytes_are_appended)
{
	struct weir_drain_opts raw = { .size = sizeof(raw),
				       .flags = WEIR_DRAIN_RAW };
	struct weir_drain_stat stat;
	int fd = log_create();

	scene_create(NULL, OPTS());
	ASSERT_EQ(4, pwrite(fd, "old\n", 4, 0));
	ASSERT_EQ(0, weir_queue_send(scene.q, "before", 6, 0));
	ASSERT_EQ(0, weir_drain_start(scene.q, fd, NULL));
	ASSERT_EQ(0, weir_queue_send(scene.q, "", 0, PATIENCE));
	ASSERT_EQ(0, weir_queue_send(scene.q, "12345678", 8, PATIENCE));
	drain_flush();
	ASSERT_EQ(0, weir_drain_start(scene.q, fd, &raw));
	for (size_t len = 0; len < 4; len++)
		ASSERT_EQ(0, weir_queue_send(scene.q, "abc", len, PATIENCE));
	drain_flush();
	ASSERT_STREQ("old\nbefore\n\n12345678\naababc", log_text(fd));

	stat = drain_stat();
	ASSERT_EQ(WEIR_DRAIN_RUNNING, stat.state);
	ASSERT_EQ(WEIR_DRAIN_RAW, stat.flags);
	ASSERT_EQ(7, stat.messages);
	ASSERT_EQ(23, stat.bytes);
	ASSERT_EQ(0, stat.syncs);
	ASSERT_EQ(7, stat_of(scene.q).acked);
	ASSERT_EQ(0, strncmp(stat.path, "/tmp/", 5));
}

TEST_F(once, message_larger_than_a_batch)
{
	static char big[300000];
	int fd = drain_create(NULL, OPTS(.msg_size = sizeof(big)));

	memset(big, 'x', sizeof(big));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, weir_queue_send(scene.q, big, sizeof(big), 0));
	drain_flush();
	ASSERT_EQ(3 * (sizeof(big) + 1), log_size(fd));
	ASSERT_EQ(sizeof(big), strspn(log_text(fd), "x"));
}

static _Atomic unsigned int *accepted;
static int shared_log;

static void send_for_ever(void)
{
	for (unsigned int number = 0;; atomic_store(accepted, ++number))
		lines_send(number, 1);
}

static void log_for_ever(void)
{
	scene_create(NULL, OPTS(.capacity = 4096, .msg_size = LINE_SIZE));
	CHECK_EQ(0, weir_drain_start(scene.q, shared_log, NULL));
	send_for_ever();
}

TEST_F(once, anonymous_queue_outlives_its_killed_user)
{
	uint64_t seed = 1;

	accepted = shared_memory(sizeof(*accepted));
	for (int round = 0; round < 6; round++) {
		unsigned int lines, enough = 1 + random_below(&seed, 9000);
		int signal = round % 2 ? SIGKILL : SIGSEGV;
		pid_t logger;

		*accepted = 0;
		shared_log = log_create();
		logger = actor_start(log_for_ever);
		WAIT_UNTIL(*accepted >= enough);
		ASSERT_EQ(0, kill(logger, signal));
		ASSERT_EQ(128 + signal, child_reap(logger));
		lines = lines_in(log_await_release(shared_log), 0);
		ASSERT_GE(lines, *accepted);
		ASSERT_LE(lines, *accepted + 1);
	}
}

TEST_F(once, flush_and_rotation_keep_up_with_a_stream)
{
	int fd = drain_create(NULL, OPTS(.capacity = 256));
	unsigned int lines = 0, before;
	pid_t sender;

	accepted = shared_memory(sizeof(*accepted));
	sender = actor_start(send_for_ever);
	for (int round = 0; round < 12; round++) {
		int next = log_create();

		WAIT_UNTIL(*accepted > lines);
		before = *accepted;
		drain_flush();
		ASSERT_GE(lines + log_size(fd) / LINE_SIZE, before);
		if (round % 3 == 2)
			ASSERT_EQ(0, weir_drain_stop(scene.q));
		if (round == 11)
			child_kill(sender);
		ASSERT_EQ(0, weir_drain_start(scene.q, next, NULL));
		lines += lines_in(fd, lines);
		close(fd);
		fd = next;
	}
	drain_flush();
	ASSERT_EQ(stat_of(scene.q).sent, lines + lines_in(fd, lines));
}

/* Leaves the drain with part of a line in its file, and 300 lines sent. */
static int stall_on_full_disk(const char *name)
{
	int fd = small_disk_log();

	scene_create(name, OPTS(.capacity = 512, .msg_size = LINE_SIZE));
	CHECK_EQ(0, weir_drain_start(scene.q, fd, NULL));
	lines_send(0, 300);
	CHECK_EQ(-ENOSPC, weir_drain_flush(scene.q, PATIENCE));
	CHECK_SAYS("No space left");
	CHECK(log_size(fd) % LINE_SIZE);
	return fd;
}

TEST_F(once, full_disk_keeps_messages_and_resumes)
{
	int fd = stall_on_full_disk(SCENE_NAME);
	struct weir_queue_stat queue = stat_of(scene.q);
	struct weir_drain_stat stat = drain_stat();

	ASSERT_EQ(WEIR_DRAIN_STALLED, stat.state);
	ASSERT_EQ(-ENOSPC, stat.error);
	ASSERT_EQ(log_size(fd) / LINE_SIZE, stat.messages);
	ASSERT_EQ(stat.messages, queue.acked);
	ASSERT_EQ(300, queue.acked + queue.held + queue.queued);
	ASSERT_EQ(0, weir_queue_terminate(scene.q));
	ASSERT_EQ(-ENOTEMPTY, weir_unlink(scene.w, SCENE_NAME, 0));

	small_disk_grow();
	WAIT_UNTIL(drain_stat().state == WEIR_DRAIN_ENDED);
	ASSERT_EQ(300, lines_in(fd, 0));
	ASSERT_EQ(0, drain_stat().error);
	ASSERT_EQ(-ENOSPC, drain_stat().last_error);
	drain_flush();
	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, 0));
}

TEST_F(once, leaving_a_full_disk_leaves_whole_lines)
{
	int full = stall_on_full_disk(NULL), next = log_create();
	unsigned int lines;

	ASSERT_EQ(0, weir_drain_start(scene.q, next, NULL));
	drain_flush();
	lines = lines_in(full, 0);
	ASSERT_EQ(300 - lines, lines_in(next, lines));
	ASSERT_EQ(0, stat_of(scene.q).redelivered);
}

TEST_F(once, emptied_file_gets_the_torn_line_whole)
{
	int fd = stall_on_full_disk(NULL);
	unsigned int lost = drain_stat().messages;

	ASSERT_EQ(0, ftruncate(fd, 0));
	small_disk_grow();
	drain_flush();
	ASSERT_EQ(300 - lost, lines_in(fd, lost));
}

TEST_F(once, stop_returns_what_is_not_written)
{
	int fd = stall_on_full_disk(NULL);
	struct weir_msg msg;

	ASSERT_EQ(0, weir_drain_stop(scene.q));
	for (unsigned int number = lines_in(fd, 0); number < 300; number++) {
		ASSERT_EQ(0, weir_queue_take(scene.q, &msg, 0));
		ASSERT_EQ(number, strtoul(msg.data, NULL, 10));
		ASSERT_EQ(1, msg.deliveries);
	}
	ASSERT_EQ(-ENXIO, weir_drain_stop(scene.q));
	ASSERT_EQ(-ENXIO, weir_drain_flush(scene.q, PATIENCE));
	CHECK_SAYS("no drain");
}

TEST_F(once, forced_removal_ends_a_stalled_drain)
{
	int fd = stall_on_full_disk(SCENE_NAME);

	ASSERT_EQ(0, weir_unlink(scene.w, SCENE_NAME, WEIR_FORCE));
	ASSERT_EQ(-EIDRM, weir_drain_start(scene.q, fd, NULL));
	scene_create(NULL, OPTS());
	ASSERT_LT(lines_in(log_await_release(fd), 0), 300);
}

TEST_F(once, orphan_waits_for_room)
{
	int fd = stall_on_full_disk(NULL);

	scene_create(NULL, OPTS());
	sleep_ns(30 * MILLISECOND);
	small_disk_grow();
	ASSERT_EQ(300, lines_in(log_await_release(fd), 0));
}

TEST_F(once, abandoned_subscription_gets_what_its_topic_held_up)
{
	struct weir_queue_opts opts = { .size = sizeof(opts), .capacity = 512 };
	int fd = small_disk_log();
	struct weir_queue *q;

	ASSERT_EQ(0, weir_topic_create(scene.w, NULL, &opts, &scene.topic));
	opts.capacity = 8;
	ASSERT_EQ(0, weir_topic_subscribe(scene.topic, NULL, &opts, &q));
	ASSERT_EQ(0, weir_drain_start(q, fd, NULL));
	scene.q = weir_topic_queue(scene.topic);
	ASSERT_EQ(-EPROTOTYPE, weir_drain_start(scene.q, fd, NULL));
	lines_send(0, 300);
	weir_queue_close(q);
	weir_topic_close(scene.topic);
	small_disk_grow();
	ASSERT_EQ(300, lines_in(log_await_release(fd), 0));
}

TEST_F(once, flush_covers_every_priority_through_growth)
{
	int fd = drain_create(NULL,
			      OPTS(.capacity = 2, .max_capacity = 4096,
				   .priorities = 3, .flags = WEIR_ELASTIC));

	for (int i = 1; i <= 2000; i++) {
		ASSERT_EQ(0,
			  weir_queue_send_priority(scene.q, "x", 1, i % 3, 0));
		if (i % 250)
			continue;
		drain_flush();
		ASSERT_EQ(2 * i, log_size(fd));
	}
}

TEST_F(once, sync_policies)
{
	struct weir_drain_opts opts = { .size = sizeof(opts),
					.flags = WEIR_DRAIN_SYNC };
	int fd = drain_create(NULL, OPTS());

	ASSERT_EQ(0, weir_drain_start(scene.q, fd, &opts));
	lines_send(0, 1);
	WAIT_UNTIL(drain_stat().messages == 1);
	ASSERT_EQ(1, drain_stat().syncs);

	opts.sync_ns = 3600 * SECOND;
	ASSERT_EQ(-EINVAL, weir_drain_start(scene.q, fd, &opts));
	opts.flags = 0;
	ASSERT_EQ(0, weir_drain_start(scene.q, fd, &opts));
	lines_send(1, 1);
	WAIT_UNTIL(drain_stat().messages == 2);
	ASSERT_EQ(1, drain_stat().syncs);
	drain_flush();
	ASSERT_EQ(2, drain_stat().syncs);

	opts.sync_ns = 5 * MILLISECOND;
	ASSERT_EQ(0, weir_drain_start(scene.q, fd, &opts));
	lines_send(2, 1);
	WAIT_UNTIL(drain_stat().syncs == 3);
}

/* With no timer to wake it, nothing else would take it off the line. */
TEST_F(once, idle_drain_waits_in_line)
{
	int fd = drain_create(NULL, OPTS(.capacity = 1024));

	for (unsigned int number = 0; number < 3; number++) {
		wait_for_receivers(scene.q, 1);
		lines_send(number, 1);
		WAIT_UNTIL(log_size(fd) == (number + 1) * LINE_SIZE);
	}
}

TEST_F(once, drain_is_the_one_receiver)
{
	int fd = drain_create(NULL, OPTS(.flags = WEIR_ONE_RECEIVER));

	ASSERT_EQ(1, stat_of(scene.q).receivers);
	ASSERT_EQ(-EBUSY, scene_recv(0));
	ASSERT_EQ(0, weir_drain_start(scene.q, fd, NULL));
	ASSERT_EQ(0, weir_drain_stop(scene.q));
	ASSERT_EQ(-EAGAIN, scene_recv(0));
	ASSERT_EQ(-EBUSY, weir_drain_start(scene.q, fd, NULL));
	CHECK_SAYS("one receiver");
}

TEST_HARNESS_MAIN
