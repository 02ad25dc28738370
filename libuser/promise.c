// SPDX-License-Identifier: MIT
/* Futures that the program ends itself. */
#include "future.h"

/* It is a reference to the future, with the right to end it. */
struct weir_promise {
	struct weir_future future;
};

static int promise_cancel(struct weir_future *f)
{
	weir_future_end(f, -ECANCELED);
	return 0;
}

int weir_promise_create(struct weir *w, struct weir_promise **promise,
			struct weir_future **out)
{
	struct weir_loop *loop;
	int ret;

	if (!promise || !out)
		return weir_fail(-EINVAL, "a result pointer is null");
	ret = weir_loop_get(w, &loop);
	if (ret)
		return ret;
	*promise = weir_future_create(loop, sizeof(**promise), promise_cancel);
	if (!*promise)
		return -ENOMEM;
	*out = &(*promise)->future;
	refcount_inc(&(*out)->refs);
	return 0;
}

int weir_promise_end(struct weir_promise *promise, int64_t result)
{
	struct weir_future *f;
	int ret;

	if (!promise)
		return weir_fail(-EINVAL, "the promise is null");
	f = &promise->future;
	ret = weir_future_check(f);
	if (!ret) {
		mutex_lock(&f->loop->lock);
		if (f->ended)
			ret = weir_fail_errno(-ECANCELED);
		else
			weir_future_end(f, result);
		weir_loop_unlock(f->loop);
	}
	weir_future_put(f);
	return ret;
}
