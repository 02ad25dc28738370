/* SPDX-License-Identifier: GPL-2.0-only */
/* The objects that trials begin with. Each stage leaves its target in shot.fd. */
#ifndef WEIR_SELFTESTS_TRIAL_STAGES_H
#define WEIR_SELFTESTS_TRIAL_STAGES_H

#include "drains.h"
#include "trial.h"

#define MSG_SIZE 8
#define BUF_SIZE 4096
#define NEVER WEIR_DEADLINE_NEVER

/* What the stage has made, for the call to name. */
static struct {
	bool drafting;
	int draft, pool, topic, log;
	struct weir_iomsg taken, reserved, buffer;
	struct weir_iotask task;
} props;

static char scratch[BUFFER_SIZE] = "message";

#define CALL(fd, cmd, type, ...) \
	must(scene_ioctl(fd, cmd, &(struct type){ __VA_ARGS__ }))

static inline long operate(int fd, unsigned int op, void *addr, uint32_t len)
{
	return CALL(fd, op, weir_io, .addr = (uintptr_t)addr, .len = len);
}

static inline struct weir_iomsg lease(int fd, unsigned int op)
{
	struct weir_iomsg msg = { .data = (uintptr_t)scratch + MSG_SIZE,
				  .size = BUFFER_SIZE - MSG_SIZE };

	operate(fd, op, &msg, 1);
	return msg;
}

static inline void send_some(uint64_t count)
{
	for (uint64_t number = 1; number <= count; number++)
		operate(shot.fd, WEIR_OP_SEND, &number, MSG_SIZE);
}

static inline void take_and_nack(void)
{
	struct weir_iomsg msg = lease(shot.fd, WEIR_OP_TAKE);

	operate(shot.fd, WEIR_OP_NACK, &msg, 1);
}

/* So that the call is the first on its descriptor, and has to make a link. */
static inline void use_new_handle(void)
{
	shot.fd = keep_open(scene_ioctl(shot.fd, WEIR_IOC_DUP, NULL));
}

static inline int create(struct weir_ioc_create_executor args)
{
	args.create.config.max_capacity = 32;
	sprintf(args.create.name, "o%u", shot.objects);
	shot.fd = watch(scene_ioctl(props.drafting ? props.draft : device,
				    args.crew.max_workers ?
					    WEIR_IOC_CREATE_EXECUTOR :
					    WEIR_IOC_CREATE,
				    &args));
	return shot.fd;
}

#define CREATE(...) \
	create((struct weir_ioc_create_executor){ .create = { __VA_ARGS__ } })
#define CREATE_QUEUE(...) \
	CREATE(.config = { .msg_size = MSG_SIZE, __VA_ARGS__ })

static inline void nothing(void)
{
}

static inline void a_space(void)
{
	CALL(device, WEIR_IOC_NAMESPACE_ADD, weir_ioc_name,
	     .name = TRIAL_SPACE);
}

static inline void empty_queue(void)
{
	CREATE_QUEUE(.capacity = 2);
}

/* It has a message in each state. The next to come is a redelivery. */
static inline void busy_queue(void)
{
	CREATE_QUEUE(.capacity = 8, .max_deliveries = 2);
	send_some(4);
	take_and_nack();
	take_and_nack();
	props.taken = lease(shot.fd, WEIR_OP_TAKE);
	take_and_nack();
	props.reserved = lease(shot.fd, WEIR_OP_RESERVE);
	use_new_handle();
}

static inline void fill_queue(uint32_t flags, uint32_t overflow)
{
	CREATE_QUEUE(.capacity = 2, .flags = flags, .overflow = overflow,
		     .lease_ns = NEVER);
	send_some(2);
}

static inline void full_queue(void)
{
	fill_queue(0, WEIR_FULL_WAIT);
}

static inline void elastic_queue(void)
{
	fill_queue(WEIR_CONFIG_ELASTIC, WEIR_FULL_WAIT);
}

static inline void evicting_queue(void)
{
	fill_queue(0, WEIR_FULL_DISCARD_OLDEST);
}

/* More than a repair sorts without asking for memory. */
static inline void many_leases(void)
{
	CREATE_QUEUE(.capacity = 32);
	send_some(20);
	for (int i = 0; i < 20; i++)
		lease(shot.fd, WEIR_OP_TAKE);
}

static inline void parked_request(void)
{
	empty_queue();
	shot.port = shot.port ?:
			    keep_open(scene_ioctl(device, WEIR_IOC_CREATE_PORT,
						  NULL));
	CHECK_EQ(-EINPROGRESS, scene_ioctl(shot.fd, WEIR_IOC_SUBMIT,
					   &(struct weir_ioc_submit){
						   .io.deadline_ns = NEVER,
						   .op = WEIR_OP_RECV,
						   .port_fd = shot.port }));
}

static inline void a_completion(void)
{
	parked_request();
	operate(shot.fd, WEIR_OP_CANCEL, NULL, 0);
	shot.fd = shot.port;
}

static inline void a_timer(void)
{
	empty_queue();
	CALL(shot.fd, WEIR_IOC_TIMER_ADD, weir_ioc_timer, .name = "t",
	     .data = (uintptr_t)scratch, .len = MSG_SIZE, .due_ns = NEVER);
}

static inline void a_log(void)
{
	empty_queue();
	props.log = keep_open(log_create());
}

static inline void a_drain(void)
{
	a_log();
	CALL(shot.fd, WEIR_IOC_DRAIN, weir_ioc_drain, .fd = props.log);
}

static inline void make_pool(uint32_t flags)
{
	props.pool = CREATE(.config = { .type = WEIR_TYPE_POOL,
					.flags = flags,
					.capacity = 2,
					.msg_size = BUF_SIZE });
}

static inline void lazy_pool(void)
{
	make_pool(WEIR_CONFIG_LAZY);
}

static inline void a_pool(void)
{
	make_pool(0);
	props.buffer = lease(props.pool, WEIR_OP_RESERVE);
}

static inline void empty_pool(void)
{
	a_pool();
	lease(props.pool, WEIR_OP_RESERVE);
}

static inline void bind_queue(void)
{
	CREATE(.config = { .flags = WEIR_CONFIG_BOUND, .capacity = 1 },
	       .pool_fd = props.pool);
}

static inline void empty_bound(void)
{
	a_pool();
	bind_queue();
}

static inline void full_bound(void)
{
	empty_bound();
	operate(shot.fd, WEIR_OP_SEND_BUF, &props.buffer, 1);
	props.buffer = lease(props.pool, WEIR_OP_RESERVE);
}

static inline void a_topic(void)
{
	props.topic = CREATE_QUEUE(.type = WEIR_TYPE_TOPIC, .capacity = 1);
	CREATE(.config = { .flags = WEIR_CONFIG_SUBSCRIBED, .capacity = 1 },
	       .topic_fd = props.topic);
	shot.fd = props.topic;
}

static inline void full_topic(void)
{
	a_topic();
	send_some(2);
}

static inline struct weir_ioc_create_executor executor(uint32_t flags,
						       uint32_t policy)
{
	return (struct weir_ioc_create_executor){
		.create = { .config = { .type = WEIR_TYPE_EXECUTOR,
					.flags = flags ? WEIR_CONFIG_BOUND : 0,
					.max_capacity = 32 },
			    .pool_fd = flags ? props.pool : 0 },
		.crew = { .flags = flags,
			  .core_workers = 1,
			  .max_workers = 1,
			  .capacity = 1,
			  .policy = policy,
			  .payload_size = MSG_SIZE,
			  .reply_size = 32 },
	};
}

static inline void run_a_task(void)
{
	props.task = (struct weir_iotask){ .name = "task",
					   .payload = (uintptr_t)scratch,
					   .len = MSG_SIZE,
					   .reply_size = 32 };
	operate(shot.fd, WEIR_OP_RUN, &props.task, 1);
}

static inline void idle_executor(void)
{
	create(executor(0, WEIR_FULL_WAIT));
}

static inline void a_worker(void)
{
	idle_executor();
	must(scene_ioctl(shot.fd, WEIR_IOC_ENLIST, NULL));
}

static inline void a_task(void)
{
	idle_executor();
	run_a_task();
}

static inline void returned_task(void)
{
	a_task();
	take_and_nack();
}

static inline void taken_task(void)
{
	a_task();
	props.taken = lease(shot.fd, WEIR_OP_TAKE);
}

static inline void full_executor(void)
{
	a_task();
	run_a_task();
}

static inline void evicting_executor(void)
{
	create(executor(0, WEIR_FULL_DISCARD_OLDEST));
	run_a_task();
	run_a_task();
}

static inline void kernel_executor(void)
{
	a_pool();
	create(executor(WEIR_CREW_KERNEL, WEIR_FULL_WAIT));
	props.task = (struct weir_iotask){
		.name = "sha256",
		.reply_size = 32,
		.buffers = { { props.buffer.lease, props.buffer.cell, 1 } },
	};
}

/* Asking with no room for the reply leaves the result where it is. */
static inline void a_result(void)
{
	struct weir_ioresult result = {};
	struct weir_io io = { (uintptr_t)&result, 1, .deadline_ns = NEVER };

	kernel_executor();
	operate(shot.fd, WEIR_OP_RUN, &props.task, 1);
	CHECK_EQ(-EMSGSIZE, scene_ioctl(shot.fd, WEIR_OP_RESULTS, &io));
}

static inline void in_draft(void (*stage)(void))
{
	props.draft = keep_open(scene_ioctl(device, WEIR_IOC_DRAFT, NULL));
	props.drafting = true;
	stage();
	props.drafting = false;
}

static inline void frozen_queue(void)
{
	in_draft(empty_queue);
}

static inline void frozen_executor(void)
{
	in_draft(idle_executor);
}

static inline void frozen_bound(void)
{
	lazy_pool();
	in_draft(bind_queue);
}

#endif /* WEIR_SELFTESTS_TRIAL_STAGES_H */
