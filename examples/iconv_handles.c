// SPDX-License-Identifier: MIT
/*
 * An iconv handle is costly to open, and is for one thread at a time. Five
 * threads share at most two, which are opened only when they are needed.
 */
#include <err.h>
#include <errno.h>
#include <iconv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <weir_objects.h>

#define THREADS 5
#define CONVERSIONS 30
#define HANDLES 2
#define LONGEST 64

static struct weir_recycler *handles;
static atomic_int opened, right;

static int open_handle(void *charset, void **object)
{
	*object = iconv_open("WCHAR_T", charset);
	if ((intptr_t)*object == -1)
		return -errno;
	opened++;
	return 0;
}

static void close_handle(void *charset, void *handle)
{
	(void)charset;
	iconv_close(handle);
}

/* The next borrower must not inherit a shift state. */
static bool reset_handle(void *charset, void *handle)
{
	(void)charset;
	return !iconv(handle, NULL, NULL, NULL, NULL);
}

static bool convert(char *text, wchar_t wide[LONGEST])
{
	size_t left = strlen(text) + 1, room = LONGEST * sizeof(*wide);
	char *to = (char *)wide;

	WEIR_SCOPED_LOAN(loan); /* returned on every way out */

	if (weir_recycler_borrow(handles, &loan, WEIR_FOREVER)) {
		warnx("%s", weir_last_error());
		return false;
	}
	return !iconv(loan.object, &text, &left, &to, &room);
}

static void *convert_share(void *unused)
{
	for (int i = 0; i < CONVERSIONS / THREADS; i++) {
		wchar_t wide[LONGEST], wanted[LONGEST];
		char text[LONGEST];

		snprintf(text, LONGEST, "caf\u00e9, %d \u20ac", i);
		swprintf(wanted, LONGEST, L"caf\u00e9, %d \u20ac", i);
		if (convert(text, wide) && !wcscmp(wide, wanted))
			right++;
	}
	return unused;
}

int main(void)
{
	struct weir_recycler_opts opts = {
		.size = sizeof(opts),
		.arg = "UTF-8",
		.create = open_handle,
		.destroy = close_handle,
		.reset = reset_handle,
		.capacity = HANDLES,
		.flags = WEIR_LAZY,
	};
	pthread_t threads[THREADS];

	if (weir_recycler_create(&opts, &handles))
		errx(1, "%s", weir_last_error());
	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], NULL, convert_share, NULL))
			errx(1, "cannot start a thread");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	weir_recycler_close(handles);

	printf("%d of %d conversions right\n", right, CONVERSIONS);
	printf("%d of %d handles opened\n", opened, HANDLES);
	return right != CONVERSIONS || opened > HANDLES;
}
