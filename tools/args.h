/* SPDX-License-Identifier: MIT */
/*
 * A subcommand's arguments. It calls next_option() until that returns 0, and
 * then asks for its operands. Whatever is wrong ends the process with a report
 * and STATUS_USAGE.
 */
#ifndef WEIR_TOOLS_ARGS_H
#define WEIR_TOOLS_ARGS_H

#include "command.h"

/* Keys from here on have no short form. Those below are the option's letter. */
#define FIRST_LONG_KEY 256

struct option_spec {
	int key;
	const char *name;
	const char *value; /* what --help calls it; NULL if there is none */
	const char *help;
};

/* @argv[0] is the last word of the command's name. */
enum status run_command(const struct command *command, int argc, char **argv);
void print_help(const struct command *command);

/* The key of the next option, or 0. It deals with --help itself. */
int next_option(struct args *args);
/* The value of the option that next_option() has just returned. */
const char *option_text(const struct args *args);

/* From @min to @max operands, and then NULL. */
char **operands(struct args *args, int min, int max);
/* The one operand, for a command that has no options. */
const char *sole_operand(struct args *args);
/* For NAME -- COMMAND...: returns NAME. */
const char *name_and_program(struct args *args, char ***program);

__attribute__((noreturn, format(printf, 2, 3))) void usage_error(
	const struct args *args, const char *format, ...);
/* Says that the current option takes @wanted, and not the value that it has. */
__attribute__((noreturn)) void bad_value(const struct args *args,
					 const char *wanted);

#endif /* WEIR_TOOLS_ARGS_H */
