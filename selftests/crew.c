// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "crew.h"

struct crew crew;

static int64_t gate(void *arg, const void *payload, size_t len,
		    struct weir_reply *reply)
{
	unsigned int number, run = crew.board->runs++;

	CHECK_EQ(sizeof(number), len);
	memcpy(&number, payload, len);
	if (run < CREW_NUMBERS)
		crew.board->order[run] = number;
	crew.board->worker = gettid();
	WAIT_UNTIL(number <= crew.board->open_to);
	return number;
}

static int64_t echo(void *arg, const void *payload, size_t len,
		    struct weir_reply *reply)
{
	reply->len = len;
	if (len && len <= reply->size)
		memcpy(reply->data, payload, len);
	return len;
}

static int64_t fail(void *arg, const void *payload, size_t len,
		    struct weir_reply *reply)
{
	return -EDOM;
}

static int64_t crash(void *arg, const void *payload, size_t len,
		     struct weir_reply *reply)
{
	crew.board->runs++;
	return raise(SIGKILL);
}

const struct weir_handler crew_handlers[] = { { "gate", gate, NULL },
					      { "echo", echo, NULL },
					      { "fail", fail, NULL },
					      { "crash", crash, NULL },
					      {} };

static void count_error(void *arg, const char *name, int error)
{
	crew.board->last_error = error;
	crew.board->errors++;
}

void crew_begin(enum weir_executor_kind kind, bool local, unsigned int flags)
{
	crew = (struct crew){ .board = shared_memory(sizeof(*crew.board)),
			      .kind = kind,
			      .flags = flags };
	CHECK_EQ(0,
		 local ? weir_open_local(&crew.w) : weir_open(NULL, &crew.w));
	if (kind == WEIR_KERNEL && access("/sys/module/weir_gate", F_OK))
		CHECK_EQ(0, module_load("weir_gate"));
	gate_open_to(0);
}

void crew_end(void)
{
	if (crew.supervisor) {
		CHECK_EQ(0, weir_executor_shutdown(crew.ex));
		gate_open_to(ALL_NUMBERS);
		CHECK_EQ(0, child_reap(crew.supervisor));
	}
	weir_executor_close(crew.ex);
	weir_close(crew.w);
	crew = (struct crew){};
}

struct weir_executor_opts crew_opts(struct weir_executor_opts opts)
{
	opts.size = sizeof(opts);
	opts.kind = crew.kind;
	opts.flags |= crew.flags;
	opts.handlers = crew_handlers;
	opts.on_error = count_error;
	return opts;
}

static int supervise(void *arg)
{
	struct weir_executor_opts opts = crew_opts(CREW());
	struct weir_executor *ex;

	opts.flags = WEIR_NO_SUBMIT;
	CHECK_EQ(0, weir_executor_from_fd(crew.w, weir_executor_fd(crew.ex),
					  &opts, &ex));
	return -weir_executor_supervise(ex);
}

void crew_create(const char *name, struct weir_executor_opts opts)
{
	opts = crew_opts(opts);
	CHECK_EQ(0, weir_executor_create(crew.w, name, &opts, &crew.ex));
	if (crew.kind == WEIR_SHARED)
		crew.supervisor = child_start(supervise, NULL);
}

void gate_open_to(unsigned int number)
{
	crew.board->open_to = number;
	if (crew.kind == WEIR_KERNEL)
		scene_write_file("/sys/module/weir_gate/parameters/open_to",
				 "%u", number);
}

static void count_cleanup(void *counter)
{
	++*(atomic_uint *)counter;
}

struct weir_task gate_task(unsigned int number)
{
	static __thread unsigned int numbers[CREW_NUMBERS];

	CHECK(number < CREW_NUMBERS);
	numbers[number] = number;
	return (struct weir_task){
		.name = "gate",
		.payload = &numbers[number],
		.len = sizeof(number),
		.cleanup = count_cleanup,
		.arg = &crew.board->cleanups[number],
	};
}

int gate_try(unsigned int number, int64_t timeout, struct weir_future **out)
{
	struct weir_task task = gate_task(number);

	return weir_executor_submit(crew.ex, &task, timeout, out);
}

struct weir_future *gate_submit(unsigned int number)
{
	struct weir_future *f;

	CHECK_EQ(0, gate_try(number, 0, &f));
	return f;
}

int64_t result_of_task(struct weir_future *f)
{
	int64_t result;

	CHECK_EQ(0, weir_future_wait(f, PATIENCE));
	result = weir_future_result(f);
	weir_future_put(f);
	return result;
}

struct weir_executor_stat crew_stat(void)
{
	struct weir_executor_stat stat = { .size = sizeof(stat) };

	CHECK_EQ(0, weir_executor_stat(crew.ex, &stat));
	return stat;
}

void crew_wait_for(unsigned int running, unsigned int queued)
{
	struct weir_executor_stat stat;

	WAIT_UNTIL((stat = crew_stat(),
		    stat.running == running && stat.queued == queued));
}

void crew_wait_for_empty(void)
{
	int fd = weir_executor_fd(crew.ex);
	struct weir_ioc_stat stat;

	WAIT_UNTIL(!scene_ioctl(fd, WEIR_IOC_STAT, &stat) &&
		   stat.idle == stat.config.capacity);
}

void crew_set(struct weir_executor_settings settings)
{
	settings.size = sizeof(settings);
	CHECK_EQ(0, weir_executor_set(crew.ex, &settings));
}

struct weir_executor_stat crew_finish(void)
{
	struct weir_executor_stat stat;

	CHECK_EQ(0, weir_executor_shutdown(crew.ex));
	CHECK_EQ(0, weir_executor_await(crew.ex, PATIENCE));
	stat = crew_stat();
	CHECK_EQ(0, stat.workers + stat.queued + stat.running);
	CHECK_EQ(stat.accepted, stat.completed + stat.cancelled + stat.evicted);
	return stat;
}

int module_load(const char *name)
{
	const char *weir = getenv("WEIR_MODULE");
	char folder[256], path[512];
	int fd, error;

	CHECK(weir);
	snprintf(folder, sizeof(folder), "%s", weir);
	snprintf(path, sizeof(path), "%s/%s.ko", dirname(folder), name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	CHECK(fd >= 0);
	error = syscall(SYS_finit_module, fd, "", 0) ? errno : 0;
	close(fd);
	return error;
}

int module_unload(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}
