// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <grp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "scene.h"

struct scene scene;

const struct door *const scene_doors[SCENE_DOORS] = {
	&mapped_door,
	&ioctl_door,
	&uring_door,
	&futures_door,
};

void scene_begin(const struct door *door)
{
	scene.door = door;
	scene.w = door_context(door);
}

void scene_remove_names(void)
{
	struct weir *w = door_context(&mapped_door);
	char name[WEIR_NAME_MAX + 1] = "";

	while (weir_next_name(w, name) > 0) {
		if (!strncmp(name, SCENE_NAME, strlen(SCENE_NAME)))
			CHECK_EQ(0, weir_unlink(w, name, WEIR_FORCE));
	}
	weir_close(w);
}

int scene_try_create(const char *name, struct weir_queue_opts opts,
		     struct weir_queue **out)
{
	opts.size = sizeof(opts);
	opts.capacity = opts.capacity ?: 4;
	opts.msg_size = opts.msg_size ?: sizeof(uint64_t);
	return weir_queue_create(scene.w, name, &opts, out);
}

void scene_create(const char *name, struct weir_queue_opts opts)
{
	door_close(&scene.h);
	weir_queue_close(scene.q);
	CHECK_EQ(0, scene_try_create(name, opts, &scene.q));
	door_open(&scene.h, scene.door, scene.q);
}

void scene_use(struct weir_queue *q)
{
	door_close(&scene.h);
	door_open(&scene.h, scene.door, q);
	weir_queue_close(q);
}

struct weir_queue *scene_dup(unsigned int flags)
{
	struct weir_queue *q;

	CHECK_EQ(0, weir_queue_dup(scene.q, flags, &q));
	return q;
}

int scene_send(uint64_t number, int64_t timeout)
{
	return door_send(&scene.h, &number, sizeof(number), timeout);
}

int64_t scene_recv(int64_t timeout)
{
	int64_t number;
	ssize_t len = door_recv(&scene.h, &number, sizeof(number), timeout);

	if (len < 0)
		return len;
	CHECK_EQ(sizeof(number), len);
	return number;
}

static void check_number(const struct weir_msg *msg, uint64_t number)
{
	CHECK_EQ(sizeof(number), msg->len);
	CHECK_EQ(number, *(const uint64_t *)msg->data);
}

struct weir_msg scene_take(uint64_t number)
{
	struct weir_msg msg = {};

	CHECK_EQ(0, door_take(&scene.h, &msg, PATIENCE));
	check_number(&msg, number);
	return msg;
}

void scene_fill(uint64_t first, unsigned int count)
{
	for (uint64_t n = first; n < first + count; n++)
		CHECK_EQ(0, weir_queue_send(scene.q, &n, sizeof(n), 0));
}

void scene_expect(uint64_t number, unsigned int deliveries)
{
	struct weir_msg msg;

	CHECK_EQ(0, weir_queue_take(scene.q, &msg, 0));
	check_number(&msg, number);
	CHECK_EQ(deliveries, msg.deliveries);
	CHECK_EQ(0, weir_queue_ack(scene.q, &msg));
}

void scene_expect_room(unsigned int cells)
{
	scene_fill(1, cells);
	CHECK_EQ(-EAGAIN, weir_queue_send(scene.q, "", 0, 0));
	for (unsigned int number = 1; number <= cells; number++)
		scene_expect(number, 1);
	CHECK_EQ(-EAGAIN, weir_queue_recv(scene.q, NULL, 0, 0));
}

static int run_act(void *arg)
{
	void (**act)(void) = arg;

	(*act)();
	return 0;
}

pid_t actor_start(void (*act)(void))
{
	return child_start(run_act, &act);
}

pid_t actor_start_paused(void (*act)(void))
{
	pid_t actor = actor_start(act);
	int status;

	CHECK_EQ(actor, waitpid(actor, &status, WUNTRACED));
	CHECK(WIFSTOPPED(status));
	return actor;
}

void actor_pause(void)
{
	raise(SIGSTOP);
}

void actor_finish(pid_t actor)
{
	CHECK_EQ(0, kill(actor, SIGCONT));
	CHECK_EQ(0, child_reap(actor));
}

void actor_hold_one(void)
{
	struct weir_msg msg = scene_take(1);

	actor_pause();
	CHECK_EQ(0, door_ack(&scene.h, &msg));
}

void actor_hold_one_and_stay(void)
{
	actor_hold_one();
	pause();
}

void scene_become(uid_t uid, gid_t gid)
{
	CHECK_EQ(0, seteuid(0));
	CHECK_EQ(0, setgroups(0, NULL));
	CHECK_EQ(0, setegid(gid));
	CHECK_EQ(0, seteuid(uid));
}

long scene_ioctl(int fd, unsigned long cmd, const void *arg)
{
	long ret = ioctl(fd, cmd, arg);

	return ret < 0 ? -errno : ret;
}

void scene_write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY);
	va_list args;

	va_start(args, format);
	if (fd < 0 || vdprintf(fd, format, args) < 0)
		FAIL("cannot write to %s", path);
	va_end(args);
	close(fd);
}

long scene_read_file(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, label, strlen(label)))
			continue;
		fclose(file);
		return strtol(line + strlen(label), NULL, 10);
	}
	FAIL("cannot read '%s' from %s", label, path);
}
