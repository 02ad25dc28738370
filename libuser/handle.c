// SPDX-License-Identifier: MIT
/* A handle's life, its membership, and its one way to call the core. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weir/config.h>

#include "internal.h"

#define OPEN_FLAGS (WEIR_SEND | WEIR_RECV | WEIR_NO_MAP)

long weir_handle_call(struct weir_queue *q, unsigned int cmd, uintptr_t arg)
{
	if (q->local)
		return weir_local_call(q->local, q->info.access, cmd, arg);
	return weir_ioctl(q->fd, cmd, arg);
}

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

/* Runs one operation in the core, and records its failure. */
long weir_handle_op(struct weir_queue *q, unsigned int op,
		    const struct weir_io *io)
{
	long ret = weir_handle_join(q);

	if (ret > 0)
		ret = weir_handle_call(q, op, (uintptr_t)io);
	return ret < 0 ? weir_fail_op(op, ret) : ret;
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
	if (READ_ONCE(q->newest) || smp_load_acquire(&q->shadow))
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

	if (!READ_ONCE(q->newest))
		return READ_ONCE(q->shadow) + (size_t)index * map->stride;
	weir_cell_locate(map, &map->blocks[weir_block_of(map, index)], index,
			 &hold);
	return hold.data;
}

/* Whatever stops the mapping, the other door still works. */
static void map_queue(struct weir_queue *q)
{
	u64 size = weir_map_size(&q->map);
	u8 *memory;

	if (q->info.access != WEIR_ACCESS_ALL ||
	    q->info.layout != WEIR_LAYOUT_VERSION || size > SIZE_MAX)
		return;
	memory = q->local ? weir_local_memory(q->local) :
			    mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
				 q->fd, 0);
	if (memory == MAP_FAILED)
		return;
	for (u32 nr = 0; nr < weir_map_blocks(&q->map); nr++)
		weir_block_place(&q->map, nr,
				 memory + weir_block_offset(&q->map, nr));
	q->newest = q->map.blocks;
}

static void release(int fd, struct weir_local_queue *local)
{
	if (local)
		weir_local_put(local);
	else
		close(fd);
}

/* Takes over @fd or @local. @access is for a local queue. */
int weir_handle_create(struct weir *w, int fd, struct weir_local_queue *local,
		       u32 access, unsigned int flags, struct weir_queue **out)
{
	struct weir_queue *q = aligned_alloc(WEIR_APART, sizeof(*q));
	int ret = -ENOMEM;

	if (q) {
		*q = (struct weir_queue){
			.seats = { WEIR_NO_SEAT, WEIR_NO_SEAT },
			.joined = WEIR_NO_SEAT,
			.w = w,
			.fd = fd,
			.local = local,
			.info.access = access,
		};
		ret = weir_handle_call(q, WEIR_IOC_INFO, (uintptr_t)&q->info);
	}
	if (ret) {
		free(q);
		release(fd, local);
		return weir_fail_errno(ret);
	}
	weir_map_init(&q->map, &q->info.config, q->info.first_cells,
		      q->info.lease_key);
	if (!(flags & WEIR_NO_MAP))
		map_queue(q);
	refcount_inc(&w->refs);
	*out = q;
	return 0;
}

static int check_open(unsigned int flags, struct weir_queue **out)
{
	if (flags & ~OPEN_FLAGS)
		return weir_fail(-EINVAL, "unknown flags %#x",
				 flags & ~OPEN_FLAGS);
	return out ? 0 : weir_fail(-EINVAL, "the result pointer is null");
}

int weir_queue_open(struct weir *w, const char *name, unsigned int flags,
		    struct weir_queue **out)
{
	struct weir_ioc_name args = { .flags = flags & WEIR_ACCESS_ALL };
	int ret;

	if (w->local)
		return weir_fail_local("names");
	ret = check_open(flags, out) ?: weir_name_arg(args.name, name);
	if (ret)
		return ret;
	ret = weir_ioctl(w->fd, WEIR_IOC_OPEN, (uintptr_t)&args);
	if (ret < 0)
		return weir_fail_name(ret, name);
	return weir_handle_create(w, ret, NULL, 0, flags, out);
}

static int fail_more_access(void)
{
	return weir_fail(
		-EACCES,
		"a new handle cannot have more access than the one that it comes from");
}

int weir_queue_from_fd(struct weir *w, int fd, unsigned int flags,
		       struct weir_queue **out)
{
	int ret;

	if (w->local)
		return weir_fail_local("descriptors");
	ret = check_open(flags, out);
	if (ret)
		return ret;
	ret = weir_ioctl(fd, WEIR_IOC_DUP, flags & WEIR_ACCESS_ALL);
	if (ret == -EACCES)
		return fail_more_access();
	if (ret == -EBADF || ret == -ENOTTY || ret == -EINVAL)
		return weir_fail(-EBADF, "descriptor %d is not an open queue",
				 fd);
	if (ret < 0)
		return weir_fail_errno(ret);
	return weir_handle_create(w, ret, NULL, 0, flags, out);
}

int weir_queue_dup(struct weir_queue *q, unsigned int flags,
		   struct weir_queue **out)
{
	u32 access = flags & WEIR_ACCESS_ALL ?: q->info.access;

	if (!q->local)
		return weir_queue_from_fd(q->w, q->fd, flags, out);
	if (access & ~q->info.access)
		return fail_more_access();
	return check_open(flags, out) ?:
		       weir_handle_create(q->w, -1, weir_local_get(q->local),
					  access, flags, out);
}

int weir_queue_fd(struct weir_queue *q)
{
	return q->local ? weir_fail_local("descriptors") : q->fd;
}

void weir_queue_close(struct weir_queue *q)
{
	if (!q)
		return;
	if (READ_ONCE(q->had_futures))
		weir_async_close(q);
	/* Closing is not enough: a forked child may have the descriptor too. */
	if (weir_seat_member(&q->joined))
		weir_handle_call(q, WEIR_IOC_LEAVE, 0);
	if (q->newest && !q->local)
		munmap(q->map.header, weir_map_size(&q->map));
	if (q->shadow)
		munmap(q->shadow, shadow_size(q));
	release(q->fd, q->local);
	if (READ_ONCE(q->w->closed))
		weir_loop_close(q->w);
	weir_context_put(q->w);
	free(q);
}
