/* SPDX-License-Identifier: MIT */
/* What the driver and the contenders share. Any failure ends the program. */
#ifndef BENCH_UTIL_H
#define BENCH_UTIL_H

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define MICROSECOND 1000LL
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

#define WARM_UP_TIME (30 * MILLISECOND)
#define RUN_TIME (200 * MILLISECOND)
/* Two cache lines, since processors fetch them in pairs. */
#define NO_FALSE_SHARING 128

/* For calls that return a negative number and set errno. */
static inline long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

int64_t now_ns(void);
void sleep_ns(int64_t duration);
unsigned int parse_count(const char *text, unsigned int max);
/* Sorts @values. */
double median(double *values, size_t count);
/* Warms @fn up, and then times it. */
double calls_a_second(void (*fn)(void));

/* Both give zeroed memory that is never freed. */
void *alloc_private(size_t size);
void *alloc_shared(size_t size);

/* The child dies with its parent, so a failed run leaves no process behind. */
pid_t fork_child(void);
/* A negative @in or @out leaves that stream as it is. */
pid_t spawn(const char *const argv[], int in, int out);
void expect_success(pid_t pid, const char *what);
/* Calls @cleanup in another process once this one has ended, in any way. */
void after_exit(void (*cleanup)(long arg), long arg);

/* Returns false if the system allows less than @room bytes. */
bool set_send_buffer(int socket, int room);

bool is_asleep(pid_t pid);
void wait_until_asleep(pid_t pid);
long context_switches(pid_t pid);

/* What one run may measure. */
enum figure {
	MAIN_FIGURE,
	CPU_FIGURE, /* microseconds for each message, over all its workers */
	P99_FIGURE, /* where the main one is a median delay */
	P999_FIGURE,
	FIGURES
};

/* A contender ends with one of these. @note may be empty. */
__attribute__((noreturn)) void finish_all(const double figures[FIGURES],
					  const char *note);
__attribute__((noreturn)) void finish(double figure, const char *note);
__attribute__((noreturn)) void skip(const char *reason);

#ifdef __cplusplus
}
#endif

#endif /* BENCH_UTIL_H */
