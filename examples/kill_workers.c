// SPDX-License-Identifier: MIT
/*
 * Producers feed worker processes through a bounded queue, while the parent
 * keeps killing the workers with SIGKILL. A ledger outside the queue then shows
 * whether every job was done.
 *
 * Usage: kill_workers [JOBS]
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <weir.h>

#define PRODUCERS 2
#define WORKERS 3
#define KILL_EVERY_US 10000

struct job {
	uint64_t id;
	uint64_t check; /* would show a torn message */
};

static uint64_t jobs = 10000000;
static struct weir_queue *queue;
static uint8_t *ledger; /* shared: 1 for each job that was done */

static uint64_t check_of(uint64_t id)
{
	return id * 0x9e3779b97f4a7c15;
}

static void must(int ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static void produce(unsigned int producer)
{
	for (uint64_t id = producer; id < jobs; id += PRODUCERS) {
		struct job job = { id, check_of(id) };

		must(weir_queue_send(queue, &job, sizeof(job), WEIR_FOREVER));
	}
}

static void work(unsigned int worker)
{
	struct weir_msg msg;
	int ret;

	while (!(ret = weir_queue_take(queue, &msg, WEIR_FOREVER))) {
		const struct job *job = msg.data;

		if (msg.len != sizeof(*job) || job->check != check_of(job->id))
			errx(1, "worker %u got a damaged job", worker);
		ledger[job->id] = 1;
		/* Killed before this line, the job goes to another worker. */
		must(weir_queue_ack(queue, &msg));
	}
	if (ret != -EPIPE)
		must(ret);
}

/* A handle keeps working in a forked child. */
static pid_t spawn(void (*role)(unsigned int), unsigned int number)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		role(number);
		_exit(0);
	}
	return pid;
}

static void reap(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		err(1, "waitpid");
	if (WIFSIGNALED(status) ? WTERMSIG(status) != SIGKILL : status)
		errx(1, "a child failed");
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Returns how many it killed before every job had been sent. */
static unsigned int kill_until_sent(pid_t workers[WORKERS])
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	unsigned int kills = 0;

	for (uint64_t quarters = 0; stat.sent < jobs; kills++) {
		unsigned int victim = random() % WORKERS;

		usleep(KILL_EVERY_US);
		kill(workers[victim], SIGKILL);
		reap(workers[victim]);
		workers[victim] = spawn(work, victim);

		must(weir_queue_stat(queue, &stat));
		if (stat.sent * 4 / jobs > quarters) {
			quarters = stat.sent * 4 / jobs;
			printf("%3" PRIu64 "%% sent, %u workers killed\n",
			       quarters * 25, kills + 1);
			fflush(stdout);
		}
	}
	return kills;
}

int main(int argc, char **argv)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = 1024,
		.msg_size = sizeof(struct job),
		.max_deliveries = WEIR_UNLIMITED,
	};
	struct weir_queue_stat stat = { .size = sizeof(stat) };
	pid_t producers[PRODUCERS], workers[WORKERS];
	uint64_t done = 0;
	unsigned int kills;
	struct weir *weir;
	double seconds;

	if (argc > 1)
		jobs = strtoull(argv[1], NULL, 10);
	if (!jobs)
		errx(2, "usage: kill_workers [JOBS]");
	ledger = mmap(NULL, jobs, PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (ledger == MAP_FAILED)
		err(1, "mmap");
	must(weir_open(NULL, &weir));
	must(weir_queue_create(weir, NULL, &opts, &queue));

	printf("%d producers send %" PRIu64
	       " jobs to %d workers, which keep being killed\n",
	       PRODUCERS, jobs, WORKERS);
	fflush(stdout);
	seconds = now();
	for (unsigned int i = 0; i < PRODUCERS; i++)
		producers[i] = spawn(produce, i);
	for (unsigned int i = 0; i < WORKERS; i++)
		workers[i] = spawn(work, i);

	kills = kill_until_sent(workers);
	for (unsigned int i = 0; i < PRODUCERS; i++)
		reap(producers[i]);
	must(weir_queue_terminate(queue));
	for (unsigned int i = 0; i < WORKERS; i++)
		reap(workers[i]);
	seconds = now() - seconds;

	must(weir_queue_stat(queue, &stat));
	for (uint64_t id = 0; id < jobs; id++)
		done += ledger[id];
	printf("\nkilled       %10u\n", kills);
	printf("sent         %10" PRIu64 "\n", stat.sent);
	printf("done         %10" PRIu64 "\n", done);
	printf("redelivered  %10" PRIu64 "\n", stat.redelivered);
	printf("lost         %10" PRIu64 "\n", stat.sent - done);
	printf("rate         %10.0f jobs a second\n", done / seconds);

	weir_queue_close(queue);
	weir_close(weir);
	return stat.sent != jobs || stat.acked != jobs || done != jobs;
}
