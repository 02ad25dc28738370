/* SPDX-License-Identifier: MIT */
/*
 * What a message holds, and how it is checked. JavaQueue.java does the same.
 *
 * The first word is a stamp: the sender's number and its count of messages.
 * The rest of the first cache line, and the last word of every later one, hold
 * a hash of the stamp plus their position. Marking every word of a long
 * message would cost as much as sending it, and hide the queue's own cost.
 * Empty messages can only be counted.
 */
#ifndef BENCH_PAYLOAD_H
#define BENCH_PAYLOAD_H

#include <inttypes.h>

#include "util.h"

#define MAX_SENDERS 32
#define WORD sizeof(uint64_t)
#define LINE_WORDS 8

/* Equal totals at both ends show that nothing was lost or doubled. */
struct tally {
	uint64_t count;
	uint64_t digest;
};

static __always_inline void publish(struct tally *shared, struct tally own)
{
	__atomic_store_n(&shared->digest, own.digest, __ATOMIC_RELAXED);
	/* Pairs with the acquire in add_tally(). */
	__atomic_store_n(&shared->count, own.count, __ATOMIC_RELEASE);
}

static inline void add_tally(struct tally *total, const struct tally *part)
{
	/* Pairs with the release in publish(). */
	total->count += __atomic_load_n(&part->count, __ATOMIC_ACQUIRE);
	total->digest += __atomic_load_n(&part->digest, __ATOMIC_RELAXED);
}

/* @sequence starts at 1, so a stamp is never 0. */
static __always_inline uint64_t make_stamp(unsigned int sender,
					   uint64_t sequence)
{
	return sequence * MAX_SENDERS + sender;
}

/* Not linear, so that a loss and a duplicate do not cancel in a digest. */
static __always_inline uint64_t tally_stamp(struct tally *tally, uint64_t stamp)
{
	uint64_t hash = stamp * 0x9e3779b97f4a7c15;

	hash ^= hash >> 32;
	tally->count++;
	tally->digest += hash;
	return hash;
}

static __always_inline void fill_payload(uint64_t *words, size_t size,
					 unsigned int sender,
					 struct tally *sent)
{
	uint64_t stamp = make_stamp(sender, sent->count + 1);
	uint64_t hash = tally_stamp(sent, size ? stamp : 0);

	words[0] = stamp;
	if (size <= WORD)
		return;
#pragma GCC unroll 8
	for (size_t i = 1; i < LINE_WORDS; i++)
		words[i] = hash + i;
	for (size_t i = 2 * LINE_WORDS - 1; i < size / WORD; i += LINE_WORDS)
		words[i] = hash + i;
}

/* @latest holds the last stamp that this receiver saw from each sender. */
static __always_inline void check_payload(const uint64_t *words, size_t size,
					  uint64_t latest[MAX_SENDERS],
					  struct tally *received)
{
	uint64_t stamp = size ? words[0] : 0, sender = stamp % MAX_SENDERS;
	uint64_t hash = tally_stamp(received, stamp), damage = 0;

	if (!size)
		return;
	if (stamp <= latest[sender])
		errx(1, "message %" PRIu64 " arrived after message %" PRIu64,
		     stamp / MAX_SENDERS, latest[sender] / MAX_SENDERS);
	latest[sender] = stamp;
	if (size == WORD)
		return;
#pragma GCC unroll 8
	for (size_t i = 1; i < LINE_WORDS; i++)
		damage |= words[i] ^ (hash + i);
	for (size_t i = 2 * LINE_WORDS - 1; i < size / WORD; i += LINE_WORDS)
		damage |= words[i] ^ (hash + i);
	if (damage)
		errx(1, "message %" PRIu64 " is damaged", stamp / MAX_SENDERS);
}

#endif /* BENCH_PAYLOAD_H */
