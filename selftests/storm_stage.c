// SPDX-License-Identifier: GPL-2.0-only
/* The storm's objects. They are small, so that both sides often wait. */
#include "buffers.h"
#include "drains.h"
#include "storm.h"

#define NAME(suffix) SCENE_NAME ".storm." suffix

struct stage stage;

static struct weir_queue_opts queue_opts(unsigned int capacity)
{
	return OPTS(.size = sizeof(struct weir_queue_opts),
		    .capacity = capacity, .msg_size = sizeof(struct letter),
		    .max_deliveries = WEIR_UNLIMITED);
}

static void create(enum prop prop, const char *name,
		   struct weir_queue_opts opts)
{
	CHECK_EQ(0,
		 weir_queue_create(scene.w, name, &opts, stage.queues[prop]));
}

static void build_pool(void)
{
	struct weir_queue_opts opts = queue_opts(STORM_CELLS / 4);

	CHECK_EQ(0, pool_try_create(NAME("pool"),
				    POOL(.capacity = STORM_CELLS / 2 - 1,
					 .buf_size = sizeof(struct letter)),
				    &stage.pools[0]));
	CHECK_EQ(0, weir_pool_open(scene.w, NAME("pool"), WEIR_NO_MAP,
				   &stage.pools[1]));
	opts.msg_size = 0;
	opts.pool = stage.pools[0];
	create(PROP_BOUND, NAME("bound"), opts);
}

static void subscribe(enum prop prop, const char *name, unsigned int capacity)
{
	struct weir_queue_opts opts = queue_opts(capacity);

	opts.msg_size = 0;
	CHECK_EQ(0, weir_topic_subscribe(scene.topic, name, &opts,
					 stage.queues[prop]));
}

static void build_topic(void)
{
	struct weir_queue_opts opts = queue_opts(STORM_CELLS / 2);

	opts.max_deliveries = 0;
	CHECK_EQ(0, weir_topic_create(scene.w, NAME("topic"), &opts,
				      &scene.topic));
	stage.queues[PROP_TOPIC][0] = weir_topic_queue(scene.topic);
	subscribe(PROP_FIRST_SUBSCRIPTION, NAME("first"), STORM_CELLS);
	subscribe(PROP_SECOND_SUBSCRIPTION, NAME("second"), STORM_CELLS / 2);
}

static void build_executor(void)
{
	/* Room for workers that are gone, and whose repair is still due. */
	struct weir_executor_opts opts = {
		WEIR_FIXED(LEDGER_DESKS),
		.kind = WEIR_SHARED,
		.handlers = role_handlers,
		.capacity = 2,
		.max_deliveries = WEIR_UNLIMITED,
		.payload_size = sizeof(struct letter),
		.reply_size = sizeof(struct letter),
	};

	CHECK_EQ(0, weir_executor_create(scene.w, NAME("tasks"), &opts,
					 &stage.executors[0]));
	opts.flags = WEIR_NO_MAP;
	CHECK_EQ(0, weir_executor_open(scene.w, NAME("tasks"), &opts,
				       &stage.executors[1]));
}

static void build_drain(void)
{
	struct weir_drain_opts opts = { .size = sizeof(opts),
					.flags = WEIR_DRAIN_RAW };

	create(PROP_DRAINED, NAME("drained"), queue_opts(STORM_CELLS));
	stage.log = log_create();
	CHECK_EQ(0, weir_drain_start(stage.queues[PROP_DRAINED][0], stage.log,
				     &opts));
}

void stage_build(void)
{
	struct weir_queue_opts opts = queue_opts(STORM_CELLS);

	opts.priorities = 2;
	create(PROP_QUEUE, NAME("queue"), opts);
	build_pool();
	build_topic();
	build_executor();
	build_drain();
	for (int prop = 0; prop < PROPS; prop++)
		CHECK_EQ(0, weir_queue_dup(stage.queues[prop][0], WEIR_NO_MAP,
					   &stage.queues[prop][1]));
}

#define POOL_OBJECT PROPS
#define EXECUTOR_OBJECT (PROPS + 1)
#define OBJECTS (PROPS + 2)

/* The module's own form, which is the same for every kind and has free cells. */
static struct weir_ioc_stat object_stat(int object)
{
	struct weir_ioc_stat stat = {};
	int fd;

	if (object == POOL_OBJECT)
		fd = weir_pool_fd(stage.pools[0]);
	else if (object == EXECUTOR_OBJECT)
		fd = weir_executor_fd(stage.executors[0]);
	else
		fd = weir_queue_fd(stage.queues[object][0]);
	CHECK_EQ(0, scene_ioctl(fd, WEIR_IOC_STAT, &stat));
	return stat;
}

bool stage_is_empty(void)
{
	for (int object = 0; object < OBJECTS; object++) {
		struct weir_ioc_stat stat = object_stat(object);

		/* After an exec, a send may wait a little for its repair. */
		if (stat.waiting_senders || stat.idle != stat.config.capacity)
			return false;
	}
	return true;
}

void stage_describe(void)
{
	for (int object = 0; object < OBJECTS; object++) {
		struct weir_ioc_stat stat = object_stat(object);

		printf("# %s: %u of %u free, %u queued, %u delayed, %u held, %u reserved\n",
		       stat.name, stat.idle, stat.config.capacity, stat.queued,
		       stat.delayed, stat.held, stat.reserved);
		printf("#   %u senders and %u receivers wait\n",
		       stat.waiting_senders, stat.waiting_receivers);
	}
	fflush(stdout);
}

static void read_log(void)
{
	size_t size = log_size(stage.log);
	struct letter letter;

	CHECK_EQ(0, size % sizeof(letter));
	for (size_t at = 0; at < size; at += sizeof(letter)) {
		CHECK_EQ(sizeof(letter),
			 pread(stage.log, &letter, sizeof(letter), at));
		ledger_delivered(&letter, 0, 1);
		ledger_finished(&letter, 0);
	}
	CHECK_ERRNO(0, ftruncate(stage.log, 0));
}

static void audit_counters(struct storm_tally *tally, enum flow flow,
			   int object)
{
	struct weir_ioc_stat stat = object_stat(object);

	tally->reclaimed[flow] += stat.reclaimed;
	if (object >= PROPS)
		return;
	if (stat.sent != tally->arrived[flow] || stat.acked != stat.sent)
		FAIL("%s counts %llu sent and %llu acknowledged, but %ju arrived",
		     stat.name, stat.sent, stat.acked,
		     (uintmax_t)tally->arrived[flow]);
}

void stage_audit(struct storm_tally *tally)
{
	static const enum flow flow_of[OBJECTS] = {
		[PROP_QUEUE] = FLOW_QUEUE,
		[PROP_BOUND] = FLOW_BUFFERS,
		[PROP_TOPIC] = FLOW_TOPIC,
		[PROP_FIRST_SUBSCRIPTION] = FLOW_TOPIC,
		[PROP_SECOND_SUBSCRIPTION] = FLOW_TOPIC,
		[PROP_DRAINED] = FLOW_DRAIN,
		[POOL_OBJECT] = FLOW_BUFFERS,
		[EXECUTOR_OBJECT] = FLOW_TASKS,
	};
	struct weir_executor_stat tasks = { .size = sizeof(tasks) };

	read_log();
	for (int flow = 0; flow < FLOWS; flow++) {
		tally->arrived[flow] = ledger_audit(flow);
		tally->reclaimed[flow] = 0;
	}
	for (int object = 0; object < OBJECTS; object++)
		audit_counters(tally, flow_of[object], object);
	CHECK_EQ(0, weir_executor_stat(stage.executors[0], &tasks));
	CHECK_EQ(tally->arrived[FLOW_TASKS], tasks.completed);
	CHECK_EQ(0, tasks.failed);
}

void stage_strike(void)
{
	stage.queues[PROP_TOPIC][0] = NULL;
	weir_topic_close(scene.topic);
	for (int i = 0; i < 2; i++) {
		for (int prop = 0; prop < PROPS; prop++)
			weir_queue_close(stage.queues[prop][i]);
		weir_pool_close(stage.pools[i]);
		weir_executor_close(stage.executors[i]);
	}
	close(stage.log);
	scene_remove_names();
}
