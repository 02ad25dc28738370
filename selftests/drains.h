/* SPDX-License-Identifier: GPL-2.0-only */
/* For the tests of drains: numbered lines, and files to drain them into. */
#ifndef WEIR_SELFTESTS_DRAINS_H
#define WEIR_SELFTESTS_DRAINS_H

#include <fcntl.h>
#include <weir_drain.h>

#include "scene.h"

/* With the newline. No page ends where a line does, until the 25th. */
#define LINE_SIZE 100

/* An empty file with no name, open for reading and writing. */
int log_create(void);
/* The same, on a file system of two pages that only this process sees. */
int small_disk_log(void);
void small_disk_grow(void);
size_t log_size(int fd);
/* Valid until the next call. */
const char *log_text(int fd);
/* Closes @fd, waits until no drain has it either, and opens the file again. */
int log_await_release(int fd);

/* Through scene.q. */
void lines_send(unsigned int first, unsigned int count);
/* The file must have only whole lines, numbered from @first. Returns how many. */
unsigned int lines_in(int fd, unsigned int first);

/* Replaces the scene's queue with a drained one, and returns its file. */
int drain_create(const char *name, struct weir_queue_opts opts);
void drain_flush(void);
struct weir_drain_stat drain_stat(void);

#endif /* WEIR_SELFTESTS_DRAINS_H */
