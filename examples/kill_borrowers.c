// SPDX-License-Identifier: MIT
/*
 * Processes borrow buffers from a small pool, fill them and check them, while
 * the parent keeps killing them with SIGKILL. With "kernel", a kernel executor
 * does the filling, so they die with tasks in flight. No buffer may be lost, or
 * be lent again while a dead process's task still writes to it.
 *
 * Usage: kill_borrowers pool|kernel [KILLS]
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir_executor.h>

#define BORROWERS 4
#define BUFFERS 3
#define BUFFER_SIZE (256 << 10)
#define KILL_EVERY_US 10000
#define PATIENCE_NS 30000000000

static struct weir_pool *pool;
static struct weir_executor *executor; /* NULL for "pool" */
static _Atomic uint64_t *checked; /* shared */

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static void fill_in_kernel(struct weir_buf *buf, uint8_t mark)
{
	struct weir_task task = {
		.name = "fill", .payload = &mark, .len = 1, .bufs = { buf }
	};
	struct weir_future *future;

	must(weir_executor_submit(executor, &task, WEIR_FOREVER, &future));
	must(weir_future_wait(future, WEIR_FOREVER));
	must(weir_future_result(future));
	weir_future_put(future);
}

static void borrow_once(uint8_t mark)
{
	struct weir_buf buf;
	const uint8_t *bytes;

	must(weir_pool_acquire(pool, &buf, PATIENCE_NS));
	if (executor)
		fill_in_kernel(&buf, mark);
	else
		memset(buf.data, mark, buf.size);
	bytes = buf.data;
	if (*bytes != mark || memcmp(bytes, bytes + 1, buf.size - 1) != 0)
		errx(1, "someone else wrote to buffer %u", buf.index);
	++*checked;
	must(weir_pool_release(pool, &buf));
}

static pid_t start_borrower(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (uint8_t mark = getpid();; mark++)
		borrow_once(mark);
}

static void kill_borrower(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	if (waitpid(pid, &status, 0) < 0 || !WIFSIGNALED(status) ||
	    WTERMSIG(status) != SIGKILL)
		errx(1, "a borrower failed");
}

static void keep_killing(unsigned long kills)
{
	pid_t borrowers[BORROWERS];

	for (int i = 0; i < BORROWERS; i++)
		borrowers[i] = start_borrower();
	for (unsigned long killed = 1; killed <= kills; killed++) {
		pid_t *victim = &borrowers[killed % BORROWERS];

		usleep(KILL_EVERY_US);
		kill_borrower(*victim);
		if (killed + BORROWERS <= kills)
			*victim = start_borrower();
		if (killed * 4 % kills < 4)
			dprintf(STDOUT_FILENO,
				"%4lu killed, %" PRIu64 " buffers checked\n",
				killed, *checked);
	}
}

/* Returns how many buffers it could not get back. */
static int report_pool(void)
{
	struct weir_pool_stat stat = { .size = sizeof(stat) };
	int lost = BUFFERS;
	struct weir_buf buf;

	while (lost && !weir_pool_acquire(pool, &buf, PATIENCE_NS))
		lost--;
	must(weir_pool_stat(pool, &stat));
	printf("\nchecked      %10" PRIu64 "\n", *checked);
	printf("reclaimed    %10" PRIu64 "\n", stat.reclaimed);
	printf("buffers lost %10d\n", lost);
	return lost;
}

/* Returns how many tasks never ended. */
static uint64_t report_executor(void)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };
	uint64_t lost;

	must(weir_executor_shutdown(executor));
	must(weir_executor_await(executor, PATIENCE_NS));
	must(weir_executor_stat(executor, &stat));
	lost = stat.accepted - stat.completed - stat.cancelled;
	printf("tasks        %10" PRIu64 "\n", stat.accepted);
	printf("tasks lost   %10" PRIu64 "\n", lost);
	return lost;
}

int main(int argc, char **argv)
{
	struct weir_pool_opts pool_opts = { .size = sizeof(pool_opts),
					    .capacity = BUFFERS,
					    .buf_size = BUFFER_SIZE };
	struct weir_executor_opts opts = { .size = sizeof(opts),
					   .kind = WEIR_KERNEL };
	unsigned long kills = argc > 2 ? strtoul(argv[2], NULL, 10) : 100;
	const char *mode = argc > 1 ? argv[1] : "";
	bool in_kernel = !strcmp(mode, "kernel"), failed;
	struct weir *weir;

	if ((!in_kernel && strcmp(mode, "pool") != 0) || kills < BORROWERS)
		errx(2, "usage: kill_borrowers pool|kernel [KILLS, from %d]",
		     BORROWERS);
	checked = mmap(NULL, sizeof(*checked), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (checked == MAP_FAILED)
		err(1, "mmap");
	must(weir_open(NULL, &weir));
	must(weir_pool_create(weir, NULL, &pool_opts, &pool));
	opts.pool = pool;
	if (in_kernel)
		must(weir_executor_create(weir, NULL, &opts, &executor));

	dprintf(STDOUT_FILENO,
		"%d processes %s %d buffers, and keep being killed\n",
		BORROWERS, in_kernel ? "have the kernel fill" : "share",
		BUFFERS);
	keep_killing(kills);
	failed = report_pool();
	if (in_kernel) {
		failed |= report_executor() != 0;
		weir_executor_close(executor);
	}
	weir_pool_close(pool);
	weir_close(weir);
	return failed;
}
