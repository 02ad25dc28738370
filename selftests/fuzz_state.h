/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Part of fuzz_test.c: what a fuzzer knows of its descriptors, and the memory
 * that its arguments lie in.
 */
#ifndef WEIR_SELFTESTS_FUZZ_STATE_H
#define WEIR_SELFTESTS_FUZZ_STATE_H

#include <sys/mman.h>

#include "commands.h"

/*
 * Each role has two descriptors with fixed numbers, which dup2() replaces. So the
 * threads can close things under each other, and still know what a number is.
 */
enum role {
	QUEUE,
	POOL,
	BOUND,
	TOPIC,
	BOUND_TOPIC,
	SUBSCRIPTION,
	BOUND_SUBSCRIPTION,
	SHARED,
	KERNEL,
	KINDS,
	FROZEN = KINDS, /* of any kind */
	DEVICE, /* /dev/weir, and a name space's node */
	DRAFT,
	PORT,
	LOG,
	ROLES
};

#define FIRST_FD 100
#define FD_OF(role) (FIRST_FD + 2 * (role))
#define SPARE_FD_OF(role) (FD_OF(role) + 1)

#define MOST 3 /* elements of a well-formed array */
#define KEPT 8

/* The newest is used first. */
struct leases {
	atomic_uint count;
	struct weir_iomsg kept[KEPT];
};

/* What a process's calls have returned. Its threads race for it, which is fine. */
static struct {
	struct leases room, messages;
	struct weir_iomsg aside;
	struct weir_iotask task;
	struct weir_ioc_place places[MOST];
	uint64_t parked_tag;
} known[ROLES];
static struct weir_ioc_parcel known_parcel;
static enum role frozen_kind;

/*
 * Arguments lie far below the program and its libraries, so that no pointer or
 * length, however it is spoilt, has the module write over the fuzzer itself.
 */
#define ARENAS 0x10000000UL
#define ARENA_SIZE 0x10000
#define READ_ONLY_TWIN (4 * ARENA_SIZE)

static __thread struct {
	uint64_t seed;
	enum role role; /* of this call's descriptor */
	bool async;
	char *arena;
	size_t used;
	char *bytes; /* the last buffer that was made */
	/* What this call's argument consists of. */
	unsigned int pieces;
	struct {
		void *at;
		size_t size;
	} piece[2];
} me;

static inline uint32_t below(uint32_t limit)
{
	return random_below(&me.seed, limit);
}

static inline bool one_in(uint32_t count)
{
	return !below(count);
}

static inline int any_fd_of(enum role role)
{
	return one_in(6) ? SPARE_FD_OF(role) : FD_OF(role);
}

static inline void arena_create(unsigned int thread)
{
	char *at = (char *)ARENAS + 2 * READ_ONLY_TWIN * thread;

	me.arena = mmap(at, ARENA_SIZE, PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
			0);
	CHECK(me.arena == at);
	at = mremap(at, 0, ARENA_SIZE, MREMAP_MAYMOVE | MREMAP_FIXED,
		    at + READ_ONLY_TWIN);
	CHECK_ERRNO(0, mprotect(at, ARENA_SIZE, PROT_READ));
	me.used = 0;
	me.bytes = me.arena;
}

/* It is reused after some hundreds of calls, even if a request is parked on it. */
static inline void *room_for(size_t size)
{
	size = (size + 7) & ~7;
	/* Results are read from here, and a spoilt call may claim a few too many. */
	if (me.used + size > ARENA_SIZE - 256)
		me.used = 0;
	me.used += size;
	return memset(me.arena + me.used - size, 0, size);
}

/* The same, for what may be spoilt. */
static inline void *piece_of(size_t size)
{
	CHECK(me.pieces < 2);
	me.piece[me.pieces].size = size;
	me.piece[me.pieces].at = room_for(size);
	return me.piece[me.pieces++].at;
}

#define PIECE(type, ...)                                      \
	((struct type *)memcpy(piece_of(sizeof(struct type)), \
			       &(struct type){ __VA_ARGS__ }, \
			       sizeof(struct type)))

static inline uint64_t spoilt(uint64_t value, unsigned int bits)
{
	static const uint64_t edges[] = {
		0,
		WEIR_MAX_PRIORITIES,
		WEIR_MAX_BATCH,
		WEIR_MAX_CAPACITY,
		WEIR_MAX_BUF_SIZE,
		1ULL << 12,
		1ULL << 31,
		1ULL << 32,
		1ULL << 63,
	};

	if (value - (uintptr_t)me.arena < ARENA_SIZE && !one_in(4))
		return one_in(2) ? value + READ_ONLY_TWIN :
				   (uintptr_t)me.arena + ARENA_SIZE - below(48);
	switch (below(4)) {
	case 0:
		return value ^ 1ULL << below(one_in(2) ? 8 : bits);
	case 1:
		return value + below(9) - 4;
	case 2:
		return edges[below(sizeof(edges) / sizeof(*edges))] + below(3) -
		       1;
	default:
		return one_in(2) ? below(16) : any_fd_of(below(ROLES));
	}
}

/* Returns the call's argument, having spoilt either that or what it points to. */
static inline uintptr_t spoil(uintptr_t arg)
{
	unsigned int nr = below(me.pieces), word = 0;
	uint32_t *words = me.piece[nr].at;

	if (!me.pieces || one_in(8))
		return spoilt(arg, 64);
	/* Names and padding would otherwise get most of it. */
	for (int tries = 1 + below(3); tries--;) {
		word = below(me.piece[nr].size / sizeof(*words));
		if (words[word])
			break;
	}
	if (one_in(2)) {
		words[word] = spoilt(words[word], 32);
	} else {
		uint64_t *wide = (uint64_t *)words + word / 2;

		*wide = spoilt(*wide, 64);
	}
	return arg;
}

static inline void keep(struct leases *leases, const struct weir_iomsg *msgs,
			long count)
{
	for (long i = 0; i < count && i < MOST; i++)
		leases->kept[leases->count++ % KEPT] = msgs[i];
}

/* Now and then it is left there, to be used again when it is stale. */
static inline struct weir_iomsg newest(struct leases *leases)
{
	unsigned int count = leases->count;

	if (count && !one_in(16))
		leases->count = count - 1;
	return leases->kept[(count - !!count) % KEPT];
}

#endif /* WEIR_SELFTESTS_FUZZ_STATE_H */
