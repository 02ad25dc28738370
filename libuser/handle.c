// SPDX-License-Identifier: MIT
/* A handle's life, and its membership. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define OPEN_FLAGS (WEIR_SEND | WEIR_RECV | WEIR_NO_MAP)

/* Returns the member's id. Joins once in each process, without a lock. */
int weir_handle_join(struct weir_queue *q)
{
	u64 old = READ_ONCE(q->joined), epoch = weir_epoch();
	long id;

	if (old >> WEIR_SEAT_SHIFT == epoch)
		return old & WEIR_MEMBER_MASK;
	id = weir_handle_call(q, WEIR_IOC_JOIN, 0);
	/* If another thread or a signal handler was quicker, undo this one. */
	if (id > 0 &&
	    !try_cmpxchg(&q->joined, &old, epoch << WEIR_SEAT_SHIFT | id))
		weir_handle_call(q, WEIR_IOC_LEAVE, 0);
	return id;
}

static size_t shadow_size(const struct weir_queue *q)
{
	return (size_t)q->map.max_cells * q->map.stride;
}

/*
 * Makes sure that leased cells have an address. Without a mapping they get one
 * in private memory of the same shape, so a lease never allocates.
 */
int weir_handle_cells(struct weir_queue *q)
{
	u8 *shadow, *none = NULL;

	/* Pairs with the exchange below. */
	if (q->map.header || smp_load_acquire(&q->shadow))
		return 0;
	if ((u64)q->map.max_cells * q->map.stride > SIZE_MAX)
		return weir_fail_errno(-ENOMEM);
	shadow = mmap(NULL, shadow_size(q), PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (shadow == MAP_FAILED)
		return weir_fail_errno(-ENOMEM);
	if (!try_cmpxchg(&q->shadow, &none, shadow))
		munmap(shadow, shadow_size(q));
	return 0;
}

/* @index is from the core, so it may lie in a block that is news to @q. */
void *weir_handle_cell(struct weir_queue *q, u32 index)
{
	const struct weir_map *map = &q->map;
	struct weir_hold hold;

	if (!map->header)
		return READ_ONCE(q->shadow) + (size_t)index * map->stride;
	weir_handle_locate(q, index, &hold);
	return hold.data;
}

/* Returns whether the object is now mapped. */
static bool map_object(struct weir_queue *q)
{
	int prot = q->info.access & WEIR_ACCESS_SEND ? PROT_WRITE : 0;
	u64 size = weir_map_size(&q->map);
	u8 *memory;

	if (q->info.layout != WEIR_LAYOUT_VERSION || size > SIZE_MAX)
		return false;
	memory = q->local ? weir_local_memory(q->local) :
			    mmap(NULL, size, PROT_READ | prot, MAP_SHARED,
				 q->fd, 0);
	if (memory == MAP_FAILED)
		return false;
	for (u32 nr = 0; nr < weir_map_blocks(&q->map); nr++)
		weir_block_place(&q->map, nr,
				 memory + weir_block_offset(&q->map, nr));
	return true;
}

static const char *article(u32 type)
{
	return type == WEIR_TYPE_EXECUTOR ? "an" : "a";
}

/* A queue has another door if it cannot be mapped; buffers have no other use. */
static int open_doors(struct weir_queue *q, const struct weir_target *target)
{
	u32 type = q->info.config.type;
	bool buffers = type == WEIR_TYPE_POOL &&
		       q->info.access & WEIR_ACCESS_RECV;
	bool door = q->info.access == WEIR_ACCESS_ALL &&
		    !(target->flags & WEIR_NO_MAP);

	if (type != target->type)
		return weir_fail(-EPROTOTYPE, "that is %s %s, not %s %s",
				 article(type), weir_noun(type),
				 article(target->type),
				 weir_noun(target->type));

	weir_map_init(&q->map, &q->info.config, q->info.first_cells,
		      q->info.lease_key);
	if ((door || buffers) && map_object(q))
		q->newest = door ? q->map.blocks : NULL;
	else if (buffers)
		return weir_fail(
			-ENOMEM,
			"cannot map the pool: too little memory, or a module of another version");
	return 0;
}

static void release(int fd, struct weir_local_queue *local)
{
	if (local)
		weir_local_put(local);
	else
		close(fd);
}

void weir_hand_out(struct weir_queue *q, union weir_out out)
{
	/* Pointers to structures are all alike, and a handle begins each kind. */
	memcpy(out.queue, &q, sizeof(q));
}

/* Takes over the target's descriptor or local object. */
int weir_handle_create(struct weir *w, const struct weir_target *target,
		       struct weir_queue **out)
{
	struct weir_queue *q = aligned_alloc(WEIR_APART, sizeof(*q));
	int ret = -ENOMEM;

	if (q) {
		*q = (struct weir_queue){
			.seats = { WEIR_NO_SEAT, WEIR_NO_SEAT },
			.joined = WEIR_NO_SEAT,
			.w = w,
			.fd = target->fd,
			.local = target->local,
			.info.access = target->access,
		};
		ret = weir_handle_call(q, WEIR_IOC_INFO, (uintptr_t)&q->info);
	}
	if (ret)
		weir_fail_errno(ret);
	else
		ret = open_doors(q, target);
	if (ret) {
		free(q);
		release(target->fd, target->local);
		return ret;
	}
	refcount_set(&q->refs, 1);
	refcount_inc(&w->refs);
	if (!q->local)
		weir_siblings_add(q);
	weir_hand_out(q, out);
	return 0;
}

static int check_open(unsigned int flags, union weir_out out)
{
	if (flags & ~OPEN_FLAGS)
		return weir_fail(-EINVAL, "unknown flags %#x",
				 flags & ~OPEN_FLAGS);
	return out.queue ? 0 : weir_fail(-EINVAL, "the result pointer is null");
}

int weir_handle_open(struct weir *w, const char *name, u32 type,
		     unsigned int flags, union weir_out out)
{
	struct weir_target target = { .type = type, .flags = flags };

	target.fd = check_open(flags, out) ?:
			    weir_open_name(w, name, weir_noun(type),
					   flags & WEIR_ACCESS_ALL);
	return target.fd < 0 ? target.fd :
			       weir_handle_create(w, &target, out.queue);
}

int weir_queue_open(struct weir *w, const char *name, unsigned int flags,
		    struct weir_queue **out)
{
	return weir_handle_open(w, name, WEIR_TYPE_QUEUE, flags, out);
}

static int fail_more_access(void)
{
	return weir_fail(
		-EACCES,
		"a new handle cannot have more access than the one that it comes from");
}

int weir_handle_from_fd(struct weir *w, int fd, u32 type, unsigned int flags,
			union weir_out out)
{
	struct weir_target target = { .type = type, .flags = flags };
	int ret = w->local ? weir_fail_local("descriptors") :
			     check_open(flags, out);

	if (ret)
		return ret;
	ret = weir_ioctl(fd, WEIR_IOC_DUP, flags & WEIR_ACCESS_ALL);
	if (ret == -EACCES)
		return fail_more_access();
	if (ret == -EBADF || ret == -ENOTTY || ret == -EINVAL)
		return weir_fail(-EBADF, "descriptor %d is not an open %s", fd,
				 weir_noun(type));
	if (ret < 0)
		return weir_fail_errno(ret);
	target.fd = ret;
	return weir_handle_create(w, &target, out.queue);
}

int weir_queue_from_fd(struct weir *w, int fd, unsigned int flags,
		       struct weir_queue **out)
{
	return weir_handle_from_fd(w, fd, WEIR_TYPE_QUEUE, flags, out);
}

static int dup_local(struct weir_queue *q, unsigned int flags,
		     struct weir_queue **out)
{
	struct weir_target target = {
		.fd = -1,
		.access = flags & WEIR_ACCESS_ALL ?: q->info.access,
		.type = q->info.config.type,
		.flags = flags,
	};
	int ret = target.access & ~q->info.access ? fail_more_access() :
						    check_open(flags, out);

	if (ret)
		return ret;
	target.local = weir_local_get(q->local);
	return weir_handle_create(q->w, &target, out);
}

int weir_queue_dup(struct weir_queue *q, unsigned int flags,
		   struct weir_queue **out)
{
	int ret = q->local ?
			  dup_local(q, flags, out) :
			  weir_handle_from_fd(q->w, q->fd, q->info.config.type,
					      flags, out);

	if (!ret)
		weir_bound_share(*out, q);
	return ret;
}

int weir_queue_fd(struct weir_queue *q)
{
	return q->local ? weir_fail_local("descriptors") : q->fd;
}

static void handle_free(struct weir_queue *q)
{
	if (READ_ONCE(q->had_futures))
		weir_async_close(q);
	if (!q->local)
		weir_siblings_remove(q);
	/* Closing is not enough: a forked child may have the descriptor too. */
	if (weir_seat_member(&q->joined))
		weir_handle_call(q, WEIR_IOC_LEAVE, 0);
	if (q->map.header && !q->local)
		munmap(q->map.header, weir_map_size(&q->map));
	if (q->shadow)
		munmap(q->shadow, shadow_size(q));
	release(q->fd, q->local);
	if (READ_ONCE(q->w->closed))
		weir_loop_close(q->w);
	weir_context_put(q->w);
	free(q);
}

void weir_queue_close(struct weir_queue *q)
{
	while (q && refcount_dec_and_test(&q->refs)) {
		struct weir_queue *pool = q->pool;

		handle_free(q);
		q = pool;
	}
}
