/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The cells that the core keeps, and its private lists of them. Part of core.h. */
#ifndef WEIR_NOTE_H
#define WEIR_NOTE_H

static inline struct weir_note *weir_store_note(struct weir_core *core,
						u32 index)
{
	u32 nr = weir_block_of(&core->map, index);

	return &core->notes[nr].notes[index - core->map.blocks[nr].first];
}

static inline void weir_list_add(struct weir_core *core,
				 struct weir_cell_list *list, u32 index,
				 bool first)
{
	lockdep_assert_held(&core->lock);

	weir_store_note(core, index)->next = WEIR_NO_CELL;
	if (!list->count++) {
		list->head = index;
		list->tail = index;
	} else if (first) {
		weir_store_note(core, index)->next = list->head;
		list->head = index;
	} else {
		weir_store_note(core, list->tail)->next = index;
		list->tail = index;
	}
}

/* The list must not be empty. */
static inline u32 weir_list_pop(struct weir_core *core,
				struct weir_cell_list *list)
{
	u32 index = list->head;
	struct weir_note *note = weir_store_note(core, index);

	lockdep_assert_held(&core->lock);

	list->head = note->next;
	list->count--;
	note->next = WEIR_NOTE_ABROAD;
	return index;
}

/* Reads the word and length of a cell that the core keeps. */
static inline int weir_store_look(struct weir_core *core, u32 index,
				  struct weir_hold *hold)
{
	weir_cell_locate(&core->map, core->newest, index, hold);
	hold->word = READ_ONCE(hold->cell->word);
	hold->len = READ_ONCE(hold->cell->len);
	return hold->len > core->map.msg_size ? -EUCLEAN : 0;
}

/* Passes a held cell to @member, with a word that it has never had. */
static inline void weir_store_rename(struct weir_core *core,
				     struct weir_hold *hold, u32 ring,
				     u32 member)
{
	lockdep_assert_held(&core->lock);

	hold->word = weir_word(++core->serial, ring) | WEIR_RETURNED |
		     WEIR_HELD | member;
	WRITE_ONCE(hold->cell->word, hold->word);
}

#endif /* WEIR_NOTE_H */
