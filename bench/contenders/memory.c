// SPDX-License-Identifier: MIT
/*
 * KiB that a cgroup is charged for one full, mapped queue: the module's
 * memory, page tables and the library's handle.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "queues.h"

/* A cgroup is charged 256 KiB at a time, so average over many queues. */
#define MAX_QUEUES 256
#define MAX_PAYLOAD_BYTES (128 << 20)

static double charged_kib(int cgroup)
{
	int fd = must(openat(cgroup, "memory.current", O_RDONLY),
		      "memory.current");
	char text[32] = "";

	must(read(fd, text, sizeof(text) - 1), "memory.current");
	close(fd);
	return atof(text) / 1024;
}

static struct weir_queue *full_queue(struct weir *weir, const struct load *load,
				     const void *message)
{
	struct weir_queue *queue = new_queue(weir, load->slots, load->size, 0);

	for (unsigned int i = 0; i < load->slots; i++)
		must_weir(weir_queue_send(queue, message, load->size, 0));
	return queue;
}

static void measure(int cgroup, const struct load *load)
{
	size_t queues = MAX_PAYLOAD_BYTES / (load->slots * load->size) ?: 1;
	int procs = openat(cgroup, "cgroup.procs", O_WRONLY);
	void *message = alloc_private(load->size);
	struct weir *weir = open_device();
	struct weir_queue *first;
	char note[64];
	double before;

	if (faccessat(cgroup, "memory.current", R_OK, 0) ||
	    write(procs, "0", 1) < 0)
		skip("cannot join a memory cgroup");
	if (queues > MAX_QUEUES)
		queues = MAX_QUEUES;

	/* The first also pays for what a process needs only once. */
	first = full_queue(weir, load, message);
	snprintf(note, sizeof(note), "its own counter says %.1f",
		 queue_stat(first).memory / 1024.0);
	before = charged_kib(cgroup);
	for (size_t i = 0; i < queues; i++)
		full_queue(weir, load, message);
	finish((charged_kib(cgroup) - before) / queues, note);
}

int main(int argc, char **argv)
{
	struct load load = {};
	char path[64];
	int status;

	if (argc != 3)
		errx(2, "takes CAPACITY SIZE");
	load.slots = parse_count(argv[1], 1 << 20);
	load.size = parse_count(argv[2], 1 << 20);

	snprintf(path, sizeof(path), "/sys/fs/cgroup/weir-bench.%d", getpid());
	if (mkdir(path, 0700))
		skip("cannot make a cgroup");
	/* Only an empty cgroup can be removed, so a child does the work. */
	if (!fork_child())
		measure(must(open(path, O_DIRECTORY), path), &load);
	must(wait(&status), "wait");
	must(rmdir(path), path);
	return status != 0;
}
