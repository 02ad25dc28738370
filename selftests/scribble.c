// SPDX-License-Identifier: GPL-2.0-only
/* Nearly right values get much further into the code than random ones. */
#include <stdlib.h>
#include <sys/mman.h>
#include <weir/ring.h>
#include <weir/task.h>

#include "scene.h"
#include "scribble.h"

struct scribbler {
	int fd;
	bool has_tasks;
	struct weir_map map;
	uint64_t *seed;
	const struct weir_block *newest;
	/* The first block's rings and cells, as they once were. */
	u8 past[4096];
	size_t past_size;
};

static u32 below(struct scribbler *s, u32 limit)
{
	return random_below(s->seed, limit);
}

static u64 random_word(struct scribbler *s)
{
	u64 high = below(s, UINT32_MAX);

	return high << 32 | below(s, UINT32_MAX);
}

static u64 near(struct scribbler *s, u64 value, u64 unit)
{
	return value + ((s64)below(s, 5) - 2) * unit;
}

/* For a count, a length or a time whose greatest good value is @most. */
static u64 wrong_number(struct scribbler *s, u64 most)
{
	switch (below(s, 4)) {
	case 0:
		return near(s, 0, 1);
	case 1:
		return near(s, most, 1);
	case 2:
		return below(s, most + 1);
	default:
		return near(s, 1ULL << below(s, 64), 1);
	}
}

/* Mostly one of those in use; but peers that lag behind still look at the old. */
static struct weir_ring any_ring(struct scribbler *s)
{
	u32 blocks = s->newest - s->map.blocks + 1;

	return weir_ring(&s->map,
			 below(s, 4) ? s->newest :
				       &s->map.blocks[below(s, blocks)],
			 below(s, s->map.rings));
}

static u64 near_an_end(struct scribbler *s, const struct weir_ring *ring)
{
	return near(s, weir_ring_hint(ring, below(s, WEIR_ENDS)), 1);
}

static struct weir_hold any_cell(struct scribbler *s)
{
	struct weir_hold hold;

	weir_cell_locate(&s->map, s->newest, below(s, s->newest->end), &hold);
	hold.word = READ_ONCE(hold.cell->word);
	return hold;
}

static void spoil_header(struct scribbler *s)
{
	struct weir_header *header = s->map.header;

	switch (below(s, 6)) {
	case 0:
		header->now = wrong_number(s, header->now);
		break;
	case 1:
		header->patience_ns = wrong_number(s, NSEC_PER_SEC);
		break;
	case 2:
		header->capacity = wrong_number(s, s->newest->end);
		break;
	default:
		header->flags ^= 1U << below(s, 9);
	}
}

static void spoil_hint(struct scribbler *s)
{
	struct weir_ring ring = any_ring(s), other = any_ring(s);
	struct weir_hint *hint = &ring.hints[below(s, WEIR_ENDS)];

	switch (below(s, 5)) {
	case 0:
		hint->peak = wrong_number(s, ring.mask);
		break;
	case 1:
		hint->position = near(s, hint->position, ring.mask + 1);
		break;
	case 2:
		hint->position ^= 1ULL << below(s, 64);
		break;
	default:
		hint->position = near_an_end(s, below(s, 4) ? &ring : &other);
	}
}

static void spoil_entry(struct scribbler *s)
{
	struct weir_ring ring = any_ring(s);
	u64 position = near_an_end(s, &ring);
	u64 *entry = weir_ring_slot(&ring, position);

	switch (below(s, 5)) {
	case 0:
		*entry ^= below(s, 2) ? WEIR_ENTRY_SEALED : WEIR_ENTRY_VOID;
		break;
	case 1:
		*entry = near(s, *entry, ring.mask + 1);
		break;
	case 2:
		*entry ^= 1ULL << below(s, 64);
		break;
	default:
		*entry = weir_ring_entry(&ring, position,
					 below(s, ring.mask + 1));
	}
}

/* Puts a cell on a ring by the rules, although it is somebody else's. */
static void steal_cell(struct scribbler *s)
{
	struct weir_ring ring = any_ring(s);
	struct weir_hold hold = any_cell(s);

	weir_ring_put(&ring, &hold);
}

static void spoil_word(struct scribbler *s)
{
	struct weir_hold hold = any_cell(s);
	u64 word = hold.word;

	switch (below(s, 7)) {
	case 0:
		word = (word & ~WEIR_MEMBER_MASK) | below(s, 4);
		break;
	case 1:
		word = weir_word_in(word, below(s, 4) * WEIR_HELD);
		break;
	case 2:
		word ^= weir_word(0, 1 << below(s, 4));
		break;
	case 3:
		word ^= WEIR_RETURNED;
		break;
	case 4:
		word = near(s, word, weir_word(1, 0));
		break;
	case 5:
		word = weir_word_done(word);
		break;
	default:
		word = any_cell(s).word;
	}
	hold.cell->word = word;
}

static void spoil_label(struct scribbler *s)
{
	struct weir_cell *cell = any_cell(s).cell;

	if (below(s, 4))
		cell->len = wrong_number(s, s->map.msg_size);
	else
		cell->since = wrong_number(s, cell->since);
}

static void spoil_task(struct scribbler *s)
{
	struct weir_task_head *head = (void *)any_cell(s).data;
	const struct weir_task_head *other = (void *)any_cell(s).data;

	switch (below(s, 7)) {
	case 0:
		memset(head->name, below(s, 2) * 'x', sizeof(head->name));
		break;
	case 1:
		head->tag = near(s, other->tag, 1);
		break;
	case 2:
		head->value = -wrong_number(s, EINPROGRESS);
		break;
	case 3:
		head->reply_size = wrong_number(s, s->map.msg_size);
		break;
	case 4:
		head->reply_len = wrong_number(s, head->reply_size);
		break;
	case 5:
		head->ticket ^= WEIR_TICKET_WATCHED << below(s, 3);
		break;
	default:
		head->ticket = (head->ticket & ~WEIR_TICKET_DESK) | below(s, 4);
	}
}

static void write_random_bytes(struct scribbler *s)
{
	u32 nr = s->newest - s->map.blocks;
	struct weir_plan plan = weir_block_plan(&s->map, nr);
	u8 *block = (u8 *)s->newest->entries - plan.entries;
	u32 at = below(s, plan.control);

	for (u32 left = 1 + below(s, 32); left && at < plan.control; left--)
		block[at++] = below(s, 256);
}

/* Like a peer that saves a structure, and later writes it back. */
static void turn_back_time(struct scribbler *s)
{
	size_t from = below(s, s->past_size);

	memcpy((u8 *)s->map.header + from, s->past + from, s->past_size - from);
}

static void catch_up(struct scribbler *s, uint64_t *seed)
{
	long nr = scene_ioctl(s->fd, WEIR_IOC_KICK, NULL);

	CHECK(nr >= 0 && nr < weir_map_blocks(&s->map));
	s->newest = &s->map.blocks[nr];
	s->seed = seed;
}

void scribble(struct scribbler *s, uint64_t *seed)
{
	static void (*const ways[])(struct scribbler *) = {
		spoil_header, spoil_hint,	  spoil_entry,	  steal_cell,
		steal_cell,   spoil_word,	  spoil_word,	  spoil_word,
		spoil_label,  write_random_bytes, turn_back_time,
	};

	catch_up(s, seed);
	if (s->has_tasks && !below(s, 3))
		spoil_task(s);
	else
		ways[below(s, ARRAY_SIZE(ways))](s);
}

static void fill(struct scribbler *s, void *memory, size_t size)
{
	for (u64 *word = memory; size >= sizeof(*word); size -= sizeof(*word))
		*word++ = random_word(s);
}

void scribble_all_over(struct scribbler *s, uint64_t *seed)
{
	catch_up(s, seed);
	for (u32 nr = 0; &s->map.blocks[nr] <= s->newest; nr++) {
		struct weir_plan plan = weir_block_plan(&s->map, nr);
		u8 *data = s->map.blocks[nr].data;

		fill(s, data - plan.data, plan.control);
		fill(s, data, plan.size - plan.data);
	}
}

struct scribbler *scribbler_open(int fd)
{
	struct weir_ioc_info info = {};
	struct scribbler *s;
	u8 *memory;

	CHECK_EQ(0, scene_ioctl(fd, WEIR_IOC_INFO, &info));
	if (!info.layout || info.access != WEIR_ACCESS_ALL)
		return NULL;
	CHECK_EQ(WEIR_LAYOUT_VERSION, info.layout);
	s = calloc(1, sizeof(*s));
	CHECK(s);
	s->fd = fd;
	s->has_tasks = info.config.type == WEIR_TYPE_EXECUTOR;
	weir_map_init(&s->map, &info.config, info.first_cells, info.lease_key);
	memory = mmap(NULL, weir_map_size(&s->map), PROT_READ | PROT_WRITE,
		      MAP_SHARED, fd, 0);
	CHECK(memory != MAP_FAILED);
	for (u32 nr = 0; nr < weir_map_blocks(&s->map); nr++)
		weir_block_place(&s->map, nr,
				 memory + weir_block_offset(&s->map, nr));
	s->past_size =
		min(weir_block_plan(&s->map, 0).control, (u64)sizeof(s->past));
	memcpy(s->past, memory, s->past_size);
	return s;
}

void scribbler_close(struct scribbler *s)
{
	if (s)
		munmap(s->map.header, weir_map_size(&s->map));
	free(s);
}
