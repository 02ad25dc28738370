// SPDX-License-Identifier: MIT
/* weir's pools for threads: a recycler, and a local pool of buffers. */
#include <weir_objects.h>

#include "loans.h"
#include "queues.h"

static int create_object(void *arg, void **object)
{
	*object = alloc_private(OBJECT_SIZE);
	return 0;
}

static bool create_recycler(const struct load *load, struct end *out,
			    struct end *in)
{
	struct weir_recycler_opts opts = {
		.size = sizeof(opts),
		.capacity = load->slots,
		.create = create_object,
	};
	struct weir_recycler *recycler;

	must_weir(weir_recycler_create(&opts, &recycler));
	out->queue = recycler;
	return true;
}

static __always_inline void lend_object(void *pool, uint64_t borrower)
{
	struct weir_loan loan;

	must_weir(weir_recycler_borrow(pool, &loan, WEIR_FOREVER));
	use_object(loan.object, borrower);
	must_weir(weir_loan_return(&loan));
}

static void work_on_objects(struct worker *worker)
{
	work_on_loans(worker, lend_object);
}

static bool create_buffers(const struct load *load, struct end *out,
			   struct end *in)
{
	out->queue = new_pool(open_local(), load->slots, OBJECT_SIZE, 0);
	return true;
}

static __always_inline void lend_buffer(void *pool, uint64_t borrower)
{
	struct weir_buf buf;

	must_weir(weir_pool_acquire(pool, &buf, WEIR_FOREVER));
	use_object(buf.data, borrower);
	must_weir(weir_pool_release(pool, &buf));
}

static void work_on_buffers(struct worker *worker)
{
	work_on_loans(worker, lend_buffer);
}

const struct transport transports[] = {
	{ .threads = true, .create = create_recycler, .work = work_on_objects },
	{ "buffers", .threads = true, .create = create_buffers,
	  .work = work_on_buffers },
	{}
};
