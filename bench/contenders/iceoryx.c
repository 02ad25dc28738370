// SPDX-License-Identifier: MIT
/* Frames through iceoryx, with no loss and a receiver that blocks. */
#include <fcntl.h>
#include <iceoryx_binding_c/api.h>
#include <sched.h>
#include <sys/mount.h>

#include "frames.h"

#define CONFIG "/tmp/roudi.toml"
#define SERVICE "weir", "bench", "frames"

struct subscriber {
	iox_sub_storage_t port_storage;
	iox_ws_storage_t wait_set_storage;
	iox_sub_t port;
	iox_ws_t wait_set;
};

/* Its daemon's paths are fixed, and we must not meet one that is not ours. */
static void make_paths_private(void)
{
	if (unshare(CLONE_NEWNS))
		skip("cannot make a mount namespace");
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), "/");
	must(mount("tmpfs", "/tmp", "tmpfs", 0, NULL), "/tmp");
	must(mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL), "/dev/shm");
}

/* The workers wait for the daemon as they attach. It dies with us. */
static bool create(const struct load *load, struct end *out, struct end *in)
{
	/* It chatters at any log level. If it fails, the conductor says so. */
	static const char *const daemon[] = { "sh", "-c",
					      "exec iox-roudi -m off -c " CONFIG
					      " >/dev/null 2>&1",
					      NULL };
	int config;

	make_paths_private();
	config = must(creat(CONFIG, 0600), CONFIG);
	dprintf(config,
		"[general]\nversion = 1\n[[segment]]\n[[segment.mempool]]\nsize = %zu\ncount = %u\n",
		load->size, load->slots + SPARE_FRAMES);
	close(config);
	spawn(daemon, -1, -1);
	return true;
}

static iox_pub_t new_publisher(void)
{
	iox_pub_options_t options;
	iox_pub_t port;

	iox_pub_options_init(&options);
	options.subscriberTooSlowPolicy =
		ConsumerTooSlowPolicy_WAIT_FOR_CONSUMER;
	port = iox_pub_init(alloc_private(sizeof(iox_pub_storage_t)), SERVICE,
			    &options);
	while (!iox_pub_has_subscribers(port))
		sleep_ns(MILLISECOND);
	return port;
}

static struct subscriber *new_subscriber(unsigned int slots)
{
	struct subscriber *self = alloc_private(sizeof(*self));
	iox_sub_options_t options;

	iox_sub_options_init(&options);
	options.queueCapacity = slots;
	options.queueFullPolicy = QueueFullPolicy_BLOCK_PRODUCER;
	self->port = iox_sub_init(&self->port_storage, SERVICE, &options);
	self->wait_set = iox_ws_init(&self->wait_set_storage);
	if (iox_ws_attach_subscriber_state(self->wait_set, self->port,
					   SubscriberState_HAS_DATA, 0,
					   NULL) != WaitSetResult_SUCCESS)
		errx(1, "cannot attach to a wait set");
	return self;
}

static void attach(struct end *end)
{
	iox_set_loglevel(Iceoryx_LogLevel_Error);
	iox_runtime_init(end->sending ? "sender" : "receiver");
	if (end->sending)
		end->state = new_publisher();
	else
		end->state = new_subscriber(end->load->slots);
}

static __always_inline void put(const struct end *end, size_t size)
{
	void *frame;

	if (iox_pub_loan_chunk(end->state, &frame, end->load->size) !=
	    AllocationResult_SUCCESS)
		errx(1, "cannot borrow a chunk");
	mark_frame(end, frame);
	iox_pub_publish_chunk(end->state, frame);
}

static __always_inline unsigned int get(const struct end *end, size_t size)
{
	struct subscriber *self = end->state;
	iox_notification_info_t notification;
	const void *frame;
	uint64_t missed;

	while (iox_sub_take_chunk(self->port, &frame) !=
	       ChunkReceiveResult_SUCCESS)
		iox_ws_wait(self->wait_set, &notification, 1, &missed);
	/* The C binding does not tell a chunk's length. */
	read_frame(end, frame, end->load->size);
	iox_sub_release_chunk(self->port, frame);
	return 1;
}

static void work_on_chunks(struct worker *worker)
{
	work_on_frames(worker, put, get);
}

const struct transport transports[] = {
	{ .create = create, .attach = attach, .work = work_on_chunks },
	{}
};
