/* SPDX-License-Identifier: MIT */
/*
 * For programs that carry messages between a queue and somewhere else, as
 * "weir bridge" does. These calls need the module.
 */
#ifndef WEIR_COURIER_H
#define WEIR_COURIER_H

#include <weir.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/*
 * Says that this process only passes messages on. Until it closes its last
 * handle on @q its leases do not expire, and what it holds when it ends goes
 * back as by weir_queue_untake(). It needs to be able to receive.
 */
int weir_queue_become_courier(struct weir_queue *q);

/* A random number that @q has had since it was created. */
uint64_t weir_queue_identity(struct weir_queue *q);

/* Added to the number of a message while it is set aside. */
#define WEIR_SET_ASIDE (UINT64_C(1) << 63)

/*
 * Each of @msgs was taken, or reserved and committed. This gives the number of
 * the message that is in its cell now, or 0 if there is none. A message keeps
 * its number however often it is delivered, and the queue gives that number to
 * none of the next 2^43 - 1.
 *
 * So a sender can follow a message. It asks once after the commit; when a later
 * answer differs, or either is 0, the message has left the queue. Each message
 * that leaves a queue with no waiting sender is an edge-triggered EPOLLOUT.
 */
int weir_queue_identify(struct weir_queue *q, const struct weir_msg *msgs,
			uint64_t *numbers, unsigned int count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEIR_COURIER_H */
