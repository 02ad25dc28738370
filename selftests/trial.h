/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For fault_test.c and fail_nth_test.c. A trial is one call that would succeed,
 * with the objects that it needs. Each buffer of the call's has a page to itself,
 * so that a test can take it away.
 */
#ifndef WEIR_SELFTESTS_TRIAL_H
#define WEIR_SELFTESTS_TRIAL_H

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "aftermath.h"
#include "commands.h"

#define BUFFERS 4
#define BUFFER_SIZE 1024
#define TRACE_SIZE 1024
#define TRIAL_SPACE "selftest.trial"

enum direction {
	IN,
	OUT /* or both */
};

#define WAITS (1U << 0) /* it has to, for as long as the objects last */
#define GROWS (1U << 1) /* so that a want of memory is a want of room */
#define EVICTS (1U << 2)

struct trial {
	const char *name;
	unsigned int number;
	void (*stage)(void);
	void (*aim)(void);
	unsigned int flags;
};

static struct {
	const struct trial *trial;
	enum way way;
	int fd;
	uintptr_t arg;
	struct weir_io io;
	int port;

	unsigned int buffers;
	enum direction directions[BUFFERS];
	char contents[BUFFERS][BUFFER_SIZE];

	/* Its descriptors. The first few are its objects'. */
	unsigned int objects, fds;
	int opened[32];
} shot;

static char *pages;
static int device;
static struct io_uring ring;

static inline void trials_begin(void)
{
	remove_everything();
	account_use(ACCOUNT_UID);
	pages = mmap(NULL, BUFFERS * getpagesize(), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	device = open("/dev/weir", O_RDWR);
	CHECK(pages != MAP_FAILED && device >= 0);
	CHECK_EQ(0, io_uring_queue_init(4, &ring, 0));
}

static inline char *page_of(unsigned int buffer)
{
	return pages + buffer * getpagesize();
}

/* Returns where the call will find a copy of @data. */
static inline uintptr_t buffer_of(enum direction direction, const void *data,
				  size_t size)
{
	CHECK(shot.buffers < BUFFERS && size <= BUFFER_SIZE);
	memcpy(shot.contents[shot.buffers], data, size);
	shot.directions[shot.buffers] = direction;
	return (uintptr_t)page_of(shot.buffers++);
}

#define BUFFER(direction, type, ...) \
	buffer_of(direction, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

/* Puts back what the last call wrote over. */
static inline void trial_refill(void)
{
	for (unsigned int i = 0; i < shot.buffers; i++)
		memcpy(page_of(i), shot.contents[i], BUFFER_SIZE);
}

static inline long must(long ret)
{
	if (ret < 0)
		FAIL("%s: preparing it gave %ld", shot.trial->name, ret);
	return ret;
}

static inline int keep_open(long fd)
{
	CHECK(shot.fds < sizeof(shot.opened) / sizeof(*shot.opened));
	shot.opened[shot.fds] = must(fd);
	return shot.opened[shot.fds++];
}

/* The same, for an object that the trace is to describe. */
static inline int watch(long fd)
{
	keep_open(fd);
	shot.opened[shot.fds - 1] = shot.opened[shot.objects];
	shot.opened[shot.objects++] = fd;
	return fd;
}

static inline void trial_prepare(const struct trial *trial, enum way way)
{
	/* For a call that never returns. */
	alarm(3 * PATIENCE / SECOND);
	memset(&shot, 0, sizeof(shot));
	shot.trial = trial;
	shot.way = way;
	shot.fd = device;
	if (way == BY_PORT)
		shot.port = keep_open(
			scene_ioctl(device, WEIR_IOC_CREATE_PORT, NULL));
	trial->stage();
	trial->aim();

	if (trial->flags & WAITS)
		shot.io.deadline_ns = WEIR_DEADLINE_NEVER;
	if (way == BY_PORT)
		shot.arg = BUFFER(IN, weir_ioc_submit, shot.io, 0,
				  trial->number, shot.port);
	else if (way == DIRECT && command_is_operation(trial->number))
		shot.arg = buffer_of(IN, &shot.io, sizeof(shot.io));
	trial_refill();
}

/* Returns -EINPROGRESS while there is no completion. */
static inline long ring_result(void)
{
	struct io_uring_cqe *cqe;
	long ret;

	if (io_uring_peek_cqe(&ring, &cqe))
		return -EINPROGRESS;
	ret = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	return ret;
}

static inline long call_by_ring(void)
{
	command_prep(io_uring_get_sqe(&ring), shot.fd, shot.trial->number,
		     &shot.io);
	/* The want of memory may be io_uring's own. */
	while (io_uring_submit(&ring) != 1)
		;
	return ring_result();
}

/* A lazy pool's page is committed too, by a call that reports a failure. */
static inline long map_and_unmap(void)
{
	char *memory = mmap(NULL, shot.arg, PROT_READ | PROT_WRITE, MAP_SHARED,
			    shot.fd, 0);
	long ret;

	if (memory == MAP_FAILED)
		return -errno;
	ret = or_errno(madvise(memory + shot.arg - getpagesize(), getpagesize(),
			       MADV_POPULATE_WRITE));
	munmap(memory, shot.arg);
	return ret;
}

/* Returns the result, or 0 for a descriptor, which it closes. */
static inline long trial_call(void)
{
	unsigned int number = shot.trial->number;
	void *addr = (void *)(uintptr_t)shot.io.addr;
	long ret;

	if (shot.way == BY_URING)
		return call_by_ring();
	if (number == COMMAND_READ || number == COMMAND_READ_PORT)
		return or_errno(read(shot.fd, addr, shot.io.len));
	if (number == COMMAND_WRITE)
		return or_errno(write(shot.fd, addr, shot.io.len));
	if (number == COMMAND_POLL)
		return or_errno(poll((void *)shot.arg, 1, 0));
	if (number == COMMAND_MMAP)
		return map_and_unmap();
	ret = scene_ioctl(shot.fd,
			  shot.way == BY_PORT ? WEIR_IOC_SUBMIT : number,
			  (void *)shot.arg);
	return ret >= 0 && command_returns_fd(number) ? close(ret) : ret;
}

static inline bool trial_succeeded(long ret)
{
	return ret >= 0 || ret == -EINPROGRESS;
}

/* Removes its objects, and closes its descriptors. A draft goes with those. */
static inline void trial_remove(void)
{
	remove_everything();
	/* A failure in the driver core may have left it. */
	unlink("/dev/" WEIR_NAMESPACE_PREFIX TRIAL_SPACE);
	while (shot.fds)
		close(shot.opened[--shot.fds]);
	shot.objects = 0;
}

static inline void trial_clear(void)
{
	trial_remove();
	account_expect_empty(ACCOUNT_UID);
	while (ring_result() != -EINPROGRESS)
		;
}

/* A trace is all that a call could have changed for others, as text. */

static inline void __attribute__((format(printf, 2, 3)))
note(char *trace, const char *format, ...)
{
	size_t len = strlen(trace);
	va_list args;

	va_start(args, format);
	CHECK(vsnprintf(trace + len, TRACE_SIZE - len, format, args) <
	      TRACE_SIZE - len);
	va_end(args);
}

static inline void note_messages(char *trace, int fd)
{
	struct weir_ioc_place places[32];
	uint64_t data[256] = {};
	struct weir_ioc_list list = { (uintptr_t)places, .count = 32 };
	struct weir_ioc_fetch fetch = { (uintptr_t)places, (uintptr_t)data,
					.size = sizeof(data) };

	if (scene_ioctl(fd, WEIR_IOC_LIST, &list) || !list.count)
		return;
	fetch.count = list.count;
	CHECK_EQ(0, scene_ioctl(fd, WEIR_IOC_FETCH, &fetch));
	for (size_t at = 0; at < fetch.size;) {
		const struct weir_ioc_message *msg = (void *)data + at;

		note(trace, " [%jx, %u bytes, %u deliveries]",
		     (uintmax_t)data[(at + sizeof(*msg)) / 8], msg->len,
		     msg->deliveries);
		at += WEIR_MESSAGE_SIZE(msg->len);
	}
}

static inline void note_object(char *trace, int fd)
{
	struct weir_ioc_drain_stat drain = {};
	struct weir_ioc_timer_stat timer = {};
	struct weir_ioc_crew_stat crew = {};
	struct weir_ioc_stat is = {};

	CHECK_EQ(0, scene_ioctl(fd, WEIR_IOC_STAT, &is));
	note(trace, "\n# %s: state %x mode %o in use %d sent %llu", is.name,
	     is.state, is.mode, (int)(is.config.capacity - is.idle), is.sent);
	note(trace, " again %llu lost %llu carried %u subscribers %u",
	     is.redelivered, is.dropped + is.rejected, is.carried,
	     is.subscribers);
	if (!scene_ioctl(fd, WEIR_IOC_CREW_STAT, &crew))
		note(trace, " queue %u cancelled %llu", crew.crew.capacity,
		     crew.cancelled);
	else if (!(shot.trial->flags & GROWS))
		note(trace, " capacity %u", is.config.capacity);
	if (!scene_ioctl(fd, WEIR_IOC_DRAIN_STAT, &drain))
		note(trace, " drain %x", drain.flags);
	for (; !scene_ioctl(fd, WEIR_IOC_TIMER_NEXT, &timer);
	     timer.timer.len = 0)
		note(trace, " timer %s %lld", timer.timer.name,
		     timer.timer.period_ns);
	/* Its tasks go on by themselves. */
	if (crew.crew.flags & WEIR_CREW_KERNEL)
		return;
	note(trace, " queued %u delayed %u held %u reserved %u aside %u",
	     is.queued, is.delayed, is.held, is.reserved, is.set_aside);
	note_messages(trace, fd);
}

static inline const char *trial_trace(char trace[TRACE_SIZE])
{
	struct weir_ioc_name name = {}, space = {};
	struct weir_ioc_usage has = {};
	int lowest = dup(device);

	close(lowest);
	trace[0] = '\0';
	CHECK_EQ(0, scene_ioctl(device, WEIR_IOC_USAGE, &has));
	note(trace,
	     "fd %d objects %llu parked %llu workqueues %llu timers %llu",
	     lowest, has.objects.used, has.parked.used, has.workqueues.used,
	     has.timers.used);
	while (!scene_ioctl(device, WEIR_IOC_NEXT_NAME, &name))
		note(trace, " name %s", name.name);
	while (!scene_ioctl(device, WEIR_IOC_NAMESPACE_NEXT, &space))
		note(trace, " space %s", space.name);
	for (unsigned int i = 0; i < shot.objects; i++)
		note_object(trace, shot.opened[i]);
	return trace;
}

static inline void expect_trace(const char *wanted, const char *after_what)
{
	char trace[TRACE_SIZE];

	if (!strcmp(wanted, trial_trace(trace)))
		return;
	fprintf(stderr, "# wanted %s\n# found %s\n", wanted, trace);
	FAIL("%s by way %d: wrong after %s", shot.trial->name, shot.way,
	     after_what);
}

/* How a trial goes when nothing is in its way. */
struct outcome {
	char before[TRACE_SIZE];
	char after[TRACE_SIZE];
	long result;
};

static inline void rehearse(const struct trial *trial, enum way way,
			    struct outcome *usual)
{
	trial_prepare(trial, way);
	trial_trace(usual->before);
	usual->result = trial_call();
	if (!trial_succeeded(usual->result))
		FAIL("%s by way %d gave %ld", trial->name, way, usual->result);
	trial_trace(usual->after);
	trial_clear();
}

static inline void expect_outcome(const struct outcome *usual, long result,
				  const char *after_what)
{
	if (result != usual->result)
		FAIL("%s by way %d gave %ld, not %ld, after %s",
		     shot.trial->name, shot.way, result, usual->result,
		     after_what);
	expect_trace(usual->after, after_what);
}

#endif /* WEIR_SELFTESTS_TRIAL_H */
