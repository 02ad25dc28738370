/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where things lie in an object's shared memory.
 *
 * The memory is a run of blocks. The first has the cells that the object starts
 * with. Each later one doubles the cells and brings rings large enough for all
 * of them, so an object that can grow costs nothing until it does. Only the
 * newest block's rings are in use.
 *
 * Each side works out the geometry for itself and keeps it private. Everything
 * in the memory may be overwritten at any time by any process that maps it.
 */
#ifndef WEIR_LAYOUT_H
#define WEIR_LAYOUT_H

#include <linux/weir.h>

#include "os.h"

#define WEIR_LAYOUT_VERSION 1

#define WEIR_MAX_BLOCKS 25 /* from one cell to WEIR_MAX_CAPACITY */
#define WEIR_BLOCK_ALIGN 65536 /* the largest page size */
#define WEIR_BUF_ALIGN 4096
#define WEIR_CACHE_LINE 64
#define WEIR_APART 128 /* processors fetch cache lines in pairs */

/* Senders wait for the free ring, receivers for the ready rings. */
enum weir_side {
	WEIR_SENDERS,
	WEIR_RECEIVERS,
	WEIR_SIDES
};

/* Whoever supplies this side must then kick the wait line. */
#define WEIR_FLAG_WAKE(side) (0x01U << (side))
/* This side has waiters that a newcomer may not pass. */
#define WEIR_FLAG_LINE(side) (0x04U << (side))
/* The rings do not tell this side the whole story: it must ask the core. */
#define WEIR_FLAG_ASK(side) (0x10U << (side))
#define WEIR_FLAG_CLOSED(side) \
	((WEIR_FLAG_LINE(0) | WEIR_FLAG_ASK(0)) << (side))
/* The core has an answer to a full queue other than to wait. */
#define WEIR_FLAG_POLICY 0x40U
#define WEIR_FLAG_REMOVED 0x80U

/* Opens each block. Only the core writes it, and only in the first. */
struct weir_header {
	u32 flags;
	u32 now; /* a weir_stamp(), up to date while the fast path is open */
	s64 patience_ns; /* how long an executor's idle worker is to wait */
	u32 capacity;
	u8 pad[WEIR_APART - 2 * sizeof(u64) - sizeof(u32)];
};

enum weir_end {
	WEIR_HEAD,
	WEIR_TAIL,
	WEIR_ENDS
};

/* Never beyond the true end of its ring, but maybe far behind it. */
struct weir_hint {
	u64 position;
	/* At the head: the ring's greatest depth; in a pool, the most out at once. */
	u32 peak;
	u8 pad[WEIR_APART - sizeof(u64) - sizeof(u32)];
};

struct weir_cell {
	u64 word;
	u32 len; /* in a pool: 1 if its last holder died with it */
	u32 since; /* weir_stamp() of when it was sent, taken or acquired */
};

struct weir_block {
	struct weir_hint *hints; /* WEIR_ENDS for each ring */
	u64 *entries; /* mask + 1 for each ring */
	struct weir_cell *cells;
	u8 *data;
	u32 first; /* the block has the cells from @first up to @end */
	u32 end;
	u64 mask;
};

struct weir_map {
	struct weir_header *header;
	u32 msg_size;
	u32 stride;
	u32 rings; /* the free ring, then one for each priority */
	u32 release_ring; /* where cells go when their holders are done */
	u32 data_align;
	u32 first_cells;
	u32 first_order;
	u32 max_cells;
	u64 lease_key;
	struct weir_block blocks[WEIR_MAX_BLOCKS];
};

static inline u32 weir_stride(u32 msg_size)
{
	u32 stride = ALIGN(msg_size, msg_size < 32 ? 16 : WEIR_CACHE_LINE);

	/* Or short messages in large cells would all share a few cache sets. */
	return stride % 1024 ? stride : stride + WEIR_CACHE_LINE;
}

static inline void weir_map_init(struct weir_map *map,
				 const struct weir_ioc_config *config,
				 u32 first_cells, u64 lease_key)
{
	bool pool = config->type == WEIR_TYPE_POOL;

	map->msg_size = config->msg_size;
	map->stride = pool && config->msg_size >= WEIR_BUF_ALIGN ?
			      ALIGN(config->msg_size, WEIR_BUF_ALIGN) :
			      weir_stride(config->msg_size);
	map->rings = 1 + config->priorities;
	/* A pool's one ready ring, if it has one, leads to the scrubber. */
	map->release_ring = pool ? config->priorities : 0;
	map->data_align = pool ? WEIR_BLOCK_ALIGN : WEIR_APART;
	map->first_cells = first_cells;
	map->first_order = fls(first_cells - 1);
	map->max_cells = config->max_capacity;
	map->lease_key = lease_key;
}

static inline u32 weir_block_of(const struct weir_map *map, u32 index)
{
	return fls(index >> map->first_order);
}

static inline u32 weir_map_blocks(const struct weir_map *map)
{
	return weir_block_of(map, map->max_cells - 1) + 1;
}

/* Offsets within a block. */
struct weir_plan {
	u32 first;
	u32 end;
	u64 ring_size;
	u64 entries;
	u64 cells;
	u64 control; /* the size of all but the data */
	u64 data;
	u64 size;
};

static inline struct weir_plan weir_block_plan(const struct weir_map *map,
					       u32 nr)
{
	struct weir_plan plan;
	u64 count;

	plan.first = nr ? map->first_cells << (nr - 1) : 0;
	plan.end = min(map->first_cells << nr, map->max_cells);
	plan.ring_size = 1ULL << (map->first_order + nr);
	count = plan.end - plan.first;

	plan.entries = sizeof(struct weir_header) +
		       sizeof(struct weir_hint) * WEIR_ENDS * map->rings;
	plan.cells = plan.entries + map->rings * plan.ring_size * sizeof(u64);
	plan.cells = ALIGN(plan.cells, WEIR_APART);
	plan.control = plan.cells + count * sizeof(struct weir_cell);
	plan.data = ALIGN(plan.control, map->data_align);
	plan.size = plan.data + count * map->stride;
	return plan;
}

/* Where block @nr lies in a mapping; past the last block, the mapping's size. */
static inline u64 weir_block_offset(const struct weir_map *map, u32 nr)
{
	u64 offset = 0;

	while (nr--)
		offset +=
			ALIGN(weir_block_plan(map, nr).size, WEIR_BLOCK_ALIGN);
	return offset;
}

static inline u64 weir_map_size(const struct weir_map *map)
{
	return weir_block_offset(map, weir_map_blocks(map));
}

static inline void weir_block_place(struct weir_map *map, u32 nr, void *memory)
{
	struct weir_plan plan = weir_block_plan(map, nr);

	if (!nr)
		map->header = memory;
	map->blocks[nr] = (struct weir_block){
		.hints = memory + sizeof(struct weir_header),
		.entries = memory + plan.entries,
		.cells = memory + plan.cells,
		.data = memory + plan.data,
		.first = plan.first,
		.end = plan.end,
		.mask = plan.ring_size - 1,
	};
}

#endif /* WEIR_LAYOUT_H */
