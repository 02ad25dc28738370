/* SPDX-License-Identifier: MIT */
/* Turning a plain function into one that runs on an executor. */
#ifndef WEIR_ASYNC_H
#define WEIR_ASYNC_H

#include <weir_executor.h>

/*
 * After "int64_t resize(struct image *image, int width)",
 * "WEIR_ASYNC(resize, struct image *, int)" defines
 *
 *	static int resize_async(struct weir_executor *ex, struct weir_future **out,
 *				struct image *image, int width);
 *
 * It takes up to six types, which are copied byte for byte. The function returns
 * an integer.
 */
#define WEIR_ASYNC(fn, ...)                                                    \
	struct fn##_weir_args {                                                \
		char none;                                                     \
		WEIR_EACH_(WEIR_FIELD_, WEIR_NOTHING_, ##__VA_ARGS__)          \
	};                                                                     \
	static inline int64_t fn##_weir_run(void *weir_copy)                   \
	{                                                                      \
		struct fn##_weir_args *weir_args =                             \
			(struct fn##_weir_args *)weir_copy;                    \
		(void)weir_args;                                               \
		return fn(                                                     \
			WEIR_EACH_(WEIR_MEMBER_, WEIR_COMMA_, ##__VA_ARGS__)); \
	}                                                                      \
	static inline int fn##_async(struct weir_executor *ex,                 \
				     struct weir_future **out WEIR_EACH_(      \
					     WEIR_PARAMETER_, WEIR_NOTHING_,   \
					     ##__VA_ARGS__))                   \
	{                                                                      \
		struct fn##_weir_args args = { 0 WEIR_EACH_(WEIR_VALUE_,       \
							    WEIR_NOTHING_,     \
							    ##__VA_ARGS__) };  \
		return weir_executor_run_copy(ex, fn##_weir_run, &args,        \
					      sizeof(args), out);              \
	}                                                                      \
	WEIR_MUST_BE_PLAIN_(struct fn##_weir_args)

#ifdef __cplusplus
#define WEIR_MUST_BE_PLAIN_(type)                    \
	static_assert(__is_trivially_copyable(type), \
		      "WEIR_ASYNC() copies its arguments byte for byte")
#else
#define WEIR_MUST_BE_PLAIN_(type) type
#endif

/* Its parts. WEIR_EACH_() gives part(type, name) for each type, with sep() between. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name. */
#define WEIR_FIELD_(type, name) __typeof__(type) name;
#define WEIR_MEMBER_(type, name) weir_args->name
#define WEIR_PARAMETER_(type, name) , __typeof__(type) name
#define WEIR_VALUE_(type, name) , name
#define WEIR_NOTHING_()
#define WEIR_COMMA_() ,
#define WEIR_EACH_0_(part, sep)
#define WEIR_EACH_1_(part, sep, type) part(type, a1)
#define WEIR_EACH_2_(part, sep, type, ...) \
	part(type, a2) sep() WEIR_EACH_1_(part, sep, __VA_ARGS__)
#define WEIR_EACH_3_(part, sep, type, ...) \
	part(type, a3) sep() WEIR_EACH_2_(part, sep, __VA_ARGS__)
#define WEIR_EACH_4_(part, sep, type, ...) \
	part(type, a4) sep() WEIR_EACH_3_(part, sep, __VA_ARGS__)
#define WEIR_EACH_5_(part, sep, type, ...) \
	part(type, a5) sep() WEIR_EACH_4_(part, sep, __VA_ARGS__)
#define WEIR_EACH_6_(part, sep, type, ...) \
	part(type, a6) sep() WEIR_EACH_5_(part, sep, __VA_ARGS__)
#define WEIR_SEVENTH_(a, b, c, d, e, f, g, count, ...) WEIR_EACH_##count##_
#define WEIR_EACH_(part, sep, ...)                                \
	WEIR_SEVENTH_(sep, ##__VA_ARGS__, 6, 5, 4, 3, 2, 1, 0, 0) \
	(part, sep, ##__VA_ARGS__)

#endif /* WEIR_ASYNC_H */
