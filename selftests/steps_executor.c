// SPDX-License-Identifier: GPL-2.0-only
/* Both ends of a shared executor, for a victim to be stepped through. */
#include <poll.h>
#include <weir_executor.h>

#include "steps.h"

static struct weir *context;
static struct weir_executor *executor;
static struct weir_future *futures[2];
static bool is_victim, has_worker;

/* A worker's operation lasts from the end of one task to the start of the next. */
static int64_t run_task(void *arg, const void *payload, size_t len,
			struct weir_reply *reply)
{
	unsigned char number = *(const unsigned char *)payload;

	if (is_victim && number == NUMBER_SPARE)
		steps_end();
	steps_count(payload, len);
	if (is_victim && number == NUMBER_VICTIMS)
		steps_begin();
	return number;
}

static struct weir_future *submit_number(unsigned char number)
{
	unsigned char message[STEP_BYTES];
	struct weir_task task = { .name = "task",
				  .payload = message,
				  .len = sizeof(message) };
	struct weir_future *future;

	memset(message, number, sizeof(message));
	CHECK(!weir_executor_submit(executor, &task, 0, &future));
	trial->sent[number]++;
	return future;
}

static void expect_result(struct weir_future *future, unsigned char number)
{
	CHECK_EQ(0, weir_future_wait(future, PATIENCE));
	CHECK_EQ(number, door_await(future));
}

static void create_executor(void)
{
	static const struct weir_handler handlers[] = {
		{ "task", run_task, NULL },
		{},
	};
	struct weir_executor_opts opts = {
		WEIR_FIXED(2),
		.kind = WEIR_SHARED,
		.handlers = handlers,
		.capacity = STEP_CELLS - 2,
		.max_tasks = 4 * STEP_CELLS,
		.payload_size = STEP_BYTES,
		.reply_size = 1,
	};

	context = door_context(&mapped_door);
	CHECK_EQ(0, weir_executor_create(context, NULL, &opts, &executor));
	has_worker = false;
}

static struct weir_ioc_stat executor_stat(void)
{
	struct weir_ioc_stat stat = {};

	CHECK_EQ(0,
		 scene_ioctl(weir_executor_fd(executor), WEIR_IOC_STAT, &stat));
	return stat;
}

static long serve(void *unused)
{
	return weir_executor_serve(executor);
}

static void put_worker_to_sleep(void)
{
	steps_start_peer(serve);
	has_worker = true;
	WAIT_UNTIL(executor_stat().waiting_receivers == 1);
}

static void expect_worker_woken(void)
{
	steps_expect_no_idle_waiter(weir_executor_fd(executor));
}

static void use_executor(void)
{
	if (!has_worker)
		put_worker_to_sleep();
	for (int i = 0; i < STEP_LAPS; i++)
		expect_result(submit_number(NUMBER_PASSING), NUMBER_PASSING);
}

static bool executor_is_empty(void)
{
	struct weir_ioc_stat stat = executor_stat();

	return stat.idle == stat.config.capacity;
}

static void close_executor(void)
{
	WAIT_UNTIL(executor_is_empty());
	CHECK_EQ(0, weir_executor_shutdown(executor));
	steps_finish_peer();
	weir_executor_close(executor);
	weir_close(context);
}

static void settle_submitter(void)
{
	steps_await_victim();
	close_executor();
}

static const struct step_stage worker_waits = {
	.create = create_executor,
	.put_peer_to_sleep = put_worker_to_sleep,
	.expect_woken = expect_worker_woken,
	.go_on = use_executor,
	.settle = settle_submitter,
};

static void victim_submits(void)
{
	futures[0] = submit_number(NUMBER_SPARE);
	steps_begin();
	futures[1] = submit_number(NUMBER_VICTIMS);
	steps_end();
	expect_result(futures[0], NUMBER_SPARE);
	expect_result(futures[1], NUMBER_VICTIMS);
}

static void create_with_tasks(void)
{
	create_executor();
	futures[0] = submit_number(NUMBER_VICTIMS);
	futures[1] = submit_number(NUMBER_SPARE);
}

/* As an event loop sleeps, which lets us see a wake-up without waiting for it. */
static void put_submitter_to_sleep(void)
{
	CHECK(weir_fd(context) >= 0);
	CHECK_EQ(0, weir_dispatch(context, 0));
}

/* Unless the first task is back in the queue, it has its result. */
static void expect_submitter_woken(void)
{
	struct pollfd sleeper = { .events = POLLIN };
	bool has_result = executor_stat().queued < 2;

	if (trial->has_peer) {
		sleeper.fd = weir_fd(context);
		CHECK_EQ(has_result, poll(&sleeper, 1, 0));
	} else {
		CHECK_EQ(has_result, weir_future_poll(futures[0]));
	}
}

static void settle_worker(void)
{
	expect_result(futures[0], NUMBER_VICTIMS);
	expect_result(futures[1], NUMBER_SPARE);
	close_executor();
}

static const struct step_stage submitter_waits = {
	.create = create_with_tasks,
	.put_peer_to_sleep = put_submitter_to_sleep,
	.expect_woken = expect_submitter_woken,
	.go_on = use_executor,
	.settle = settle_worker,
};

static void victim_serves(void)
{
	is_victim = true;
	CHECK_EQ(0, weir_executor_serve(executor));
}

const struct step_operation step_submit = {
	.stage = &worker_waits,
	.victim = victim_submits,
	.after = 1,
};

/* The victim has run the task once when its steps begin. */
const struct step_operation step_result = {
	.stage = &submitter_waits,
	.victim = victim_serves,
	.before = 2,
	.after = 1,
};
