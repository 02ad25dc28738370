// SPDX-License-Identifier: GPL-2.0-only
/*
 * A kernel executor's workers. Each is a work item, and stands in the queue's line
 * while it is idle, so it has a kernel thread only while it has a task.
 */
#include <linux/highmem.h>
#include <linux/sizes.h>

#include "executor.h"

/* A chunk ends after so many bytes, or at the next tick of the clock. */
#define CHUNK_BYTES SZ_1M

#define MAX_UNFILED 32 /* results */

#define POLL_NS (100 * NSEC_PER_USEC)
/* A shorter gap is one between two tasks of a batch, whose results go together. */
#define GAP_NS (5 * NSEC_PER_USEC)

struct weir_worker {
	struct weir_labour labour;
	struct weir_core *core;
	struct list_head node;
	bool employed; /* under the core's lock */
	bool busy; /* with a task; also read by those who count */

	struct weir_waiter waiter;
	bool woken; /* @waiter has a result */
	ktime_t idle_since;
	bool polls; /* its last wait was shorter than POLL_NS */
	struct weir_operation *op; /* of this task, or of the one before it */
	bool begun;
	u32 done; /* bytes */
	struct weir_run run;

	/* Results are filed together, to take the lock once. */
	u32 ended;
	struct weir_hold results[MAX_UNFILED];
};

static void wake_worker(struct weir_waiter *waiter)
{
	struct weir_worker *worker =
		container_of(waiter, struct weir_worker, waiter);

	worker->polls = ktime_get() - worker->idle_since < POLL_NS;
	worker->woken = true;
	WRITE_ONCE(worker->busy, !waiter->result);
	weir_labour_start(&worker->labour);
}

static void forget_operation(struct weir_worker *worker)
{
	weir_operation_put(worker->op);
	worker->op = NULL;
}

static void file_results(struct weir_worker *worker)
{
	struct weir_core *core = worker->core;

	if (!worker->ended)
		return;
	mutex_lock(&core->lock);
	for (u32 i = 0; i < worker->ended; i++)
		weir_task_finish(core, &worker->results[i]);
	worker->ended = 0;
	weir_core_unlock(core);
}

/* Before it gives up its thread. */
static void tidy_up(struct weir_worker *worker)
{
	if (!worker->begun)
		forget_operation(worker);
	file_results(worker);
}

static int begin_task(struct weir_worker *worker)
{
	const struct weir_hold *hold = &worker->waiter.hold;
	struct weir_task_view task = weir_task_of(worker->core, hold);
	struct weir_task_buffers *buffers = weir_baggage_of(worker->core, hold);
	struct weir_run *run = &worker->run;

	if (weir_ticket_mark(hold, WEIR_TICKET_STARTED) & WEIR_TICKET_CANCELLED)
		return -ECANCELED;
	if (!worker->op || strcmp(worker->op->name, task.head->name)) {
		forget_operation(worker);
		worker->op = weir_operation_get(task.head->name);
		if (!worker->op)
			return -ENOEXEC;
	}
	if (buffers->count != worker->op->buffers)
		return -EINVAL;
	if (buffers->count && worker->op->writes && !buffers->writable)
		return -EACCES;

	if (worker->op->may_sleep)
		file_results(worker);

	run->payload = task.payload;
	run->len = task.len;
	run->reply = task.reply;
	run->reply_size = task.reply_size;
	run->reply_len = 0;
	run->bytes = buffers->count ? buffers->parcels[0].len : 0;
	worker->done = 0;
	worker->begun = true;
	return worker->op->begin ? worker->op->begin(run) : 0;
}

/* Returns how many bytes it dealt with, or an errno. */
static int step_task(struct weir_worker *worker)
{
	struct weir_task_buffers *buffers =
		weir_baggage_of(worker->core, &worker->waiter.hold);
	struct weir_object *pool = weir_executor_of(worker->core)->pool;
	u32 len = worker->run.bytes - worker->done, count;
	void *data[WEIR_TASK_BUFFERS];

	for (count = 0; count < worker->op->buffers; count++) {
		u32 offset;
		struct page *page =
			weir_pool_buffer_page(pool,
					      buffers->parcels[count].buffer,
					      worker->done, &offset);

		if (!page)
			break;
		data[count] = kmap_local_page(page) + offset;
		len = min_t(u32, len, PAGE_SIZE - offset);
	}
	if (count < worker->op->buffers)
		len = 0;
	else if (worker->op->step)
		worker->op->step(&worker->run, data, len);
	while (count--)
		kunmap_local(data[count]);
	worker->done += len;
	return len ?: -ENOMEM;
}

static void end_task(struct weir_worker *worker, s64 value)
{
	struct weir_task_head *head = (void *)worker->waiter.hold.data;

	if (worker->begun)
		trace_weir_task(worker->core, worker->op->name, worker->done,
				value);
	head->value = value;
	head->reply_len = value < 0 ? 0 : worker->run.reply_len;
	worker->results[worker->ended++] = worker->waiter.hold;
	worker->begun = false;
	worker->woken = false;
	WRITE_ONCE(worker->busy, false);
}

/* Takes the task one step further. Returns how many bytes that was. */
static u32 advance(struct weir_worker *worker)
{
	int ret = worker->begun ? 0 : begin_task(worker);

	if (!ret && READ_ONCE(worker->op->leaving))
		ret = -ENOEXEC;
	if (!ret && worker->done < worker->run.bytes)
		ret = step_task(worker);
	if (ret < 0)
		end_task(worker, ret);
	else if (worker->done == worker->run.bytes)
		end_task(worker, worker->op->end ?
					 worker->op->end(&worker->run) :
					 worker->run.bytes);
	return max(ret, 0);
}

static bool retire(struct weir_worker *worker, u32 when)
{
	bool retired;

	tidy_up(worker);
	mutex_lock(&worker->core->lock);
	retired = weir_crew_retire(worker->core, when);
	worker->employed = !retired;
	weir_core_unlock(worker->core);
	return retired;
}

static ktime_t idle_deadline(struct weir_core *core, s64 least)
{
	s64 patience = max(READ_ONCE(core->map.header->patience_ns), least);
	ktime_t now = ktime_get();

	return now + min(patience, WEIR_DEADLINE_NEVER - now);
}

static int try_for_task(struct weir_worker *worker)
{
	return weir_core_consume(worker->core, &worker->waiter,
				 WEIR_DEADLINE_NOW);
}

/*
 * A submitter that answers each result with a task is back before a worker could
 * be woken. So one worker stays. It gives way rather than leave: what wants its
 * processor is mostly another worker, and they would wake each other in turn.
 */
static int poll_for_task(struct weir_worker *worker)
{
	atomic_t *pollers = &weir_executor_of(worker->core)->pollers;
	int ret = -EAGAIN;
	s64 idle_ns = 0;

	if (!worker->polls || atomic_xchg(pollers, 1))
		return ret;
	while (ret == -EAGAIN && idle_ns < POLL_NS) {
		if (idle_ns >= GAP_NS || need_resched())
			tidy_up(worker);
		cond_resched();
		cpu_relax();
		ret = try_for_task(worker);
		idle_ns = ktime_get() - worker->idle_since;
	}
	worker->polls = idle_ns < POLL_NS;
	atomic_set(pollers, 0);
	return ret;
}

/* Returns 0 with a task, WEIR_PARKED, or why there is none. */
static int ask_for_task(struct weir_worker *worker, s64 least_patience)
{
	struct weir_core *core = worker->core;
	int ret;

	if (worker->woken) {
		worker->woken = false;
		return worker->waiter.result;
	}
	if (READ_ONCE(core->flags) & WEIR_FLAG_ASK(WEIR_RECEIVERS) &&
	    retire(worker, WEIR_RETIRE_IF_SURPLUS))
		return WEIR_PARKED;
	ret = try_for_task(worker);
	if (ret != -EAGAIN)
		return ret;
	worker->idle_since = ktime_get();
	ret = poll_for_task(worker);
	if (ret != -EAGAIN)
		return ret;
	tidy_up(worker);
	return weir_core_consume(core, &worker->waiter,
				 idle_deadline(core, least_patience));
}

/* Returns false once the worker is in the line, or has retired. */
static bool find_task(struct weir_worker *worker)
{
	s64 least_patience = 0;
	int ret;

	while ((ret = ask_for_task(worker, least_patience))) {
		if (ret == WEIR_PARKED)
			return false;
		if (ret != -EUSERS &&
		    retire(worker, ret == -ETIMEDOUT ? WEIR_RETIRE_IF_SPARE :
						       WEIR_RETIRE_NOW))
			return false;
		least_patience = WEIR_LEAST_PATIENCE_NS;
	}
	worker->woken = true;
	worker->waiter.result = 0;
	WRITE_ONCE(worker->busy, true);
	return true;
}

static __flatten bool work(struct weir_labour *labour)
{
	struct weir_worker *worker =
		container_of(labour, struct weir_worker, labour);
	unsigned long end = jiffies + 1;
	u32 bytes = 0;

	do {
		if (!worker->begun && !find_task(worker))
			return false;
		bytes += advance(worker);
		if (worker->ended == MAX_UNFILED)
			file_results(worker);
		if (bytes || !worker->ended)
			cond_resched();
	} while (bytes < CHUNK_BYTES && time_before(jiffies, end));
	tidy_up(worker);
	return true;
}

/* One that has retired is kept, so that nothing has to wait for its last chunk. */
int weir_worker_hire(struct weir_core *core)
{
	struct weir_executor *executor = weir_executor_of(core);
	struct weir_worker *worker;
	void *memory;
	int ret;

	list_for_each_entry(worker, &executor->workers, node) {
		if (!worker->employed)
			goto employ;
	}
	ret = weir_host_alloc(core, sizeof(*worker), &memory);
	if (ret)
		return ret;
	worker = memory;
	worker->core = core;
	worker->waiter.wake = wake_worker;
	weir_labour_init(&worker->labour, executor->wq, executor->quota, work);
	list_add_tail(&worker->node, &executor->workers);
employ:
	worker->employed = true;
	weir_labour_start(&worker->labour);
	return 0;
}

u32 weir_worker_count_busy(struct weir_core *core)
{
	struct weir_worker *worker;
	u32 count = 0;

	list_for_each_entry(worker, &weir_executor_of(core)->workers, node)
		count += READ_ONCE(worker->busy);
	return count;
}

/* The executor has been removed, so it hires nobody and has nobody in line. */
void weir_worker_stop_all(struct weir_core *core)
{
	struct weir_worker *worker;

	list_for_each_entry(worker, &weir_executor_of(core)->workers, node) {
		weir_labour_stop(&worker->labour);
		forget_operation(worker);
		if (worker->busy)
			weir_baggage_drop(core, &worker->waiter.hold);
	}
}

void weir_worker_free_all(struct weir_executor *executor)
{
	struct weir_worker *worker, *next;

	list_for_each_entry_safe(worker, next, &executor->workers, node)
		weir_host_free(worker);
}
