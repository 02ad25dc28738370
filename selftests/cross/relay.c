// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: relay FROM TO
 *
 * Moves messages from one queue to another until the first ends, and dies
 * holding one that says "die" the first time.
 */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <weir.h>

int main(int argc, char **argv)
{
	struct weir_queue *from, *to;
	struct weir_msg msg;
	struct weir *w;
	int ret;

	if (argc != 3)
		errx(2, "usage: relay FROM TO");
	if (weir_open(NULL, &w) || weir_queue_open(w, argv[1], 0, &from) ||
	    weir_queue_open(w, argv[2], 0, &to))
		errx(1, "%s", weir_last_error());

	while (!(ret = weir_queue_take(from, &msg, WEIR_FOREVER))) {
		if (msg.len == 3 && !memcmp(msg.data, "die", 3) &&
		    msg.deliveries == 1)
			raise(SIGKILL);
		if (weir_queue_send(to, msg.data, msg.len, WEIR_FOREVER) ||
		    weir_queue_ack(from, &msg))
			errx(1, "%s", weir_last_error());
	}
	if (ret != -EPIPE || weir_queue_terminate(to))
		errx(1, "%s", weir_last_error());
	return 0;
}
