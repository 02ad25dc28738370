// SPDX-License-Identifier: MIT
/* weir peek */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "args.h"

static const struct option_spec options[] = {
	{ '0', "null", NULL, "end each message with NUL, not a newline" },
	{},
};

/* Whoever sent a message must not get to control the reader's terminal. */
static void print_escaped(const char *text, size_t len)
{
	while (len) {
		mbstate_t state = {};
		wchar_t character;
		size_t used = mbrtowc(&character, text, len, &state);

		/* Errors are huge numbers. */
		if (used > len || !iswprint(character)) {
			printf("\\x%02x", (unsigned char)*text);
			used = 1;
		} else if (character == L'\\') {
			fputs("\\\\", stdout);
		} else {
			fwrite(text, 1, used, stdout);
		}
		text += used;
		len -= used;
	}
}

static enum status run_peek(struct args *args)
{
	bool escape = isatty(STDOUT_FILENO);
	struct weir_msg msg = {};
	struct weir_queue *queue;
	char delimiter = '\n';
	int found;

	while (next_option(args))
		delimiter = '\0';
	queue = must_open_queue(operands(args, 1, 1)[0], 0);
	setlocale(LC_CTYPE, "");

	msg.size = must_stat_queue(queue).msg_size;
	msg.data = must_calloc(msg.size, 1);
	while ((found = weir_queue_peek(queue, &msg)) > 0) {
		if (escape)
			print_escaped(msg.data, msg.len);
		else
			fwrite(msg.data, 1, msg.len, stdout);
		putchar(delimiter);
	}
	free(msg.data);
	return found < 0 ? report_weir_error() : STATUS_OK;
}

const struct command peek_command = {
	.name = "peek",
	.operands = "NAME",
	.summary = "Print the messages that were set aside, and leave them",
	.details =
		"On a terminal, a byte that is not printable shows as \\xNN.\n",
	.options = options,
	.run = run_peek,
};
