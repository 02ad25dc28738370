// SPDX-License-Identifier: MIT
/*
 * A program that is tuned while it runs, with no event loop and no module. A
 * queue is bound to the keys under "jobs", and a worker reads its own setting
 * afresh for each job. Run it with a file, and edit that:
 *
 *	jobs.capacity = 64
 *	jobs.overflow = wait
 *	work.time = 10ms
 */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <weir_config.h>

#define NSEC_PER_SEC 1000000000

static struct weir_watch *watch;
static struct weir_queue *queue;

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static int read_work_time(const struct weir_config *config, int64_t *ns)
{
	*ns = NSEC_PER_SEC / 100;
	return weir_config_duration(config, "work.time", ns);
}

/* With this, the worker never meets a bad value. */
static int check(void *arg, const char *name, struct weir_config *config)
{
	(void)arg;
	(void)name;
	return read_work_time(config, &(int64_t){ 0 });
}

static void announce(void *arg, const char *name, struct weir_config *config)
{
	struct weir_queue_stat stat = { .size = sizeof(stat) };

	(void)arg;
	(void)name;
	must(weir_queue_stat(queue, &stat));
	printf("the queue has room for %u, by these settings:\n",
	       stat.capacity);
	must(weir_config_write(config, stdout));
}

static void *work(void *done)
{
	uint64_t job;

	while (weir_queue_recv(queue, &job, sizeof(job), WEIR_FOREVER) > 0) {
		struct weir_config *config = weir_watch_get(watch, NULL);
		int64_t ns;

		must(read_work_time(config, &ns));
		weir_config_put(config);
		nanosleep(&(struct timespec){ ns / NSEC_PER_SEC,
					      ns % NSEC_PER_SEC },
			  NULL);
		++*(uint64_t *)done;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	struct weir_queue_opts opts = { .size = sizeof(opts),
					.capacity = 16,
					.max_capacity = 4096,
					.msg_size = sizeof(uint64_t) };
	struct weir_listener_opts listener = { .size = sizeof(listener),
					       .check = check,
					       .on_change = announce };
	uint64_t jobs = 6000, done = 0, refused = 0;
	pthread_t worker;
	struct weir *w;

	if (argc < 2 || argc > 3)
		errx(2, "usage: live_config FILE [JOBS]");
	if (argc == 3)
		jobs = strtoull(argv[2], NULL, 10);

	must(weir_open_local(&w));
	must(weir_queue_create(w, NULL, &opts, &queue));
	must(weir_watch_create(argv[1], NULL, &watch));
	must(weir_watch_bind_queue(watch, NULL, "jobs", queue, NULL));
	must(weir_watch_listen(watch, &listener, NULL));

	if (pthread_create(&worker, NULL, work, &done))
		errx(1, "cannot start a thread");
	for (uint64_t job = 0; job < jobs; job++)
		refused += !!weir_queue_send(queue, &job, sizeof(job),
					     WEIR_FOREVER);
	must(weir_queue_terminate(queue));
	pthread_join(worker, NULL);
	printf("%" PRIu64 " of %" PRIu64 " jobs done, %" PRIu64 " refused\n",
	       done, jobs, refused);

	weir_watch_close(watch);
	weir_queue_close(queue);
	weir_close(w);
	return 0;
}
