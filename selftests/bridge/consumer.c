// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: consumer QUEUE COUNT [BODY...]
 *
 * Takes COUNT messages, and acknowledges all but those that are one of the BODYs.
 * If it holds any then, it says "holding" and keeps them until it is killed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weir.h>

static void check(int ret)
{
	if (ret >= 0)
		return;
	fprintf(stderr, "consumer: %s\n", weir_last_error());
	exit(EXIT_FAILURE);
}

static bool is_among(const struct weir_msg *msg, char **bodies)
{
	for (; *bodies; bodies++)
		if (strlen(*bodies) == msg->len &&
		    !memcmp(*bodies, msg->data, msg->len))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	struct weir_queue *queue;
	struct weir_msg msg;
	struct weir *weir;
	bool holding = false;

	if (argc < 3)
		return EXIT_FAILURE;
	check(weir_open(NULL, &weir));
	check(weir_queue_open(weir, argv[1], 0, &queue));
	for (long left = atol(argv[2]); left; left--) {
		check(weir_queue_take(queue, &msg, WEIR_FOREVER));
		if (is_among(&msg, argv + 3))
			holding = true;
		else
			check(weir_queue_ack(queue, &msg));
	}
	if (holding) {
		puts("holding");
		fflush(stdout);
		pause();
	}
	return EXIT_SUCCESS;
}
