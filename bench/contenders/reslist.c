// SPDX-License-Identifier: MIT
#include <apr_general.h>
#include <apr_reslist.h>

#include "loans.h"

static apr_status_t create_object(void **object, void *arg, apr_pool_t *memory)
{
	*object = alloc_private(OBJECT_SIZE);
	return APR_SUCCESS;
}

static apr_status_t destroy_object(void *object, void *arg, apr_pool_t *memory)
{
	errx(1, "an object was destroyed");
}

static bool create(const struct load *load, struct end *out, struct end *in)
{
	apr_reslist_t *list;
	apr_pool_t *memory;

	if (apr_initialize() || apr_pool_create(&memory, NULL) ||
	    apr_reslist_create(&list, load->slots, load->slots, load->slots, 0,
			       create_object, destroy_object, NULL, memory))
		errx(1, "cannot make a resource list");
	out->queue = list;
	return true;
}

static __always_inline void lend(void *pool, uint64_t borrower)
{
	void *object;

	if (apr_reslist_acquire(pool, &object))
		errx(1, "cannot borrow an object");
	use_object(object, borrower);
	if (apr_reslist_release(pool, object))
		errx(1, "cannot return an object");
}

static void work_on_list(struct worker *worker)
{
	work_on_loans(worker, lend);
}

const struct transport transports[] = {
	{ .threads = true, .create = create, .work = work_on_list },
	{}
};
