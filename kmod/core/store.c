// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A queue's cells: their memory, and how many are in use. */
#include "core.h"

/* Under the lock the newest rings have only the seals that the core knows of. */
int weir_store_put(struct weir_core *core, u32 id, struct weir_hold *hold)
{
	lockdep_assert_held(&core->lock);

	if (id != WEIR_FREE_RING && core->removed)
		return -EIDRM;
	if (id != WEIR_FREE_RING && core->sealed)
		return -EPIPE;
	core->news = true;
	if (likely(weir_put_quickly(&core->map, core->newest, id, hold)))
		return 0;
	return weir_put(&core->map, core->newest, id, hold) ? -EUCLEAN : 0;
}

/* Sets or clears the seal at a ring's tail. */
int weir_store_seal(struct weir_core *core, u32 id, bool sealed)
{
	struct weir_ring ring = weir_core_ring(core, id);
	struct weir_probe tail;
	int ret;

	lockdep_assert_held(&core->lock);

	for (;;) {
		ret = weir_ring_find(&ring, WEIR_TAIL, &tail);
		if (ret == -EUCLEAN)
			return ret;
		if ((ret == -EPIPE) == sealed ||
		    try_cmpxchg64(weir_ring_slot(&ring, tail.position),
				  &tail.entry, tail.entry ^ WEIR_ENTRY_SEALED))
			return 0;
		cond_resched();
	}
}

static size_t cells_in(const struct weir_block *block)
{
	return block->end - block->first;
}

static int make_alarms(struct weir_core *core, u32 nr)
{
	const struct weir_block *block = &core->map.blocks[nr];
	struct weir_cell_alarm *alarms;
	void *memory;
	int ret;

	if (core->notes[nr].alarms)
		return 0;
	ret = weir_host_alloc(core, cells_in(block) * sizeof(*alarms), &memory);
	if (ret)
		return ret;
	alarms = memory;
	for (u32 i = 0; i < cells_in(block); i++) {
		weir_alarm_init(&alarms[i].alarm);
		alarms[i].index = block->first + i;
		cond_resched();
	}
	core->notes[nr].alarms = alarms;
	return 0;
}

int weir_store_alarm(struct weir_core *core, u32 index,
		     struct weir_cell_alarm **alarm)
{
	u32 nr = weir_block_of(&core->map, index);
	int ret = make_alarms(core, nr);

	if (!ret)
		*alarm = &core->notes[nr]
				  .alarms[index - core->map.blocks[nr].first];
	return ret;
}

/* Keeps what it got if it fails, and goes on from there the next time. */
static int make_block(struct weir_core *core, u32 nr)
{
	const struct weir_block *block = &core->map.blocks[nr];
	void *memory;
	int ret;

	if (!block->cells) {
		ret = weir_host_alloc_block(core, nr, &memory);
		if (ret)
			return ret;
		weir_block_place(&core->map, nr, memory);
	}
	if (!core->notes[nr].notes) {
		ret = weir_host_alloc(core,
				      cells_in(block) *
					      sizeof(struct weir_note),
				      &memory);
		if (ret)
			return ret;
		core->notes[nr].notes = memory;
	}
	/* A take cannot fail once it has its message. */
	return core->config.lease_ns ? make_alarms(core, nr) : 0;
}

/*
 * Starts @ring with the entries of the sealed ring @old, at the same positions.
 * The cells keep their stamps, so a getter that is still on the old ring races
 * with those on the new one for the same cell, and the order holds.
 */
static void start_ring(const struct weir_ring *ring,
		       const struct weir_ring *old, bool sealed)
{
	struct weir_probe head = { WEIR_ORIGIN, 0 }, tail = head;

	if (old) {
		weir_ring_find(old, WEIR_HEAD, &head);
		weir_ring_find(old, WEIR_TAIL, &tail);
		WRITE_ONCE(ring->hints[WEIR_HEAD].peak,
			   READ_ONCE(old->hints[WEIR_HEAD].peak));
	}
	for (u64 back = ring->mask + 1; back; back--) {
		u64 position = tail.position - back, index = U64_MAX, entry;

		if (old && position >= head.position)
			index = weir_ring_index(
				old, position,
				READ_ONCE(*weir_ring_slot(old, position)));
		if (index < ring->block->end)
			entry = weir_ring_entry(ring, position, index);
		else
			entry = weir_ring_entry(ring, position, 0) |
				WEIR_ENTRY_VOID;
		if (sealed && back == ring->mask + 1)
			entry |= WEIR_ENTRY_SEALED;
		WRITE_ONCE(*weir_ring_slot(ring, position), entry);
		cond_resched();
	}
	WRITE_ONCE(ring->hints[WEIR_HEAD].position, head.position);
	WRITE_ONCE(ring->hints[WEIR_TAIL].position, tail.position);
}

/* Adds a block, whose cells are spare. */
static int weir_store_grow(struct weir_core *core)
{
	const struct weir_block *old = core->newest;
	u32 nr = old ? old - core->map.blocks + 1 : 0;
	const struct weir_block *block = &core->map.blocks[nr];
	int ret = make_block(core, nr);

	if (ret)
		return ret;
	for (u32 id = 0; id < core->map.rings; id++) {
		struct weir_ring ring = weir_ring(&core->map, block, id), from;

		if (old) {
			/* A ring that cannot be sealed is spoilt already. */
			weir_store_seal(core, id, true);
			from = weir_ring(&core->map, old, id);
		}
		start_ring(&ring, old ? &from : NULL,
			   core->sealed && id != WEIR_FREE_RING);
	}
	/* Pairs with weir_core_newest(). */
	smp_store_release(&core->newest, block);

	for (u32 index = block->first; index < block->end; index++) {
		weir_list_add(core, &core->spare, index, false);
		cond_resched();
	}
	return 0;
}

static u32 cells_in_use(struct weir_core *core)
{
	return core->newest->end - core->spare.count;
}

bool weir_store_is_oversized(struct weir_core *core)
{
	return cells_in_use(core) > core->config.capacity;
}

/* Withdraws free cells while more are in use than the capacity allows. */
void weir_store_trim(struct weir_core *core)
{
	struct weir_hold hold;

	while (weir_store_is_oversized(core) &&
	       !weir_get(&core->map, core->newest, WEIR_SENDERS,
			 WEIR_HELD | WEIR_CORE_MEMBER, 0, &hold) &&
	       weir_store_note(core, hold.index)->next == WEIR_NOTE_ABROAD) {
		weir_store_note(core, hold.index)->deliveries = 0;
		core->counters.withdrawn++;
		weir_list_add(core, &core->spare, hold.index, true);
		cond_resched();
	}
}

/* A smaller capacity takes effect in weir_store_trim(), as cells come free. */
int weir_store_resize(struct weir_core *core, u32 capacity)
{
	struct weir_hold hold;
	int ret;

	lockdep_assert_held(&core->lock);

	while (!core->newest || core->newest->end < capacity) {
		ret = weir_store_grow(core);
		if (ret)
			return ret;
	}
	WRITE_ONCE(core->config.capacity, capacity);
	while (cells_in_use(core) < capacity) {
		weir_cell_locate(&core->map, core->newest,
				 weir_list_pop(core, &core->spare), &hold);
		hold.word = WEIR_HELD | WEIR_CORE_MEMBER;
		ret = weir_store_put(core, WEIR_FREE_RING, &hold);
		if (ret)
			return ret;
		cond_resched();
	}
	WRITE_ONCE(core->map.header->capacity, capacity);
	return 0;
}

static u32 abilities(const struct weir_ioc_config *config)
{
	bool readable = config->type == WEIR_TYPE_QUEUE;
	u32 can = WEIR_CAN_END;

	if (config->type == WEIR_TYPE_POOL)
		return WEIR_CAN_RESERVE;
	if (config->type == WEIR_TYPE_EXECUTOR)
		return can | WEIR_CAN_RUN |
		       (weir_is_mappable(config) ?
				WEIR_CAN_SEND | WEIR_CAN_RESERVE |
					WEIR_CAN_RECV :
				0);
	if (!(config->flags & WEIR_CONFIG_BOUND))
		return can | WEIR_CAN_SEND | WEIR_CAN_RESERVE |
		       (readable ? WEIR_CAN_RECV : 0);
	if (readable)
		can |= WEIR_CAN_TAKE_BUF;
	/* Subscribers share a buffer, so none of them can have it. */
	if (readable && !(config->flags & WEIR_CONFIG_SUBSCRIBED))
		can |= WEIR_CAN_RECV_BUF;
	return can | WEIR_CAN_SEND_BUF;
}

/* @config has passed weir_check_config(). */
void weir_core_init(struct weir_core *core,
		    const struct weir_ioc_config *config, u64 id, u64 lease_key)
{
	u32 first_cells = 1U << fls(config->capacity - 1);

	core->config = *config;
	core->timer_due = WEIR_DEADLINE_NEVER;
	core->id = id;
	core->can = abilities(config);
	/* Two calls make two classes for lockdep: a pool's nests in a queue's. */
	if (config->type == WEIR_TYPE_POOL)
		mutex_init(&core->lock);
	else
		mutex_init(&core->lock);
	timerqueue_init_head(&core->alarms);
	weir_clock_init(core);
	for (int side = 0; side < WEIR_SIDES; side++)
		INIT_LIST_HEAD(&core->lines[side].waiters);
	weir_map_init(&core->map, config,
		      min(first_cells, config->max_capacity), lease_key);
}

int weir_core_populate(struct weir_core *core)
{
	int ret;

	mutex_lock(&core->lock);
	ret = weir_store_resize(core, core->config.capacity);
	if (!ret)
		weir_line_serve(core);
	mutex_unlock(&core->lock);
	return ret;
}

/* Comes before the host frees the blocks. */
void weir_core_destroy(struct weir_core *core)
{
	if (core->pool && core->newest)
		weir_parcel_put_all(core);
	for (u32 nr = 0; nr < WEIR_MAX_BLOCKS; nr++) {
		weir_host_free(core->notes[nr].notes);
		weir_host_free(core->notes[nr].alarms);
	}
	weir_host_free(core->couriers);
	mutex_destroy(&core->lock);
}
