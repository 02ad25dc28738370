/* SPDX-License-Identifier: MIT */
/* The kernel's timerqueue interface. Adding a node never allocates or fails. */
#ifndef WEIR_TIMERQUEUE_H
#define WEIR_TIMERQUEUE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct timerqueue_node {
	__s64 expires;
	struct timerqueue_node *child;
	struct timerqueue_node *sibling;
	struct timerqueue_node **from; /* what points here, while it is queued */
};

struct timerqueue_head {
	struct timerqueue_node *root;
};

static inline void timerqueue_init(struct timerqueue_node *node)
{
	node->from = NULL;
}

static inline bool timerqueue_node_queued(const struct timerqueue_node *node)
{
	return node->from;
}

static inline void timerqueue_init_head(struct timerqueue_head *head)
{
	head->root = NULL;
}

static inline struct timerqueue_node *timerqueue_getnext(
	const struct timerqueue_head *head)
{
	return head->root;
}

/* A program that links the archive must not meet the kernel's names. */
#define timerqueue_add weir_timerqueue_add
#define timerqueue_del weir_timerqueue_del

void timerqueue_add(struct timerqueue_head *head, struct timerqueue_node *node);
void timerqueue_del(struct timerqueue_head *head, struct timerqueue_node *node);

#endif /* WEIR_TIMERQUEUE_H */
