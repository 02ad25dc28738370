// SPDX-License-Identifier: MIT
/*
 * How often receivers on an empty queue and senders on a full one are switched
 * in during a second. Half of each wait with a distant timeout.
 */
#include "queues.h"

#define PAIRS 4

static pid_t start_waiter(struct weir_queue *queue, bool sending, bool timed)
{
	int64_t timeout = timed ? 3600 * SECOND : WEIR_FOREVER;
	pid_t pid = fork_child();
	char byte = 0;

	if (pid)
		return pid;
	must_weir(sending ? weir_queue_send(queue, &byte, 1, timeout) :
			    weir_queue_recv(queue, &byte, 1, timeout));
	errx(1, "a waiter did not wait");
}

static long total_switches(const pid_t waiters[2 * PAIRS])
{
	long total = 0;

	for (int i = 0; i < 2 * PAIRS; i++) {
		/* One that spins on a core of its own is never switched. */
		if (!is_asleep(waiters[i]))
			errx(1, "a waiter is not asleep");
		total += context_switches(waiters[i]);
	}
	return total;
}

int main(void)
{
	struct weir *weir = open_device();
	struct weir_queue *empty = new_queue(weir, 1, SMALL, 0);
	struct weir_queue *full = new_queue(weir, 1, SMALL, 0);
	pid_t waiters[2 * PAIRS];
	long before;

	must_weir(weir_queue_send(full, "", 0, 0));
	for (int i = 0; i < PAIRS; i++) {
		waiters[2 * i] = start_waiter(empty, false, i % 2);
		waiters[2 * i + 1] = start_waiter(full, true, i % 2);
	}
	while (queue_stat(empty).waiting_receivers < PAIRS ||
	       queue_stat(full).waiting_senders < PAIRS)
		sleep_ns(MILLISECOND);
	for (int i = 0; i < 2 * PAIRS; i++)
		wait_until_asleep(waiters[i]);

	before = total_switches(waiters);
	sleep_ns(SECOND);
	finish(total_switches(waiters) - before, "");
}
