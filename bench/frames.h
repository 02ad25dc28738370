/* SPDX-License-Identifier: MIT */
/*
 * Large frames. To the usual loop a frame is a small message, which goes in its
 * first cache line and again in its last. Touching the lines between would
 * measure the memory, and not the hand-over.
 */
#ifndef BENCH_FRAMES_H
#define BENCH_FRAMES_H

#include "transport.h"

/* Beside a full queue's: those in the hands of both ends, and some to spare. */
#define SPARE_FRAMES 4

static __always_inline void mark_frame(const struct end *end, void *frame)
{
	memmove(frame, end->buf, SMALL);
	memmove(frame + end->load->size - SMALL, end->buf, SMALL);
}

/* Leaves the small message in end->buf, and counts as one. */
static __always_inline unsigned int read_frame(const struct end *end,
					       const void *frame, size_t len)
{
	whole(len, end->load->size);
	if (memcmp(frame, frame + len - SMALL, SMALL))
		errx(1, "the two ends of a frame differ");
	memmove(end->buf, frame, SMALL);
	return 1;
}

static __always_inline void work_on_frames(struct worker *worker, send_fn *send,
					   recv_fn *recv)
{
	work_at_size(worker, send, recv, 1, SMALL);
}

#endif /* BENCH_FRAMES_H */
