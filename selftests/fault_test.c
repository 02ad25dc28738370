// SPDX-License-Identifier: GPL-2.0-only
/* Buffers that are gone or stalled, and objects and a module that go away. */
#include <linux/userfaultfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "crew.h"
#include "trial_fixture.h"

static unsigned int incidents;

/* All of the trials; but a few on the debug kernel, unless under torture. */
static unsigned int step(void)
{
	return usual_or_torture(scaled(10) == 10 ? 1 : 20, 1);
}

TEST(every_command_has_a_trial)
{
	for (int i = 0; i < COMMANDS; i++) {
		/* It is how each operation goes by port. */
		bool found = commands[i].number == WEIR_IOC_SUBMIT;

		for (size_t t = 0; t < TRIALS; t++)
			found |= trials[t].number == commands[i].number;
		if (!found)
			FAIL("%s has none", commands[i].name);
	}
}

static void call_without(unsigned int buffer, int protection,
			 const struct outcome *usual)
{
	long result;

	CHECK_ERRNO(0, mprotect(page_of(buffer), 1, protection));
	result = trial_call();
	CHECK_ERRNO(0, mprotect(page_of(buffer), 1, PROT_READ | PROT_WRITE));
	if (result != -EFAULT)
		FAIL("by way %d, with buffer %u bad, it gave %ld", shot.way,
		     buffer, result);
	expect_trace(usual->before,
		     protection ? "a read-only buffer" : "an unmapped buffer");
	trial_refill();
	incidents++;
}

static void take_each_buffer_away(const struct trial *trial, enum way way)
{
	struct outcome usual;

	rehearse(trial, way, &usual);
	trial_prepare(trial, way);
	for (unsigned int i = 0; i < shot.buffers; i++) {
		call_without(i, PROT_NONE, &usual);
		if (shot.directions[i] == OUT)
			call_without(i, PROT_READ, &usual);
	}
	expect_outcome(&usual, trial_call(), "its buffers came back");
	trial_clear();
}

TEST_F_TIMEOUT(each_command, bad_buffer_leaves_no_trace, 600)
{
	unsigned int count =
		run_trials(take_each_buffer_away, 0, step(), &self->current);

	TH_LOG("%u calls, %u bad buffers", count, incidents);
}

TEST_F(each_command, task_that_was_not_withdrawn_can_be_recalled)
{
	static const struct trial withdrawal =
		TRIAL(WEIR_OP_WITHDRAW, a_task, task_room);

	trial_prepare(&withdrawal, DIRECT);
	ASSERT_EQ(0, mprotect(page_of(0), 1, PROT_NONE));
	ASSERT_EQ(-EFAULT, trial_call());
	operate(shot.fd, WEIR_OP_RECALL, &props.task, 1);
}

static int faults;
static atomic_int caller;

static long make_the_call(void *arg)
{
	caller = gettid();
	return trial_call();
}

static void control_faults(unsigned long command, void *args)
{
	CHECK_EQ(0, scene_ioctl(faults, command, args));
}

/* A page that is read first stalls again when it is written. */
static void resolve(const struct uffd_msg *fault)
{
	static char source[1 << 16];
	size_t page = getpagesize();
	uintptr_t at = fault->arg.pagefault.address & -page;
	bool writes = fault->arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WRITE;
	struct uffdio_copy copy = { at, (uintptr_t)source, page,
				    .mode = writes ? 0 : UFFDIO_COPY_MODE_WP };

	if (fault->arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WP) {
		control_faults(UFFDIO_WRITEPROTECT,
			       &(struct uffdio_writeprotect){ { at, page },
							      0 });
		return;
	}
	memcpy(source, shot.contents[(at - (uintptr_t)pages) / page],
	       BUFFER_SIZE);
	control_faults(UFFDIO_COPY, &copy);
}

/* Between them these take every lock that a trial's objects have. */
static void go_on_meanwhile(void)
{
	char trace[TRACE_SIZE];

	trial_trace(trace);
	for (unsigned int i = 0; i < shot.objects; i++)
		CHECK(scene_ioctl(shot.opened[i], WEIR_IOC_KICK, NULL) >= 0);
}

/* Removes the objects during stall number @fatal. Returns the call's result. */
static long call_stalling(unsigned int fatal, unsigned int *stalls)
{
	struct uffdio_register range = {
		{ (uintptr_t)pages, BUFFERS * getpagesize() },
		.mode = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP,
	};
	struct uffd_msg fault;
	struct call call;

	CHECK_ERRNO(0, madvise(pages, range.range.len, MADV_DONTNEED));
	control_faults(UFFDIO_REGISTER, &range);
	call_start(&call, make_the_call, NULL);
	for (*stalls = 0;; incidents++) {
		WAIT_UNTIL(call.returned ||
			   read(faults, &fault, sizeof(fault)) > 0);
		if (call.returned)
			break;
		if (++*stalls == fatal)
			trial_remove();
		go_on_meanwhile();
		resolve(&fault);
	}
	control_faults(UFFDIO_UNREGISTER, &range.range);
	return call_finish(&call);
}

static void stall_each_buffer(const struct trial *trial, enum way way)
{
	const struct command *command = command_find(trial->number);
	unsigned int stalls, first, unused;
	struct outcome usual;
	long result;

	rehearse(trial, way, &usual);
	trial_prepare(trial, way);
	expect_outcome(&usual, call_stalling(0, &stalls), "stalls");
	CHECK(stalls >= shot.buffers);
	trial_clear();

	/* The last stall is the one at which the call has got furthest. */
	first = usual_or_torture(stalls, 1) ?: 1;
	for (unsigned int fatal = first; fatal <= stalls; fatal++) {
		trial_prepare(trial, way);
		result = call_stalling(fatal, &unused);
		if (!trial_succeeded(result) && result != -EBADF &&
		    !command_may_give(command, result))
			FAIL("by way %d, removal at stall %u gave %ld", way,
			     fatal, result);
		trial_clear();
	}
}

TEST_F_TIMEOUT(each_command, stalled_buffer_holds_up_nobody_else, 600)
{
	unsigned int count;

	faults = syscall(SYS_userfaultfd, O_NONBLOCK);
	control_faults(UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API });
	count = run_trials(stall_each_buffer, 0, step(), &self->current);
	TH_LOG("%u calls, %u stalls", count, incidents);
}

static bool is_asleep(pid_t thread)
{
	char path[64], state = 0;
	FILE *file;

	sprintf(path, "/proc/self/task/%d/stat", thread);
	file = fopen(path, "r");
	CHECK(file && fscanf(file, "%*d %*s %c", &state) == 1);
	fclose(file);
	return state == 'S';
}

static long await_completion(int port)
{
	struct weir_completion done;
	long result;

	if (shot.way == BY_URING) {
		WAIT_UNTIL((result = ring_result()) != -EINPROGRESS);
		return result;
	}
	WAIT_UNTIL(read(port, &done, sizeof(done)) == sizeof(done));
	return done.result;
}

/* A blocked call, or a ring, keeps the open file. A port's request ends with it. */
static long wait_through(bool closing)
{
	int port = shot.way == BY_PORT ? keep_open(dup(shot.port)) : -1;
	struct call call;
	long result;

	caller = 0;
	if (shot.way == DIRECT) {
		call_start(&call, make_the_call, NULL);
		WAIT_UNTIL(caller && is_asleep(caller));
	} else {
		CHECK_EQ(-EINPROGRESS, trial_call());
	}
	shot.fds -= port >= 0;
	if (closing)
		CHECK_EQ(shot.fd, dup2(device, shot.fd));
	trial_remove();
	result = shot.way == DIRECT ? call_finish(&call) :
				      await_completion(port);
	close(port);
	return result;
}

static bool is_an_ending(long result)
{
	unsigned int op = shot.trial->number;

	/* A woken request may find its pool closed, or its own descriptor. */
	if (result == -ENOLINK)
		return op == WEIR_OP_RECV_BUF;
	if (result == -ECANCELED || (!result && op == WEIR_OP_RESULTS))
		return shot.way == BY_PORT;
	return result == -EIDRM;
}

static void end_each_wait(const struct trial *trial, enum way way)
{
	for (int closing = 0; closing <= 1; closing++) {
		long result;

		trial_prepare(trial, way);
		result = wait_through(closing);
		if (!is_an_ending(result))
			FAIL("by way %d it gave %ld", way, result);
		trial_clear();
	}
}

TEST_F_TIMEOUT(each_command, closing_and_removal_end_a_wait, 600)
{
	TH_LOG("%u calls",
	       run_trials(end_each_wait, WAITS, step(), &self->current));
}

static void ignore(int signal)
{
}

/* The write to a broken pipe leaves a signal pending for the command after it. */
static long call_with_signal_pending(unsigned int op)
{
	long first, second;
	int ends[2];

	CHECK_ERRNO(0, pipe(ends));
	close(ends[0]);
	io_uring_prep_write(io_uring_get_sqe(&ring), ends[1], "", 1, -1);
	command_prep(io_uring_get_sqe(&ring), shot.fd, op, &shot.io);
	CHECK_EQ(2, io_uring_submit(&ring));
	first = await_completion(-1);
	second = await_completion(-1);
	close(ends[1]);
	CHECK(first == -EPIPE || second == -EPIPE);
	return first == -EPIPE ? second : first;
}

/* Registering an address space gives way to signals; a ring cannot restart. */
TEST_F(each_command, signal_does_not_fail_a_first_use_by_ring)
{
	static const struct trial firsts[] = {
		TRIAL(WEIR_OP_SEND, empty_queue, nothing),
		TRIAL(WEIR_OP_TERMINATE, empty_queue, nothing),
	};

	signal(SIGPIPE, ignore);
	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++) {
		trial_prepare(&firsts[i], BY_URING);
		ASSERT_EQ(0, call_with_signal_pending(firsts[i].number));
		trial_clear();
	}
}

/* Other programs load them when they need them. */
static void unload_dependents(void)
{
	module_unload("weir_gate");
	module_unload("weir_sample");
}

static void reload(void)
{
	struct stat node;

	CHECK_ERRNO(0, stat("/dev/weir", &node));
	/* The kernel takes a dead process's rings down in the background. */
	WAIT_UNTIL(!module_unload("weir"));
	CHECK_ERRNO(ENOENT, access("/dev/weir", F_OK));
	CHECK_EQ(0, module_load("weir"));
	CHECK_ERRNO(0, chown("/dev/weir", node.st_uid, node.st_gid));
	CHECK_ERRNO(0, chmod("/dev/weir", node.st_mode));
}

static const struct trial *chosen;

/* It dies with all that the trial has made, so the repair races with rmmod. */
static void call_and_die(void)
{
	trials_begin();
	trial_prepare(chosen, command_is_operation(chosen->number) ?
				      BY_PORT + chosen->number % 2 :
				      DIRECT);
	CHECK(trial_succeeded(trial_call()));
	remove_everything();
	actor_pause();
}

TEST_F_TIMEOUT(each_command, unloads_as_soon_as_its_last_user_is_dead, 1200)
{
	unsigned int cycles = usual_or_torture(scaled(5), 30);

	close(device);
	unload_dependents();
	for (unsigned int cycle = 0; cycle < cycles; cycle++) {
		pid_t user;

		chosen = &trials[(first_seed() + cycle * 11) % TRIALS];
		self->current = chosen->name;
		user = actor_start_paused(call_and_die);
		ASSERT_EQ(EWOULDBLOCK, module_unload("weir"));
		child_kill(user);
		reload();
	}
	self->current = NULL;
	TH_LOG("%u cycles", cycles);
}

static void expect_users(long users)
{
	WAIT_UNTIL(scene_read_file("/sys/module/weir/refcnt", "") == users);
}

/* Each has code of the module's to run when it goes, or messages to lose. */
TEST_F(each_command, whatever_is_left_pins_the_module)
{
	struct weir_ioc_create args = { .name = "named", .config.capacity = 1 };
	int port = scene_ioctl(device, WEIR_IOC_CREATE_PORT, NULL);
	int draft = scene_ioctl(device, WEIR_IOC_DRAFT, NULL);
	int named = scene_ioctl(device, WEIR_IOC_CREATE, &args);
	void *mapping = mmap(NULL, 1, PROT_READ, MAP_SHARED, named, 0);

	unload_dependents();
	a_space();
	close(device);
	close(named);
	expect_users(5);
	remove_everything();
	expect_users(3);
	munmap(mapping, 1);
	expect_users(2);
	close(draft);
	expect_users(1);
	close(port);
	expect_users(0);
}

TEST_HARNESS_MAIN
