// SPDX-License-Identifier: MIT
/* A pairing heap: the C library has no intrusive ordered container. */
#include "timerqueue.h"

static void attach(struct timerqueue_node **from, struct timerqueue_node *node)
{
	*from = node;
	if (node)
		node->from = from;
}

/* Makes the later of two roots the first child of the earlier. */
static struct timerqueue_node *meld(struct timerqueue_node *a,
				    struct timerqueue_node *b)
{
	struct timerqueue_node *first, *second;

	if (!a || !b)
		return a ?: b;
	first = b->expires < a->expires ? b : a;
	second = first == a ? b : a;
	attach(&second->sibling, first->child);
	attach(&first->child, second);
	return first;
}

/* Two passes, in pairs and then backwards, keep the heap shallow. */
static struct timerqueue_node *meld_siblings(struct timerqueue_node *node)
{
	struct timerqueue_node *pairs = NULL, *root = NULL, *next;

	for (; node; node = next) {
		next = node->sibling ? node->sibling->sibling : NULL;
		node = meld(node, node->sibling);
		node->sibling = pairs;
		pairs = node;
	}
	for (; pairs; pairs = next) {
		next = pairs->sibling;
		pairs->sibling = NULL;
		root = meld(pairs, root);
	}
	return root;
}

void timerqueue_add(struct timerqueue_head *head, struct timerqueue_node *node)
{
	node->child = NULL;
	node->sibling = NULL;
	attach(&head->root, meld(head->root, node));
}

void timerqueue_del(struct timerqueue_head *head, struct timerqueue_node *node)
{
	attach(node->from, node->sibling);
	node->from = NULL;
	attach(&head->root, meld(head->root, meld_siblings(node->child)));
}
