// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "traffic.h"

#define MAX_BATCH 8

enum fate {
	UNSENT,
	ACCEPTED,
	DISCARDED,
	FATES
};

struct entry {
	/* A plain write, which the queue must make visible to the receiver. */
	bool written;
	unsigned char fate;
	atomic_uchar arrivals;
};

/* Sender s has the numbers from s * traffic->messages. */
struct ledger {
	atomic_uint sending;
	atomic_uint rejected;
	struct entry entries[];
};

/* Mostly for ever; a few calls give up about when they would be served. */
static int64_t pick_timeout(struct traffic_worker *worker)
{
	if (random_below(&worker->seed, 8))
		return WEIR_FOREVER;
	return random_below(&worker->seed, 4) * 10 * MICROSECOND;
}

static bool gave_up(int ret)
{
	return ret == -EAGAIN || ret == -ETIMEDOUT;
}

static int send_in_place(struct handle *tx, const struct weir_msg *msg,
			 int64_t timeout)
{
	struct weir_msg room;
	int ret = door_reserve(tx, &room, timeout);

	if (ret)
		return ret;
	room.priority = msg->priority;
	return numbered_commit(tx, &room, numbered_read(msg));
}

/* Returns what a batch would, whichever way it picks. */
static int send_some(struct traffic_worker *worker, struct weir_msg *msgs,
		     unsigned int count)
{
	unsigned int way = random_below(&worker->seed, 4);
	int64_t timeout = pick_timeout(worker);
	struct handle *tx = worker->traffic->tx;
	int ret;

	if (way == 0)
		return door_send_batch(tx, msgs, count, timeout);
	ret = way == 1 ? send_in_place(tx, msgs, timeout) :
			 door_send_priority(tx, msgs->data, msgs->len,
					    msgs->priority, timeout);
	msgs->flags = ret == WEIR_DROPPED ? WEIR_DROPPED : 0;
	return ret < 0 ? ret : 1;
}

static void send_all(struct traffic_worker *worker)
{
	struct traffic *traffic = worker->traffic;
	uint32_t first = worker->index * traffic->messages;
	struct weir_msg *msgs = numbered_batch(first, traffic->messages);
	struct entry *entries = traffic->ledger->entries + first;
	unsigned int done = 0, written = 0;

	while (done < traffic->messages) {
		unsigned int count = MIN(traffic->messages - done, MAX_BATCH);
		int ret;

		for (; written < done + count; written++) {
			entries[written].written = true;
			msgs[written].priority =
				worker->index % traffic->priorities;
		}
		ret = send_some(worker, msgs + done, count);
		if (ret == -EPIPE && traffic->cut_short)
			break;
		if (ret == -ENOBUFS) {
			traffic->ledger->rejected++;
			done++;
		} else if (ret <= 0 && !gave_up(ret)) {
			FAIL("a send gave %d", ret);
		}
		for (; ret > 0; ret--, done++)
			entries[done].fate = msgs[done].flags ? DISCARDED :
								ACCEPTED;
	}
	free(msgs);
	traffic->ledger->sending--;
}

static void record(struct traffic_worker *worker, const struct weir_msg *msg)
{
	struct traffic *traffic = worker->traffic;
	uint32_t number = numbered_read(msg);
	unsigned int sender = number / traffic->messages;

	CHECK(sender < traffic->senders);
	CHECK(traffic->ledger->entries[number].written);
	CHECK_EQ(0, traffic->ledger->entries[number].arrivals++);
	if (!traffic->nacks && number < worker->newest[sender])
		FAIL("%u came after %ld", number, worker->newest[sender]);
	worker->newest[sender] = number;
}

static int take_some(struct traffic_worker *worker, bool one, int64_t timeout)
{
	struct handle *rx = worker->traffic->rx;
	struct weir_msg msgs[MAX_BATCH];
	int count = one ? door_take(rx, msgs, timeout) ?: 1 :
			  door_take_batch(rx, msgs, MAX_BATCH, timeout);

	if (count < 0)
		return count;
	if (worker->traffic->nacks && !random_below(&worker->seed, 3))
		CHECK_EQ(0,
			 door_nack(rx, &msgs[--count], one ? 0 : MICROSECOND));
	for (int i = 0; i < count; i++)
		record(worker, &msgs[i]);
	CHECK_EQ(count, door_ack_batch(rx, msgs, count));
	return count;
}

static int recv_some(struct traffic_worker *worker, struct weir_msg *msgs,
		     bool one, int64_t timeout)
{
	struct handle *rx = worker->traffic->rx;
	int ret = one ? door_recv(rx, msgs->data, msgs->size, timeout) :
			door_recv_batch(rx, msgs, MAX_BATCH, timeout);

	if (one && ret >= 0) {
		msgs->len = ret;
		ret = 1;
	}
	for (int i = 0; i < ret; i++)
		record(worker, &msgs[i]);
	return ret;
}

static void recv_all(struct traffic_worker *worker)
{
	struct weir_msg *msgs = numbered_batch(0, MAX_BATCH);
	int ret;

	do {
		int64_t timeout = pick_timeout(worker);
		bool one = random_below(&worker->seed, 2);

		ret = random_below(&worker->seed, 2) ?
			      take_some(worker, one, timeout) :
			      recv_some(worker, msgs, one, timeout);
	} while (ret >= 0 || gave_up(ret));
	CHECK_EQ(-EPIPE, ret);
	free(msgs);
}

static long work(void *arg)
{
	struct traffic_worker *worker = arg;

	if (worker->index < worker->traffic->senders)
		send_all(worker);
	else
		recv_all(worker);
	return 0;
}

static int work_apart(void *worker)
{
	return work(worker);
}

void traffic_start(struct traffic *traffic)
{
	unsigned int workers = traffic->senders + traffic->receivers;

	CHECK(workers <= TRAFFIC_MAX_WORKERS);
	traffic->priorities = stat_of(traffic->tx->q).priorities;
	traffic->ledger = shared_memory(sizeof(struct ledger) +
					traffic->senders * traffic->messages *
						sizeof(struct entry));
	traffic->ledger->sending = traffic->senders;
	for (unsigned int i = 0; i < workers; i++) {
		struct traffic_worker *worker = &traffic->workers[i];

		*worker = (struct traffic_worker){ traffic, i, .seed = i };
		if (traffic->apart && !traffic->tx->door->local)
			worker->child = child_start(work_apart, worker);
		else
			call_start(&worker->call, work, worker);
	}
}

bool traffic_is_sending(struct traffic *traffic)
{
	return traffic->ledger->sending;
}

static void join(struct traffic_worker *workers, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQ(0, workers[i].child ? child_reap(workers[i].child) :
					       call_finish(&workers[i].call));
}

static unsigned int audit(struct traffic *traffic)
{
	struct weir_queue_stat stat = stat_of(traffic->rx->q);
	unsigned int fates[FATES] = {}, arrived = 0;

	for (unsigned int i = 0; i < traffic->senders * traffic->messages;
	     i++) {
		struct entry *entry = &traffic->ledger->entries[i];

		if (entry->arrivals && entry->fate != ACCEPTED)
			FAIL("%u came, but was not accepted", i);
		fates[entry->fate]++;
		arrived += entry->arrivals;
	}
	CHECK_EQ(fates[ACCEPTED], stat.sent);
	CHECK_EQ(arrived, stat.acked);
	CHECK_EQ(fates[DISCARDED] + fates[ACCEPTED] - arrived, stat.dropped);
	CHECK_EQ(traffic->ledger->rejected, stat.rejected);
	CHECK_EQ(0, stat.queued + stat.held + stat.reserved + stat.delayed);
	return arrived;
}

unsigned int traffic_finish(struct traffic *traffic)
{
	join(traffic->workers, traffic->senders);
	CHECK_EQ(0, door_terminate(traffic->tx));
	join(traffic->workers + traffic->senders, traffic->receivers);
	return audit(traffic);
}
