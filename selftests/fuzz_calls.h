/* SPDX-License-Identifier: GPL-2.0-only */
/* Part of fuzz_test.c: making one call, by any door, and judging its result. */
#ifndef WEIR_SELFTESTS_FUZZ_CALLS_H
#define WEIR_SELFTESTS_FUZZ_CALLS_H

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "fuzz_moves.h"
#include "scribble.h"

/* In memory that all of the fuzzers share. */
struct tally {
	uint64_t seed; /* of this round */
	bool scribbling; /* only then may an object be corrupt */
	atomic_ulong calls;
	atomic_ulong tried[COMMANDS];
	atomic_ulong succeeded[COMMANDS][WAYS];
};

static struct tally *tally;

static __thread struct io_uring ring;
static int poller;

/* An asynchronous request's tag says all that its result is judged by. */
union tag {
	uint64_t word;
	struct {
		uint32_t array;
		uint8_t nr;
		uint8_t role;
	};
};

static inline void judge(unsigned int number, enum way way, enum role role,
			 long result)
{
	const struct command *command = command_find(number);
	bool documented = command ? command_may_give(command, result) :
				    result == -ENOTTY;

	/* A name space that was removed; a request whose ring or member went. */
	documented |= result == -ENODEV && ON(role) & DEVICES;
	documented |= result == -ECANCELED && way != DIRECT;
	if (!documented || (result == -EUCLEAN && !tally->scribbling))
		FAIL("seed %ju: %s (%#x) by way %d on role %d gave %ld",
		     (uintmax_t)tally->seed,
		     command ? command->name : "nothing", number, way, role,
		     result);
	if (!command)
		return;
	tally->tried[command - commands]++;
	tally->succeeded[command - commands][way] += result >= 0;
}

static inline void complete(uint64_t word, enum way way, long result)
{
	union tag tag = { word };

	CHECK(command_is_operation(WEIR_OP(tag.nr)) && tag.role < ROLES);
	judge(WEIR_OP(tag.nr), way, tag.role, result);
	learn_from_operation(WEIR_OP(tag.nr), tag.role,
			     (void *)(uintptr_t)tag.array, result);
}

static inline void submit_to_port(int fd, unsigned int op,
				  const struct weir_io *io, uint64_t tag)
{
	struct weir_ioc_submit args = {
		*io, tag, op, any_fd_of(one_in(32) ? below(ROLES) : PORT)
	};
	long ret = scene_ioctl(fd, WEIR_IOC_SUBMIT, &args);

	if (ret == -EINPROGRESS)
		known[me.role].parked_tag = tag;
	if (ret == -EINPROGRESS || ret == -EBADF || ret == -EPERM)
		judge(WEIR_IOC_SUBMIT, DIRECT, me.role,
		      ret == -EINPROGRESS ? 0 : ret);
	else
		complete(tag, BY_PORT, ret);
}

static inline void ring_create(void)
{
	static const unsigned int setups[] = {
		0,
		IORING_SETUP_SQE128 | IORING_SETUP_CQE32,
		IORING_SETUP_COOP_TASKRUN,
		IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
	};
	struct io_uring_params params = {
		.flags = one_in(16) ? IORING_SETUP_SQPOLL : setups[below(4)],
		.sq_thread_idle = 1,
	};

	CHECK_EQ(0, io_uring_queue_init_params(8, &ring, &params));
}

static inline void submit_to_ring(int fd, unsigned int op,
				  const struct weir_io *io, uint64_t tag)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
	struct io_uring_cqe *cqe;

	if (sqe) {
		command_prep(sqe, fd, op, io);
		sqe->user_data = tag;
		sqe->flags = maybe(IOSQE_ASYNC, 32) | maybe(IOSQE_IO_LINK, 8);
		if (io->deadline_ns)
			known[me.role].parked_tag = tag;
		if (sqe->flags & IOSQE_IO_LINK)
			return;
	}
	io_uring_submit_and_get_events(&ring);
	if (one_in(300)) {
		io_uring_queue_exit(&ring);
		ring_create();
	}
	while (!io_uring_peek_cqe(&ring, &cqe)) {
		complete(cqe->user_data, BY_URING, cqe->res);
		io_uring_cqe_seen(&ring, cqe);
	}
}

/* Not into the arena, where the requests that it finishes may write. */
static inline long read_port(int fd)
{
	struct weir_completion done[4];
	long ret =
		or_errno(read(fd, one_in(16) ? NULL : done,
			      one_in(8) ? below(sizeof(done)) : sizeof(done)));

	for (long i = 0; i < ret / (long)sizeof(*done); i++)
		complete(done[i].tag, BY_PORT, done[i].result);
	return ret;
}

static inline long transfer(int fd, bool inwards, const struct weir_io *io)
{
	void *buf = (void *)(uintptr_t)io->addr;

	CHECK_ERRNO(0, fcntl(fd, F_SETFL, one_in(32) ? 0 : O_NONBLOCK));
	return or_errno(inwards ? read(fd, buf, io->len) :
				  write(fd, buf, io->len));
}

static inline long poll_somehow(int fd)
{
	struct epoll_event event = { .events = below(EPOLLERR) |
					       maybe(EPOLLET, 2) };

	if (one_in(2))
		return or_errno(poll(&(struct pollfd){ fd, event.events, 0 }, 1,
				     one_in(16)));
	epoll_ctl(poller, one_in(3) ? EPOLL_CTL_DEL : EPOLL_CTL_ADD, fd,
		  &event);
	return or_errno(epoll_wait(poller, &event, 1, 0));
}

/* Touches a page by madvise(), which reports where a load would raise SIGBUS. */
static inline long map_somehow(int fd)
{
	size_t page = getpagesize(), pages = 1 + below(one_in(4) ? 200 : 32);
	char *memory = mmap(NULL, pages * page,
			    one_in(4) ? below(8) : PROT_READ | PROT_WRITE,
			    one_in(16) ? MAP_PRIVATE : MAP_SHARED, fd,
			    maybe(page, 16));

	if (memory == MAP_FAILED)
		return -errno;
	madvise(memory + below(pages) * page, page,
		one_in(2) ? MADV_POPULATE_READ : MADV_POPULATE_WRITE);
	munmap(memory, pages * page);
	return 0;
}

static inline void scribble_on(int fd)
{
	/* Another thread may replace @fd between the look and the mapping. */
	int steady = dup(fd);
	struct scribbler *scribbler = scribbler_open(steady);

	for (int i = 1 + below(3); scribbler && i--;)
		scribble(scribbler, &me.seed);
	scribbler_close(scribbler);
	close(steady);
}

static inline long call_directly(int fd, unsigned int number, uintptr_t arg)
{
	switch (number) {
	case COMMAND_READ:
	case COMMAND_WRITE:
		return transfer(fd, number == COMMAND_READ, me.piece[0].at);
	case COMMAND_POLL:
		return poll_somehow(fd);
	case COMMAND_MMAP:
		if (tally->scribbling && me.role < DEVICE)
			scribble_on(fd);
		return map_somehow(fd);
	case COMMAND_READ_PORT:
		return read_port(any_fd_of(PORT));
	default:
		return scene_ioctl(fd, number, (void *)arg);
	}
}

static inline const struct move *choose_move(void)
{
	static __thread unsigned int total;
	const struct move *move = moves;

	if (!total) {
		for (size_t i = 0; i < sizeof(moves) / sizeof(*moves); i++)
			total += moves[i].weight;
	}
	for (unsigned int left = below(total); left >= move->weight; move++)
		left -= move->weight;
	return move;
}

static inline enum role choose_role(unsigned int roles)
{
	enum role role;

	do
		role = below(LOG);
	while (!(roles & ON(role)));
	return role;
}

/* One of the operations, whose array is the first of its pieces. */
static inline void operate(int fd, unsigned int op, enum way way, uintptr_t arg)
{
	const struct weir_io *io = me.piece[me.pieces - 1].at;
	union tag tag = {};

	tag.array = (uintptr_t)me.piece[0].at;
	tag.nr = op - WEIR_OP(0);
	tag.role = me.role;
	if (way == BY_PORT)
		submit_to_port(fd, op, io, tag.word);
	else if (way == BY_URING)
		submit_to_ring(fd, op, io, tag.word);
	else
		complete(tag.word, DIRECT, scene_ioctl(fd, op, (void *)arg));
}

static inline void call_at_random(void)
{
	const struct move *move = choose_move();
	unsigned int number = move->number;
	bool is_ioctl = number > COMMAND_READ_PORT;
	enum way way = command_is_operation(number) ? below(WAYS) : DIRECT;
	unsigned int strays = is_ioctl && way != BY_URING ? ~0U : OBJECTS;
	uintptr_t arg;
	long ret;
	int fd;

	me.role = choose_role(one_in(16) ? strays : move->roles);
	me.async = way != DIRECT;
	me.pieces = 0;
	fd = any_fd_of(me.role);
	arg = move->make();
	while (one_in(5))
		arg = spoil(arg);
	tally->calls++;

	if (command_is_operation(number)) {
		operate(fd, number, way, arg);
		return;
	}
	if (is_ioctl && one_in(50))
		number ^= 1U << below(32);
	ret = call_directly(fd, number, arg);
	judge(number, DIRECT, me.role, ret);
	if (ret >= 0 && command_returns_fd(number))
		adopt(number, ret);
	else if (ret >= 0)
		learn(number);
}

#endif /* WEIR_SELFTESTS_FUZZ_CALLS_H */
