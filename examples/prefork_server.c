// SPDX-License-Identifier: MIT
/*
 * A prefork server whose workers segfault, and whose clients get their answers
 * all the same: a dead worker's request goes to another. One request kills every
 * worker that tries it, and its client gets an error instead of waiting for ever.
 *
 * Usage: prefork_server
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir_executor.h>

#define WORKERS 3
#define CLIENTS 4
#define REQUESTS 400
#define CRASH_EVERY 50
#define MAX_DELIVERIES 3
#define POISON REQUESTS

static struct weir_executor *server;

/* Shared by all of the processes. */
struct ledger {
	_Atomic int tries[REQUESTS + 1];
	_Atomic int answered, crashes;
};

static struct ledger *ledger;

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static int64_t render(void *arg, const void *payload, size_t len,
		      struct weir_reply *reply)
{
	unsigned int page;

	(void)arg;
	if (len != sizeof(page))
		return -EINVAL;
	memcpy(&page, payload, len);
	if (page > POISON)
		return -ENOENT;

	/* The bug: some pages crash at the first try, and one at every try. */
	if (page == POISON ||
	    (!ledger->tries[page]++ && !(page % CRASH_EVERY))) {
		ledger->crashes++;
		prctl(PR_SET_DUMPABLE, 0);
		raise(SIGSEGV);
	}
	reply->len = snprintf(reply->data, reply->size, "<p>%u</p>", page) + 1;
	return 0;
}

static int64_t fetch(unsigned int page, struct weir_reply *reply)
{
	struct weir_task task = { .name = "render",
				  .payload = &page,
				  .len = sizeof(page),
				  .reply = reply };
	struct weir_future *future;
	int64_t result;

	must(weir_executor_submit(server, &task, WEIR_FOREVER, &future));
	must(weir_future_wait(future, WEIR_FOREVER));
	result = weir_future_result(future);
	weir_future_put(future);
	return result;
}

static void run_client(unsigned int client)
{
	for (unsigned int page = client; page < REQUESTS; page += CLIENTS) {
		char text[32] = "", expected[32];
		struct weir_reply reply = { text, sizeof(text), 0 };

		snprintf(expected, sizeof(expected), "<p>%u</p>", page);
		ledger->answered += !fetch(page, &reply) &&
				    !strcmp(text, expected);
	}
}

/* Forks the workers, and replaces those that die, until the shutdown. */
static void run_server(unsigned int unused)
{
	(void)unused;
	must(weir_executor_supervise(server));
}

static void spawn(void (*role)(unsigned int), unsigned int number)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		role(number);
		_exit(0);
	}
}

static void reap(int children)
{
	int status;

	while (children--) {
		if (wait(&status) < 0 || status)
			errx(1, "a child failed");
	}
}

int main(void)
{
	static const struct weir_handler handlers[] = {
		{ .name = "render", .fn = render }, {}
	};
	struct weir_executor_opts opts = { WEIR_FIXED(WORKERS),
					   .kind = WEIR_SHARED,
					   .handlers = handlers,
					   .max_deliveries = MAX_DELIVERIES };
	struct weir *weir;
	int64_t poisoned;

	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (ledger == MAP_FAILED)
		err(1, "mmap");
	must(weir_open(NULL, &weir));
	/* With a name, unrelated programs could be its clients. */
	must(weir_executor_create(weir, NULL, &opts, &server));
	spawn(run_server, 0);

	for (unsigned int i = 0; i < CLIENTS; i++)
		spawn(run_client, i);
	reap(CLIENTS);
	printf("%d of %d requests answered, through %d segfaults\n",
	       ledger->answered, REQUESTS, ledger->crashes);

	ledger->crashes = 0;
	poisoned = fetch(POISON, NULL);
	printf("the poison request crashed %d workers, and ended: %s\n",
	       ledger->crashes, strerror((int)-poisoned));

	must(weir_executor_shutdown(server));
	reap(1);
	weir_executor_close(server);
	weir_close(weir);
	return ledger->answered != REQUESTS || poisoned != -EOWNERDEAD ||
	       ledger->crashes != MAX_DELIVERIES;
}
