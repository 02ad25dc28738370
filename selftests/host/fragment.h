/* SPDX-License-Identifier: GPL-2.0-only */
/* What a fragment of C in the manual may use without declaring it. */
#ifndef WEIR_SELFTESTS_FRAGMENT_H
#define WEIR_SELFTESTS_FRAGMENT_H

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <liburing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern struct weir *w;
extern struct weir_queue *q, *queue;
extern struct weir_pool *pool;
extern struct weir_topic *topic;
extern struct weir_executor *ex, *executor;
extern struct weir_future *f;

#endif /* WEIR_SELFTESTS_FRAGMENT_H */
