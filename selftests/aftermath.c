// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <linux/securebits.h>
#include <sys/prctl.h>

#include "aftermath.h"
#include "numbered.h"

#define TAINTED "/proc/sys/kernel/tainted"
#define BYSTANDER_MESSAGES 3

static struct weir_queue_stat left_as;
static long taint;

static int open_device(void)
{
	int device = open("/dev/weir", O_RDWR);

	CHECK(device >= 0);
	return device;
}

void account_use(uid_t uid)
{
	if (uid == geteuid())
		return;
	CHECK_ERRNO(0, prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP));
	CHECK_ERRNO(0, seteuid(uid));
}

void account_expect_empty(uid_t uid)
{
	int64_t since = now_ns();
	int device = open_device();
	struct weir_ioc_usage has = {};
	uid_t before = geteuid();

	account_use(uid);
	for (;;) {
		CHECK_EQ(0, scene_ioctl(device, WEIR_IOC_USAGE, &has));
		if (!(has.bytes.used | has.objects.used | has.members.used |
		      has.parked.used | has.workqueues.used | has.timers.used))
			break;
		if (!keep_waiting(since))
			FAIL("user %u still uses %llu, %llu, %llu, %llu, %llu and %llu",
			     uid, has.bytes.used, has.objects.used,
			     has.members.used, has.parked.used,
			     has.workqueues.used, has.timers.used);
	}
	account_use(before);
	close(device);
}

void bystander_place(void)
{
	struct weir_queue_opts opts = { .size = sizeof(opts),
					.capacity = 4,
					.msg_size = NUMBERED_SIZE };
	struct weir *w = door_context(&mapped_door);
	struct handle h = { .door = &mapped_door };

	taint = scene_read_file(TAINTED, "");
	CHECK_EQ(0, weir_queue_create(w, BYSTANDER_NAME, &opts, &h.q));
	numbered_fill(&h, 1, BYSTANDER_MESSAGES);
	left_as = stat_of(h.q);
	weir_queue_close(h.q);
	weir_close(w);
}

bool kernel_is_quiet(void)
{
	return taint == scene_read_file(TAINTED, "");
}

void bystander_check(void)
{
	struct weir *w = door_context(&mapped_door);
	struct handle h = { .door = &mapped_door };
	struct weir_queue_stat is;

	CHECK(kernel_is_quiet());
	CHECK_EQ(0, weir_queue_open(w, BYSTANDER_NAME, 0, &h.q));
	is = stat_of(h.q);
	left_as.members = 0;
	left_as.senders = 0;
	CHECK_EQ(0, memcmp(&left_as, &is, sizeof(is)));
	numbered_drain(&h, 1, BYSTANDER_MESSAGES);
	CHECK_EQ(-EAGAIN, numbered_recv(&h, 0));
	weir_queue_close(h.q);
	weir_close(w);
}

static void remove_each(int device, unsigned int next, unsigned int remove)
{
	struct weir_ioc_name name = {};

	while (!scene_ioctl(device, next, &name)) {
		name.flags = WEIR_UNLINK_FORCE;
		CHECK_EQ(0, scene_ioctl(device, remove, &name));
		name.flags = 0;
	}
}

void remove_everything(void)
{
	int device = open_device();

	remove_each(device, WEIR_IOC_NEXT_NAME, WEIR_IOC_UNLINK);
	remove_each(device, WEIR_IOC_NAMESPACE_NEXT, WEIR_IOC_NAMESPACE_REMOVE);
	close(device);
}
