// SPDX-License-Identifier: MIT
/* Items, and the claims that are attached to them. */
#include <stdlib.h>

#include "stream.h"

struct attachment {
	struct weir_claim claim;
	void *object;
	void (*release)(void *object);
};

struct bytes {
	struct weir_claim claim;
	max_align_t data[];
};

struct weir_stock *weir_stock_create(size_t size)
{
	struct weir_stock *stock = calloc(1, sizeof(*stock));

	if (stock) {
		stock->size = size;
		mutex_init(&stock->lock);
	}
	return stock;
}

/* Frees the stock if its stream and all of its claims have ended. */
static void stock_unlock(struct weir_stock *stock)
{
	bool over = stock->closed && stock->lent == stock->returned;

	mutex_unlock(&stock->lock);
	if (!over)
		return;
	while (stock->spare) {
		struct weir_claim *claim = stock->spare;

		stock->spare = claim->next;
		free(claim);
	}
	weir_queue_close(stock->q);
	mutex_destroy(&stock->lock);
	free(stock);
}

void weir_stock_close(struct weir_stock *stock)
{
	mutex_lock(&stock->lock);
	stock->closed = true;
	stock_unlock(stock);
}

/* Returns NULL without memory. */
void *weir_claim_get(struct weir_stock *stock, const struct weir_claim_ops *ops)
{
	struct weir_claim *claim;

	mutex_lock(&stock->lock);
	claim = stock->spare;
	if (claim)
		stock->spare = claim->next;
	else
		claim = malloc(stock->size);
	if (claim) {
		*claim = (struct weir_claim){ .ops = ops, .stock = stock };
		stock->lent++;
	}
	mutex_unlock(&stock->lock);
	return claim;
}

void weir_claim_put(struct weir_claim *claim)
{
	struct weir_stock *stock = claim->stock;

	if (!stock) {
		free(claim);
		return;
	}
	mutex_lock(&stock->lock);
	claim->next = stock->spare;
	stock->spare = claim;
	WRITE_ONCE(stock->returned, stock->returned + 1);
	stock_unlock(stock);
}

/* The newest first, since it may point into the older ones. */
void weir_claims_release(struct weir_claim *claims, enum weir_fate fate)
{
	while (claims) {
		struct weir_claim *claim = claims;

		claims = claim->next;
		if (claim->ops->release)
			claim->ops->release(claim, fate);
		weir_claim_put(claim);
	}
}

static void *attach(struct weir_item *item, const struct weir_claim_ops *ops,
		    size_t size, size_t extra)
{
	struct weir_claim *claim = extra < SIZE_MAX / 2 ? malloc(size + extra) :
							  NULL;

	if (!claim) {
		weir_fail_errno(-ENOMEM);
		return NULL;
	}
	*claim = (struct weir_claim){ .ops = ops };
	weir_item_claim(item, claim);
	return claim;
}

/* Attaches @len bytes, and leaves the item's fields alone. */
void *weir_item_reserve(struct weir_item *item, size_t len)
{
	static const struct weir_claim_ops ops;
	struct bytes *bytes = attach(item, &ops, sizeof(*bytes), len);

	return bytes ? bytes->data : NULL;
}

void *weir_item_alloc(struct weir_item *item, size_t len)
{
	void *data = weir_item_reserve(item, len);

	if (data) {
		item->data = data;
		item->len = len;
	}
	return data;
}

static void attachment_release(struct weir_claim *claim,
			       enum weir_fate fate __maybe_unused)
{
	struct attachment *attachment = (struct attachment *)claim;

	attachment->release(attachment->object);
}

int weir_item_attach(struct weir_item *item, void *object,
		     void (*release)(void *object))
{
	static const struct weir_claim_ops ops = {
		.release = attachment_release,
	};
	struct attachment *attachment;

	if (!release)
		return weir_fail(-EINVAL, "the release function is null");
	attachment = attach(item, &ops, sizeof(*attachment), 0);
	if (!attachment) {
		release(object);
		return -ENOMEM;
	}
	attachment->object = object;
	attachment->release = release;
	return 0;
}

const struct weir_msg *weir_item_msg(const struct weir_item *item)
{
	const struct weir_msg *msg = NULL;

	for (struct weir_claim *c = item->claims; c && !msg; c = c->next) {
		if (c->ops->msg)
			msg = c->ops->msg(c);
	}
	return msg;
}

static void bundle_release(struct weir_claim *claim, enum weir_fate fate)
{
	struct weir_bundle *bundle = (struct weir_bundle *)claim;
	size_t count = bundle->count;

	/* Either way, messages that come back keep their order. */
	for (size_t i = 0; i < count; i++)
		weir_item_end(&bundle->parts[fate == WEIR_FATE_UNUSED ?
						     count - 1 - i :
						     i],
			      fate);
}

struct weir_bundle *weir_bundle_get(struct weir_stock *stock)
{
	static const struct weir_claim_ops ops = { .release = bundle_release };
	struct weir_bundle *bundle = weir_claim_get(stock, &ops);

	if (bundle)
		bundle->count = 0;
	return bundle;
}

struct weir_item weir_bundle_item(struct weir_bundle *bundle)
{
	return (struct weir_item){
		.parts = bundle->parts,
		.count = bundle->count,
		.claims = &bundle->claim,
	};
}

static void item_finish(struct weir_item *item, enum weir_fate fate)
{
	if (item) {
		weir_item_end(item, fate);
		*item = (struct weir_item){};
	}
}

void weir_item_ack(struct weir_item *item)
{
	item_finish(item, WEIR_FATE_DONE);
}

void weir_item_nack(struct weir_item *item)
{
	item_finish(item, WEIR_FATE_FAILED);
}

void weir_item_untake(struct weir_item *item)
{
	item_finish(item, WEIR_FATE_UNUSED);
}
