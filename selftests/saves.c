// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/stat.h>

#include "saves.h"

void space_remove(void)
{
	struct weir *host = door_context(&mapped_door);
	int err = weir_namespace_remove(host, SPACE_NAME, WEIR_FORCE);

	CHECK(!err || err == -ENOENT);
	weir_close(host);
}

void space_renew(void)
{
	struct weir *host = door_context(&mapped_door);

	space_remove();
	CHECK_EQ(0, weir_namespace_add(host, SPACE_NAME));
	CHECK_EQ(0, chmod(SPACE_NODE, 0666));
	weir_close(host);
	scene.door = &mapped_door;
	CHECK_EQ(0, weir_open(SPACE_NODE, &scene.w));
}

static int run_weir(void *verb)
{
	setenv("WEIR_DEVICE", SPACE_NODE, 1);
	return execlp("weir", "weir", verb, SAVED_FILE, NULL);
}

pid_t saves_start(const char *verb)
{
	return child_start(run_weir, (void *)verb);
}

int saves_run(const char *verb)
{
	return child_reap(saves_start(verb));
}

void saves_reboot(void)
{
	CHECK_EQ(0, saves_run("save"));
	space_renew();
	CHECK_EQ(0, saves_run("restore"));
}

struct weir_queue *saves_open(const char *name)
{
	struct weir_queue *q;

	CHECK_EQ(0, weir_queue_open(scene.w, name, 0, &q));
	return q;
}
