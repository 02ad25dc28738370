// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copying out an object's messages, without disturbing them or their users.
 *
 * LIST names the cells that have messages, in order. FETCH then copies a few at
 * a time, by way of a buffer of the kernel's, so no user page is touched under a
 * lock and nothing is kept between calls.
 *
 * A message stays in one cell. Without the core's lock it can only be taken and
 * acknowledged, which keeps the position in the cell's word until it is gone;
 * every way back needs the lock, and sets WEIR_RETURNED. So under the lock, a
 * copy is whole if the position is the same before and after it.
 */
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "executor.h"

#define FETCH_BYTES SZ_256K
#define FETCH_PLACES 2048U

struct listing {
	struct weir_core *core;
	/* Those that have left their rings. After room for every cell, the rest. */
	struct weir_ioc_place *places;
	u32 taken; /* the first so many are yet to be sorted */
	u32 count;
	u32 total;
	struct {
		u64 head;
		u32 depth;
		u32 start; /* in @places */
	} rings[WEIR_MAX_PRIORITIES];
};

static u64 generation(u64 word)
{
	return word & ~(WEIR_STATE_MASK | WEIR_MEMBER_MASK);
}

static bool is_message(const struct weir_core *core, u64 word)
{
	return weir_word_ring(word) - 1 < core->config.priorities;
}

static bool is_stamped(u64 word)
{
	return (word & WEIR_STATE_MASK) == WEIR_STAMPED;
}

static int measure_rings(struct listing *list)
{
	struct weir_core *core = list->core;

	list->total = core->newest->end;
	for (u32 priority = 0; priority < core->config.priorities; priority++) {
		struct weir_ring ring =
			weir_core_ring(core, WEIR_READY_RING(priority));
		struct weir_probe head, tail;

		/* The tail first, so that the depth never exceeds the capacity. */
		if (weir_ring_find(&ring, WEIR_TAIL, &tail) == -EUCLEAN ||
		    weir_ring_find(&ring, WEIR_HEAD, &head) == -EUCLEAN)
			return -EUCLEAN;
		head.position = min(head.position, tail.position);
		if (tail.position - head.position > core->newest->end)
			return -EUCLEAN;
		list->rings[priority].head = head.position;
		list->rings[priority].depth = tail.position - head.position;
		list->rings[priority].start = list->total;
		list->total += list->rings[priority].depth;
	}
	return 0;
}

static void append(struct listing *list, u32 index, u64 word)
{
	list->places[list->count++] = (struct weir_ioc_place){ word, index };
}

/* Returns false for a stamp that its ring does not bear out. */
static bool place(struct listing *list, u32 index, u64 word)
{
	u32 priority, id = weir_word_ring(word);
	struct weir_ring ring;
	u64 position, entry;
	s64 offset;

	if (!is_message(list->core, word))
		return true;
	priority = array_index_nospec(id - 1, WEIR_MAX_PRIORITIES);
	position = list->rings[priority].head;
	offset = (s64)(word - weir_word(position, 0)) >> WEIR_POSITION_SHIFT;
	if (word & WEIR_RETURNED || offset < 0) {
		if (!is_stamped(word))
			append(list, index, word);
		return true;
	}
	if (offset >= list->rings[priority].depth)
		return true;

	position += offset;
	ring = weir_core_ring(list->core, id);
	/* Pairs with the put that overwrites the entry once it is consumed. */
	entry = smp_load_acquire(weir_ring_slot(&ring, position));
	if (is_stamped(word) &&
	    weir_ring_index(&ring, position, entry) != index)
		return false;
	list->places[list->rings[priority].start + offset] =
		(struct weir_ioc_place){ word, index };
	return true;
}

/* What had come back before goes first; positions may have wrapped around. */
static int compare_age(const void *left, const void *right)
{
	u64 a = ((const struct weir_ioc_place *)left)->key;
	u64 b = ((const struct weir_ioc_place *)right)->key;

	/* There may be millions. */
	cond_resched();
	if ((a ^ b) & WEIR_RETURNED)
		return a & WEIR_RETURNED ? -1 : 1;
	return (s64)(a - b) < 0 ? -1 : a != b;
}

static void append_list(struct listing *list, const struct weir_cell_list *from)
{
	u32 index = from->head;

	for (u32 left = from->count; left; left--) {
		append(list, index, weir_core_word(list->core, index));
		index = weir_store_note(list->core, index)->next;
		cond_resched();
	}
}

/* A cell is abroad, delayed or on one list, so none is appended twice. */
static void list_cells(struct listing *list)
{
	struct weir_core *core = list->core;
	u32 cells = core->newest->end;

	for (u32 index = 0; index < cells; index++) {
		/* A stamp that fails may have been taken since it was read. */
		if (weir_store_note(core, index)->next == WEIR_NOTE_ABROAD &&
		    !place(list, index, weir_core_word(core, index)))
			place(list, index, weir_core_word(core, index));
		cond_resched();
	}
	list->taken = list->count;

	for (u32 priority = 0; priority < core->config.priorities; priority++)
		append_list(list, &core->retry[priority]);
	append_list(list, &core->aside);
	for (u32 index = 0; core->delayed && index < cells; index++) {
		if (weir_store_note(core, index)->next == WEIR_NOTE_DELAYED)
			append(list, index, weir_core_word(core, index));
		cond_resched();
	}
	for (u32 at = cells; at < list->total; at++) {
		if (list->places[at].key)
			list->places[list->count++] = list->places[at];
		cond_resched();
	}
}

static int make_listing(struct listing *list)
{
	struct weir_core *core = list->core;
	int ret;

	guard(mutex)(&core->lock);

	ret = core->removed ? -EIDRM : measure_rings(list);
	if (ret)
		return ret;
	list->places = weir_memory_alloc(array_size(list->total,
						    sizeof(*list->places)),
					 false);
	if (!list->places)
		return -ENOMEM;
	list_cells(list);
	return 0;
}

static long export_list(struct weir_object *object, void __user *user)
{
	struct listing list = { .core = &object->core };
	struct weir_ioc_list args;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.pad)
		return -EINVAL;

	args.turn = weir_topic_pause(object);
	ret = make_listing(&list);
	weir_topic_go_on(object);
	if (ret)
		return ret;

	sort(list.places, list.taken, sizeof(*list.places), compare_age, NULL);
	if (list.count > args.count)
		ret = -ENOSPC;
	else if (copy_to_user(u64_to_user_ptr(args.places), list.places,
			      array_size(list.count, sizeof(*list.places))))
		ret = -EFAULT;
	kvfree(list.places);
	args.count = list.count;
	return copy_to_user(user, &args, sizeof(args)) ? -EFAULT : ret;
}

static void describe(struct weir_core *core, const struct weir_hold *hold,
		     u64 key, struct weir_ioc_message *msg)
{
	const struct weir_note *note = weir_store_note(core, hold->index);
	struct weir_cell_alarm *alarm;

	*msg = (struct weir_ioc_message){
		.len = hold->len,
		.priority = weir_word_priority(hold->word),
		.deliveries = hold->word & WEIR_RETURNED ? note->deliveries : 0,
	};
	if (core->config.type == WEIR_TYPE_TOPIC) {
		/* As it was listed, for that is what the turn speaks of. */
		if (!is_stamped(key))
			msg->state = WEIR_MESSAGE_OUTGOING;
	} else if (note->next == WEIR_NOTE_DELAYED) {
		msg->state = WEIR_MESSAGE_DELAYED;
		if (!weir_store_alarm(core, hold->index, &alarm))
			msg->delay_ns =
				max(alarm->alarm.node.expires - ktime_get(),
				    0LL);
	} else if (weir_retry_is_aside(core, hold->index)) {
		msg->state = WEIR_MESSAGE_ASIDE;
	} else if (!is_stamped(hold->word)) {
		msg->state = WEIR_MESSAGE_RETURNED;
		/* Only a lease has reached its receiver. */
		msg->deliveries += (hold->word & WEIR_STATE_MASK) ==
				   WEIR_LEASED;
	}
}

/* These two return whether there is a message. */
static bool copy_parcel(const struct weir_hold *hold,
			struct weir_ioc_message *msg)
{
	struct weir_ioc_parcel *out = (void *)(msg + 1);
	const struct weir_parcel *parcel = (void *)hold->data;

	*out = (struct weir_ioc_parcel){ .tag = parcel->tag,
					 .key = READ_ONCE(parcel->word),
					 .cell = parcel->buffer,
					 .len = parcel->len };
	msg->len = sizeof(*out);
	return out->key;
}

static bool copy_task(struct weir_core *core, const struct weir_hold *hold,
		      struct weir_ioc_message *msg)
{
	struct weir_task_view task = weir_task_of(core, hold);
	char *name = (char *)(msg + 1);

	if (weir_is_kernel_executor(core) && weir_baggage_of(core, hold)->count)
		msg->flags = WEIR_MESSAGE_HAS_BUFFERS;
	strscpy_pad(name, task.head->name, WEIR_TASK_NAME_SIZE);
	memcpy(name + WEIR_TASK_NAME_SIZE, task.payload, task.len);
	msg->len = WEIR_TASK_NAME_SIZE + task.len;
	return !(READ_ONCE(*weir_ticket_of(hold)) & WEIR_TICKET_CANCELLED);
}

/* Returns how many bytes it wrote at @msg: 0 if the message has gone. */
static int fetch_one(struct weir_core *core, const struct weir_ioc_place *place,
		     struct weir_ioc_message *msg)
{
	struct weir_hold hold;
	bool there = true;
	u32 size;

	if (place->pad || place->cell >= core->newest->end)
		return -EINVAL;
	weir_cell_locate(&core->map, core->newest, place->cell, &hold);
	hold.word = weir_core_word(core, hold.index);
	if (!is_message(core, hold.word) ||
	    (generation(hold.word) != generation(place->key) &&
	     !(hold.word & WEIR_RETURNED)))
		return 0;
	hold.len = min(READ_ONCE(hold.cell->len), core->map.msg_size);

	describe(core, &hold, place->key, msg);
	if (core->pool)
		there = copy_parcel(&hold, msg);
	else if (core->crew)
		there = copy_task(core, &hold, msg);
	else
		data_race(memcpy(msg + 1, hold.data, hold.len)); /* see below */
	/* Pairs with the get of a free cell: if the copy has new bytes, so has the word. */
	smp_rmb();
	if (!there ||
	    generation(READ_ONCE(hold.cell->word)) != generation(hold.word))
		return 0;
	size = WEIR_MESSAGE_SIZE(msg->len);
	memset((u8 *)(msg + 1) + msg->len, 0, size - sizeof(*msg) - msg->len);
	return size;
}

/* Leaves in @args how many places it dealt with, and how many bytes that gave. */
static int fetch_some(struct weir_core *core,
		      const struct weir_ioc_place *places, void *buffer,
		      struct weir_ioc_fetch *args)
{
	u32 done = 0, len = 0;

	guard(mutex)(&core->lock);

	if (core->removed)
		return -EIDRM;
	while (done < args->count &&
	       args->size - len >= WEIR_MESSAGE_SIZE(core->map.msg_size)) {
		int ret = fetch_one(core, &places[done++], buffer + len);

		if (ret < 0)
			return ret;
		len += ret;
		cond_resched();
	}
	args->count = done;
	args->size = len;
	return 0;
}

static long export_fetch(struct weir_core *core, void __user *user)
{
	u32 longest = WEIR_MESSAGE_SIZE(core->map.msg_size);
	struct weir_ioc_place *places __free(kvfree) = NULL;
	struct weir_ioc_fetch args;
	void *buffer;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (args.size < longest)
		return -EMSGSIZE;
	args.count = min(args.count, FETCH_PLACES);
	args.size = min_t(u32, args.size, longest + FETCH_BYTES);
	/* Not zeroed: large cells mostly hold short messages. */
	places = kvmalloc(args.count * sizeof(*places) + args.size,
			  WEIR_GFP & ~__GFP_ZERO);
	if (!places)
		return -ENOMEM;
	buffer = places + args.count;
	if (copy_from_user(places, u64_to_user_ptr(args.places),
			   args.count * sizeof(*places)))
		return -EFAULT;

	ret = fetch_some(core, places, buffer, &args);
	if (!ret &&
	    (copy_to_user(u64_to_user_ptr(args.data), buffer, args.size) ||
	     copy_to_user(user, &args, sizeof(args))))
		return -EFAULT;
	return ret;
}

/* A buffer keeps its word for as long as any parcel names it. */
static long export_buffer(struct weir_object *pool, const void __user *user)
{
	struct weir_ioc_buffer args;
	struct weir_ioc_parcel *parcel = &args.parcel;
	int ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	if (parcel->cell >= weir_core_newest(&pool->core)->end ||
	    parcel->len > pool->core.map.msg_size)
		return -EINVAL;
	ret = weir_pool_copy(pool, parcel->cell, u64_to_user_ptr(args.data),
			     parcel->len, false);
	/* Pairs with the get of a free buffer, as in fetch_one(). */
	smp_rmb();
	if (!ret && weir_core_word(&pool->core, parcel->cell) != parcel->key)
		return -ESTALE;
	return ret;
}

static long export_lineage(struct weir_object *object, void __user *user)
{
	struct weir_core *core = &object->core;
	struct weir_core *pool = core->pool;
	struct weir_ioc_lineage lineage = { READ_ONCE(object->origin) };

	if (core->crew && weir_executor_pool(object))
		pool = &weir_executor_pool(object)->core;
	if (core->dead_letter &&
	    !weir_name_is_beside(weir_object_of(core->dead_letter), object))
		lineage.unnamed |= WEIR_UNNAMED_DEAD_LETTER;
	if (pool && !weir_name_is_beside(weir_object_of(pool), object))
		lineage.unnamed |= WEIR_UNNAMED_POOL;
	if (object->source && !weir_name_is_beside(object->source, object))
		lineage.unnamed |= WEIR_UNNAMED_TOPIC;
	return copy_to_user(user, &lineage, sizeof(lineage)) ? -EFAULT : 0;
}

long weir_export_ioctl(const struct weir_handle *handle, unsigned int cmd,
		       void __user *user)
{
	struct weir_object *object = handle->object;
	/* Tasks are only for those who could serve them. */
	u32 access = object->core.crew ? WEIR_ACCESS_ALL : WEIR_ACCESS_RECV;

	if (cmd == WEIR_IOC_LINEAGE)
		return export_lineage(object, user);
	if (cmd == WEIR_IOC_FETCH_BUFFER ? !object->pool : !!object->pool)
		return -EPROTOTYPE;
	if (access & ~handle->access)
		return -EACCES;
	if (cmd == WEIR_IOC_LIST)
		return export_list(object, user);
	if (cmd == WEIR_IOC_FETCH)
		return export_fetch(&object->core, user);
	return export_buffer(object, user);
}
