// SPDX-License-Identifier: MIT
/* The weir command: finds the subcommand and runs it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "args.h"

/* In the order of --help. */
static const struct command *const commands[] = {
	&create_queue_command,
	&create_pool_command,
	&create_topic_command,
	&create_executor_command,
	&send_command,
	&recv_command,
	&publish_command,
	&subscribe_command,
	&work_command,
	&exec_command,
	&terminate_command,
	&ls_command,
	&stat_command,
	&peek_command,
	&requeue_command,
	&set_command,
	&rm_command,
	&drain_command,
	&cron_next_command,
	&schedule_add_command,
	&schedule_list_command,
	&schedule_rm_command,
	&schedule_run_command,
	&config_show_command,
	&apply_command,
	&top_command,
	&metrics_command,
	&doctor_command,
	&save_command,
	&restore_command,
	&namespace_add_command,
	&namespace_ls_command,
	&namespace_rm_command,
	&bridge_command,
};

static void print_overview(FILE *out)
{
	fputs("usage: weir COMMAND [ARG...]\n\n"
	      "Queues, pools and executors that survive the death of any of their processes.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-16s %s\n", commands[i]->name,
			commands[i]->summary);
	fputs("\n'weir COMMAND --help' lists a command's options; 'weir --version' gives the\n"
	      "version. The device is $WEIR_DEVICE, else /dev/weir.\n",
	      out);
}

static bool asks_for_help(const char *word)
{
	return word && (!strcmp(word, "--help") || !strcmp(word, "-h"));
}

/* What follows @word in the name of @command; NULL if it begins otherwise. */
static const char *name_after(const struct command *command, const char *word)
{
	size_t len = strcspn(command->name, " ");

	if (strlen(word) != len || strncmp(command->name, word, len) != 0)
		return NULL;
	return command->name + len + (command->name[len] == ' ');
}

/* @words named no command, but the first may begin some two-word names. */
static enum status explain_unknown(char **words)
{
	bool known = false;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!name_after(commands[i], words[0]))
			continue;
		known = true;
		if (asks_for_help(words[1]))
			print_help(commands[i]);
		else
			report("usage: weir %s %s", commands[i]->name,
			       commands[i]->operands);
	}
	if (!known)
		report("unknown command '%s'; see 'weir --help'", words[0]);
	return known && asks_for_help(words[1]) ? STATUS_OK : STATUS_USAGE;
}

static enum status dispatch(int count, char **words)
{
	if (count < 1) {
		print_overview(stderr);
		return STATUS_USAGE;
	}
	if (asks_for_help(words[0])) {
		print_overview(stdout);
		return STATUS_OK;
	}
	if (!strcmp(words[0], "--version")) {
		puts("weir " PACKAGE_VERSION);
		return STATUS_OK;
	}

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *second = name_after(commands[i], words[0]);

		if (second && !*second)
			return run_command(commands[i], count, words);
		if (second && count > 1 && !strcmp(second, words[1]))
			return run_command(commands[i], count - 1, words + 1);
	}
	return explain_unknown(words);
}

/*
 * A queue must not get the number of a closed standard descriptor, or output
 * would be sent to it. Reading or writing the stand-in still fails with EBADF.
 */
static bool occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH) != fd)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	enum status status;

	if (!occupy_standard_descriptors())
		return STATUS_FAILED;
	/* One write a line keeps reports whole among the output of jobs. */
	setvbuf(stderr, NULL, _IOLBF, 0);

	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout)) {
		report("cannot write the output: %s", strerror(errno));
		return STATUS_FAILED;
	}
	return status;
}
