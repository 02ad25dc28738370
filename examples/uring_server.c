// SPDX-License-Identifier: MIT
/*
 * One io_uring loop serves sockets and queues alike. It reads numbers from its
 * clients, queues them for a worker process, and returns the worker's answers.
 * While the queue is full, a client's next request stays in its socket.
 */
#include <err.h>
#include <errno.h>
#include <liburing.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weir_uring.h>

#define CLIENTS 4
#define REQUESTS 250 /* from each */

struct job {
	uint64_t client;
	uint64_t number;
};

/* A completion's user_data is its event, and below that its client. */
enum event {
	ACCEPTED,
	READ,
	QUEUED,
	ANSWERED,
	WRITTEN
};

static struct {
	int fd;
	struct job job;
} clients[CLIENTS];

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static socklen_t address_len = sizeof(address);
static struct weir_queue *jobs, *answers;
static struct io_uring ring;
static struct job answer;
static int listener, connected, departed, answered;

static void must(int64_t ret)
{
	if (ret < 0)
		errx(1, "%s", weir_last_error());
}

static void run_worker(void)
{
	struct job job;
	ssize_t len;

	while ((len = weir_queue_recv(jobs, &job, sizeof(job), WEIR_FOREVER)) !=
	       -EPIPE) {
		must(len);
		job.number *= job.number;
		must(weir_queue_send(answers, &job, sizeof(job), WEIR_FOREVER));
	}
}

static void run_client(void)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	uint64_t square;

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, address_len))
		err(1, "connect");
	for (uint64_t n = 0; n < REQUESTS; n++) {
		if (write(fd, &n, sizeof(n)) != sizeof(n) ||
		    read(fd, &square, sizeof(square)) != sizeof(square) ||
		    square != n * n)
			errx(1, "a client got a wrong answer, or none");
	}
}

static void spawn(void (*role)(void))
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		role();
		_exit(0);
	}
}

/* Starts the operation that ends in @event. */
static void start(enum event event, uint64_t client)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);
	struct job *job = &clients[client].job;
	int fd = clients[client].fd;

	switch (event) {
	case ACCEPTED:
		io_uring_prep_accept(sqe, listener, NULL, NULL, 0);
		break;
	case READ:
		io_uring_prep_recv(sqe, fd, &job->number, sizeof(job->number),
				   0);
		break;
	case QUEUED:
		weir_prep_send(sqe, jobs, job, sizeof(*job), WEIR_FOREVER);
		break;
	case ANSWERED:
		weir_prep_recv(sqe, answers, &answer, sizeof(answer),
			       WEIR_FOREVER);
		break;
	case WRITTEN:
		io_uring_prep_send(sqe, fd, &job->number, sizeof(job->number),
				   0);
		break;
	}
	io_uring_sqe_set_data64(sqe, (uint64_t)event << 32 | client);
}

static void handle(enum event event, uint32_t client, int result)
{
	errno = -result;
	if (result < 0)
		err(1, "operation %d", event);

	switch (event) {
	case ACCEPTED:
		clients[connected].fd = result;
		clients[connected].job.client = connected;
		start(READ, connected++);
		if (connected < CLIENTS)
			start(ACCEPTED, 0);
		break;
	case READ:
		if (result) {
			start(QUEUED, client);
		} else {
			close(clients[client].fd);
			departed++;
		}
		break;
	case QUEUED:
		break;
	case ANSWERED:
		clients[answer.client].job = answer;
		start(WRITTEN, answer.client);
		start(ANSWERED, 0);
		break;
	case WRITTEN:
		answered++;
		start(READ, client);
		break;
	}
}

static void serve(void)
{
	struct io_uring_cqe *cqe;

	/* Room for an operation of each client, the listener and the answers. */
	errno = -io_uring_queue_init(CLIENTS + 2, &ring, 0);
	if (errno)
		err(1, "io_uring_queue_init");
	start(ACCEPTED, 0);
	start(ANSWERED, 0);
	while (departed < CLIENTS) {
		io_uring_submit_and_wait(&ring, 1);
		while (!io_uring_peek_cqe(&ring, &cqe)) {
			handle(cqe->user_data >> 32, cqe->user_data, cqe->res);
			io_uring_cqe_seen(&ring, cqe);
		}
	}
	io_uring_queue_exit(&ring);
}

int main(void)
{
	struct weir_queue_opts opts = {
		.size = sizeof(opts),
		.capacity = 2,
		.msg_size = sizeof(struct job),
	};
	struct sockaddr *name = (struct sockaddr *)&address;
	struct weir *weir;
	int status;

	must(weir_open(NULL, &weir));
	must(weir_queue_create(weir, NULL, &opts, &jobs));
	must(weir_queue_create(weir, NULL, &opts, &answers));

	/* Binding no name has the kernel choose one that is free. */
	listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	if (listener < 0 || bind(listener, name, sizeof(address.sun_family)) ||
	    getsockname(listener, name, &address_len) ||
	    listen(listener, CLIENTS))
		err(1, "listen");

	spawn(run_worker);
	for (int i = 0; i < CLIENTS; i++)
		spawn(run_client);
	serve();
	must(weir_queue_terminate(jobs));
	while (wait(&status) > 0) {
		if (status)
			errx(1, "a child failed");
	}

	printf("%d requests of %d clients answered\n", answered, CLIENTS);
	weir_queue_close(jobs);
	weir_queue_close(answers);
	weir_close(weir);
	return answered != CLIENTS * REQUESTS;
}
