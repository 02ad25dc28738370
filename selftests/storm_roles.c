// SPDX-License-Identifier: GPL-2.0-only
/* What the storm's actors do. Each has one role, and picks its doors at random. */
#include "buffers.h"
#include "storm.h"

#define BATCH 3

struct role {
	void (*turn)(const struct role *role);
	enum flow flow;
	enum prop prop;
	unsigned int reader;
};

/* The actor's handles, as in struct stage. */
static struct weir_queue *queues[2];
static unsigned int priority;

/* Mostly none, since a timeout would hide a wake-up that never came. */
static int64_t some_timeout(void)
{
	return life_random(4) ? WEIR_FOREVER :
				life_random(2) * life_random(MILLISECOND);
}

/* A stop interrupts the wait for an io_uring command, and its door cancels it. */
static bool gave_up(long ret)
{
	if (ret < 0 && ret != -EAGAIN && ret != -ETIMEDOUT && ret != -ECANCELED)
		FAIL("a call failed with %ld", ret);
	return ret < 0;
}

static void note_sent(const struct letter *letter, bool accepted)
{
	if (accepted)
		ledger_accepted(letter);
	else
		ledger_refused(letter);
}

static void send_one(enum flow flow)
{
	struct letter letter;

	ledger_write(flow, &letter);
	note_sent(&letter,
		  !gave_up(door_send_priority(&scene.h, &letter, sizeof(letter),
					      priority, some_timeout())));
}

static void send_batch(enum flow flow)
{
	struct letter letters[BATCH];
	struct weir_msg msgs[BATCH];
	int sent;

	for (int i = 0; i < BATCH; i++) {
		ledger_write(flow, &letters[i]);
		msgs[i] = (struct weir_msg){ .data = &letters[i],
					     .len = sizeof(letters[i]),
					     .priority = priority };
	}
	sent = door_send_batch(&scene.h, msgs, BATCH, some_timeout());
	if (gave_up(sent))
		sent = 0;
	for (int i = 0; i < BATCH; i++)
		note_sent(&letters[i], i < sent);
}

static void send_in_place(enum flow flow)
{
	bool commits = life_random(4);
	struct weir_msg msg = {};
	struct letter letter;

	if (gave_up(door_reserve(&scene.h, &msg, some_timeout())))
		return;
	ledger_write(flow, msg.data);
	letter = *(struct letter *)msg.data;
	life_tempt_fate();
	msg.len = sizeof(letter);
	msg.priority = priority;
	CHECK_EQ(0, (commits ? door_commit : door_abort)(&scene.h, &msg));
	note_sent(&letter, commits);
}

static void send_bytes(const struct role *role)
{
	unsigned int way = life_random(4);

	life_begin_sending(role->flow);
	if (way == 0)
		send_batch(role->flow);
	else if (way == 1 && role->flow != FLOW_TOPIC)
		send_in_place(role->flow);
	else
		send_one(role->flow);
	ledger_end_sending();
}

static void fill_buffer(struct weir_buf *buf)
{
	struct letter letter;
	bool sent;

	CHECK(buf->flags & WEIR_TORN || letter_is_whole(buf->data) ||
	      is_filled(buf->data, sizeof(letter), 0));
	ledger_write(FLOW_BUFFERS, buf->data);
	letter = *(struct letter *)buf->data;
	life_tempt_fate();
	sent = life_random(3) &&
	       !gave_up(bound_send(scene.h.q, buf, some_timeout()));
	if (!sent) {
		/* Or it has a second holder. */
		CHECK(!memcmp(&letter, buf->data, sizeof(letter)));
		CHECK_EQ(0, pool_release(buf));
	}
	CHECK_EQ(getpid(), letter.sender);
	note_sent(&letter, sent);
}

static void send_buffer(const struct role *role)
{
	struct weir_buf buf;

	life_begin_sending(role->flow);
	if (!gave_up(pool_acquire(&buf, some_timeout())))
		fill_buffer(&buf);
	ledger_end_sending();
}

static void work_on(struct weir_msg *msg, unsigned int reader)
{
	struct letter letter = *(struct letter *)msg->data;
	unsigned int way = life_random(16);

	CHECK_EQ(sizeof(letter), msg->len);
	ledger_delivered(&letter, reader, msg->deliveries);
	life_tempt_fate();
	CHECK(!memcmp(&letter, msg->data, sizeof(letter)));
	if (way == 0) {
		ledger_undelivered(&letter, reader);
		CHECK_EQ(0, door_untake(&scene.h, msg));
	} else if (way <= 2) {
		CHECK_EQ(0, door_nack(&scene.h, msg, (way - 1) * MILLISECOND));
	} else {
		CHECK_EQ(0, door_ack(&scene.h, msg));
		ledger_finished(&letter, reader);
	}
}

static void take_batch(unsigned int reader)
{
	struct weir_msg msgs[BATCH] = {};
	int taken = door_take_batch(&scene.h, msgs, 1 + life_random(BATCH),
				    some_timeout());

	if (gave_up(taken))
		return;
	for (int i = 0; i < taken; i++)
		work_on(&msgs[i], reader);
}

static void receive_bytes(const struct role *role)
{
	unsigned int way = life_random(3);
	struct weir_msg msg = {};

	if (way == 0) {
		take_batch(role->reader);
	} else if (way == 1) {
		if (!gave_up(door_take(&scene.h, &msg, some_timeout())))
			work_on(&msg, role->reader);
	} else if (!gave_up(door_recv(&scene.h, ledger_inbox(role->reader),
				      sizeof(struct letter), some_timeout()))) {
		ledger_file_inbox();
	}
}

static void receive_buffer(const struct role *role)
{
	struct weir_msg msg = {};

	if (!gave_up(bound_take(&scene.h, &msg, some_timeout())))
		work_on(&msg, role->reader);
}

static int64_t echo(void *arg, const void *payload, size_t len,
		    struct weir_reply *reply)
{
	const struct letter *letter = payload;

	CHECK_EQ(sizeof(*letter), len);
	ledger_delivered(letter, 0, 0);
	life_tempt_fate();
	CHECK_EQ(len, reply->size);
	memcpy(reply->data, letter, len);
	reply->len = len;
	return letter->ticket;
}

const struct weir_handler role_handlers[] = { { "echo", echo, NULL }, {} };

static void serve(const struct role *role)
{
	FAIL("serving ended with %d", weir_executor_serve(stage.executors[0]));
}

struct errand {
	struct letter letter;
	struct letter answer;
	struct weir_reply reply;
	struct weir_future *future; /* NULL if it was refused or cancelled */
};

static void start_errand(struct errand *errand)
{
	struct weir_executor *ex = stage.executors[!!scene.door->flags];
	struct weir_task task = { .name = "echo",
				  .payload = &errand->letter,
				  .len = sizeof(errand->letter),
				  .reply = &errand->reply };

	ledger_write(FLOW_TASKS, &errand->letter);
	errand->reply = (struct weir_reply){ .data = &errand->answer,
					     .size = sizeof(errand->answer) };
	if (gave_up(weir_executor_submit(ex, &task, some_timeout(),
					 &errand->future))) {
		errand->future = NULL;
	} else if (!life_random(8) && !weir_future_cancel(errand->future)) {
		CHECK_EQ(-ECANCELED, door_await(errand->future));
		errand->future = NULL;
	}
	note_sent(&errand->letter, errand->future);
}

static void finish_errand(struct errand *errand)
{
	if (!errand->future)
		return;
	CHECK_EQ(errand->letter.ticket, door_await(errand->future));
	CHECK_EQ(sizeof(errand->answer), errand->reply.len);
	CHECK(!memcmp(&errand->letter, &errand->answer, errand->reply.len));
	ledger_finished(&errand->letter, 0);
}

static void submit(const struct role *role)
{
	unsigned int count = 1 + life_random(BATCH);
	struct errand errands[BATCH];

	life_begin_sending(role->flow);
	for (unsigned int i = 0; i < count; i++)
		start_errand(&errands[i]);
	life_tempt_fate();
	for (unsigned int i = 0; i < count; i++)
		finish_errand(&errands[i]);
	ledger_end_sending();
}

static const struct role roles[STORM_ROLES] = {
	{ send_bytes, FLOW_QUEUE, PROP_QUEUE, 0 },
	{ receive_bytes, FLOW_QUEUE, PROP_QUEUE, 0 },
	{ send_buffer, FLOW_BUFFERS, PROP_BOUND, 0 },
	{ receive_buffer, FLOW_BUFFERS, PROP_BOUND, 0 },
	{ send_bytes, FLOW_TOPIC, PROP_TOPIC, 0 },
	{ receive_bytes, FLOW_TOPIC, PROP_FIRST_SUBSCRIPTION, 0 },
	{ receive_bytes, FLOW_TOPIC, PROP_SECOND_SUBSCRIPTION, 1 },
	{ send_bytes, FLOW_DRAIN, PROP_DRAINED, 0 },
	{ .turn = submit, .flow = FLOW_TASKS },
	{ .turn = serve, .flow = FLOW_TASKS },
};

/* The mapped door is the likeliest: only there can a death cut a call in two. */
static void choose_door(void)
{
	static struct letter cells[2 * STORM_CELLS];
	bool no_map;

	scene.door = life_random(3) ? scene_doors[life_random(SCENE_DOORS)] :
				      &mapped_door;
	no_map = scene.door->flags;
	scene.pool = stage.pools[no_map];
	scene.h = (struct handle){ .door = scene.door,
				   .q = queues[no_map],
				   .cells = (unsigned char *)cells,
				   .msg_size = sizeof(cells[0]) };
}

void role_play(unsigned int number)
{
	const struct role *role = &roles[number];

	memcpy(queues, stage.queues[role->prop], sizeof(queues));
	/* So that its death is also the last close of a descriptor. */
	if (!life_random(8))
		CHECK_EQ(0, weir_queue_dup(queues[0], 0, &queues[0]));
	priority = role->flow == FLOW_QUEUE ? life_random(2) : 0;
	for (;;) {
		choose_door();
		do {
			life_tempt_fate();
			role->turn(role);
		} while (life_random(32));
	}
}
