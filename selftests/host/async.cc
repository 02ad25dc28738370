// SPDX-License-Identifier: GPL-2.0-only
/* WEIR_ASYNC() and the presets in C++. With -DNOT_PLAIN it must not compile. */
#include <cstdlib>
#include <weir_executor.h>

static int none()
{
	return 7;
}

static long six(char a, short b, int c, long d, double e, const char *f)
{
	return a + b + c + d + static_cast<long>(e) + std::atol(f);
}

WEIR_ASYNC(none);
WEIR_ASYNC(six, char, short, int, long, double, const char *);

#ifdef NOT_PLAIN
struct owner {
	~owner();
};

long keep(owner given);
WEIR_ASYNC(keep, owner);
#endif

int main()
{
	weir_executor_opts opts = { WEIR_CACHED };
	weir_future *first, *second;
	weir_executor *ex;
	weir *w;

	if (weir_open_local(&w) ||
	    weir_executor_create(w, nullptr, &opts, &ex) ||
	    none_async(ex, &first) ||
	    six_async(ex, &second, 1, 2, 4, 8, 16, "32"))
		return 1;
	weir_executor_close(ex);
	return weir_future_result(first) != 7 ||
	       weir_future_result(second) != 63;
}
