/* SPDX-License-Identifier: MIT */
/*
 * What the shared protocols and the core take from their host, here in user
 * space: the few helpers of the kernel's that they use, under the same names.
 */
#ifndef WEIR_OS_H
#define WEIR_OS_H

#include <errno.h>
#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/cdefs.h>
#include <time.h>

/* With no thread of its own, local mode runs its timers inside calls. */
#define WEIR_OS_TICKS_IN_CALLS true

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;
typedef s64 ktime_t;

#define U32_MAX UINT32_MAX
#define U64_MAX UINT64_MAX
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL

#define __user
#define __uninitialized
#define __maybe_unused __attribute__((__unused__))
#define __aligned(n) __attribute__((__aligned__(n)))
#define __printf(a, b) __attribute__((__format__(printf, a, b)))
#define __flatten __attribute__((__flatten__))
#define noinline __attribute__((__noinline__))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define BIT(nr) (1UL << (nr))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN(x, a) ((((x) + (a)) - 1) / (a) * (a))
#define container_of(ptr, type, member) \
	((type *)(((char *)(ptr)) - offsetof(type, member)))

#define min(a, b)                              \
	({                                     \
		__auto_type min_a = (a);       \
		__auto_type min_b = (b);       \
		min_a < min_b ? min_a : min_b; \
	})
#define max(a, b)                              \
	({                                     \
		__auto_type max_a = (a);       \
		__auto_type max_b = (b);       \
		max_a > max_b ? max_a : max_b; \
	})

static inline u32 fls(u32 x)
{
	return x ? 32 - __builtin_clz(x) : 0;
}

static inline u32 fls64(u64 x)
{
	return x ? 64 - __builtin_clzll(x) : 0;
}

/*
 * An acquiring load is sequentially consistent here. That costs no more on
 * x86-64 or arm64, and makes a compare-and-swap that is followed by one as
 * strong as the kernel's, with no fence for ThreadSanitizer to miss.
 */
#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#define smp_load_acquire(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define smp_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#define smp_store_mb(x, value) __atomic_store_n(&(x), value, __ATOMIC_SEQ_CST)
#define try_cmpxchg(p, old, new)                                          \
	__atomic_compare_exchange_n(p, old, new, false, __ATOMIC_SEQ_CST, \
				    __ATOMIC_SEQ_CST)
#define try_cmpxchg64 try_cmpxchg
#define weir_fetch_or(p, bits) __atomic_fetch_or(p, bits, __ATOMIC_SEQ_CST)

/* A process has nothing to hide from itself. */
#define array_index_nospec(index, size) (index)

static __always_inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
}

static __always_inline void prefetchw(const void *address)
{
#ifdef __x86_64__
	/* Every x86-64 runs or ignores it, but compilers want to be told. */
	asm("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

static __always_inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	asm volatile("isb");
#endif
}

static inline void cond_resched(void)
{
}

/* There are no tracepoints here. */
#define trace_weir_park(...) ((void)0)
#define trace_weir_wake(...) ((void)0)
#define trace_weir_drop(...) ((void)0)

static inline ktime_t weir_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline ktime_t ktime_get(void)
{
	return weir_clock(CLOCK_MONOTONIC);
}

static inline ktime_t ktime_get_coarse(void)
{
	return weir_clock(CLOCK_MONOTONIC_COARSE);
}

static inline struct timespec ktime_to_timespec(ktime_t time)
{
	return (struct timespec){ time / NSEC_PER_SEC, time % NSEC_PER_SEC };
}

static inline void *u64_to_user_ptr(u64 address)
{
	return (void *)(uintptr_t)address;
}

/* Returns true for a fault, of which only a null pointer can be seen here. */
static inline bool copy_to_user(void *to, const void *from, size_t len)
{
	if (!to || !from)
		return len;
	memcpy(to, from, len);
	return false;
}

#define copy_from_user copy_to_user
#define weir_copy_words_in copy_to_user
#define weir_copy_in copy_to_user
#define weir_copy_out copy_to_user
#define fault_in_readable(p, len) (!(p) && (len))
#define put_user(value, p) (*(p) = (value))

struct mutex {
	pthread_mutex_t posix;
};

static inline void mutex_init(struct mutex *lock)
{
	*lock = (struct mutex){ PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
}

#define mutex_destroy(lock) pthread_mutex_destroy(&(lock)->posix)
#define mutex_lock(lock) pthread_mutex_lock(&(lock)->posix)
#define mutex_lock_nested(lock, depth) mutex_lock(lock)
#define mutex_unlock(lock) pthread_mutex_unlock(&(lock)->posix)
#define lockdep_assert_held(lock) ((void)(lock))

typedef struct {
	unsigned int count;
} refcount_t;

static inline void refcount_set(refcount_t *refs, unsigned int count)
{
	refs->count = count;
}

static inline void refcount_inc(refcount_t *refs)
{
	__atomic_add_fetch(&refs->count, 1, __ATOMIC_RELAXED);
}

static inline void refcount_add(unsigned int count, refcount_t *refs)
{
	__atomic_add_fetch(&refs->count, count, __ATOMIC_ACQ_REL);
}

static inline bool refcount_inc_not_zero(refcount_t *refs)
{
	unsigned int count = READ_ONCE(refs->count);

	while (count && !try_cmpxchg(&refs->count, &count, count + 1))
		;
	return count;
}

/* For a reference that is known not to be the last. */
static inline void refcount_dec(refcount_t *refs)
{
	__atomic_sub_fetch(&refs->count, 1, __ATOMIC_RELEASE);
}

static inline bool refcount_dec_and_test(refcount_t *refs)
{
	return !__atomic_sub_fetch(&refs->count, 1, __ATOMIC_ACQ_REL);
}

#include "list.h"
#include "timerqueue.h"

#endif /* WEIR_OS_H */
