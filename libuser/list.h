/* SPDX-License-Identifier: MIT */
/* As much of the kernel's list interface as the core and the library use. */
#ifndef WEIR_LIST_H
#define WEIR_LIST_H

#include <stdbool.h>

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add_tail(struct list_head *node, struct list_head *head)
{
	node->next = head;
	node->prev = head->prev;
	node->prev->next = node;
	head->prev = node;
}

static inline void list_del(struct list_head *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

static inline void list_move_tail(struct list_head *node,
				  struct list_head *head)
{
	list_del(node);
	list_add_tail(node, head);
}

#define list_first_entry(head, type, member) \
	container_of((head)->next, type, member)

#define list_next_entry(entry, member) \
	list_first_entry(&(entry)->member, typeof(*(entry)), member)

#define list_for_each_entry_safe(entry, after, head, member)             \
	for ((entry) = list_first_entry(head, typeof(*(entry)), member); \
	     &(entry)->member != (head) &&                               \
	     ((after) = list_next_entry(entry, member), true);           \
	     (entry) = (after))

#endif /* WEIR_LIST_H */
