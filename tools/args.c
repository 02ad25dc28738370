// SPDX-License-Identifier: MIT
/* One table of options drives both getopt_long() and --help. */
#include <assert.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"

#define MAX_OPTIONS 32
#define HELP_COLUMN 26
/* '-' returns operands in place, as OPERAND_KEY; ':' silences getopt. */
#define GETOPT_MODE "-:"
#define OPERAND_KEY 1

struct args {
	const struct command *command;
	int argc;
	char **argv;
	struct option long_options[MAX_OPTIONS + 1];
	char letters[sizeof(GETOPT_MODE) + 2 * MAX_OPTIONS];
	int key; /* of the current option */
	char **operands;
	int operand_count; /* of those before "--" */
};

static const struct option_spec help_option = { 'h', "help", NULL,
						"show this help" };

/* Every command has --help after its own options. Then comes NULL. */
static const struct option_spec *option_after(const struct command *command,
					      const struct option_spec *spec)
{
	if (spec == &help_option)
		return NULL;
	spec = spec ? spec + 1 : command->options;
	return spec && spec->key ? spec : &help_option;
}

static const struct option_spec *find_option(const struct args *args, int key)
{
	const struct option_spec *spec = NULL;

	while ((spec = option_after(args->command, spec)))
		if (spec->key == key)
			break;
	return spec;
}

static void print_option(const struct option_spec *spec)
{
	int width;

	if (spec->key < FIRST_LONG_KEY)
		width = printf("  -%c, --%s", spec->key, spec->name);
	else
		width = printf("      --%s", spec->name);
	if (spec->value)
		width += printf(" %s", spec->value);
	printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "",
	       spec->help);
}

void print_help(const struct command *command)
{
	const struct option_spec *spec = NULL;

	printf("usage: weir %s [OPTION...]%s%s\n\n%s.\n%s\n", command->name,
	       *command->operands ? " " : "", command->operands,
	       command->summary, command->details ?: "");
	while ((spec = option_after(command, spec)))
		print_option(spec);
}

enum status run_command(const struct command *command, int argc, char **argv)
{
	struct args args = {
		.command = command,
		.argc = argc,
		.argv = argv,
		.letters = GETOPT_MODE,
		.operands = must_calloc(argc, sizeof(char *)),
	};
	char *letter = args.letters + strlen(GETOPT_MODE);
	const struct option_spec *spec = NULL;
	enum status status;

	for (size_t i = 0; (spec = option_after(command, spec)); i++) {
		assert(i < MAX_OPTIONS);
		args.long_options[i] = (struct option){
			.name = spec->name,
			.has_arg = spec->value ? required_argument :
						 no_argument,
			.val = spec->key,
		};
		if (spec->key >= FIRST_LONG_KEY)
			continue;
		*letter++ = spec->key;
		if (spec->value)
			*letter++ = ':';
	}

	status = command->run(&args);
	free(args.operands);
	return status;
}

void usage_error(const struct args *args, const char *format, ...)
{
	char problem[512];
	va_list values;

	va_start(values, format);
	vsnprintf(problem, sizeof(problem), format, values);
	va_end(values);
	report("%s; see 'weir %s --help'", problem, args->command->name);
	exit(STATUS_USAGE);
}

void bad_value(const struct args *args, const char *wanted)
{
	usage_error(args, "--%s takes %s, not '%s'",
		    find_option(args, args->key)->name, wanted, optarg);
}

static __attribute__((noreturn)) void bad_option(const struct args *args)
{
	const struct option_spec *spec = find_option(args, optopt);

	if (spec)
		usage_error(args, "--%s %s value", spec->name,
			    spec->value ? "needs a" : "takes no");
	if (optopt)
		usage_error(args, "unknown option '-%c'", optopt);
	usage_error(args, "unknown option '%s'", args->argv[optind - 1]);
}

int next_option(struct args *args)
{
	for (;;) {
		args->key = getopt_long(args->argc, args->argv, args->letters,
					args->long_options, NULL);
		switch (args->key) {
		case -1:
			return 0;
		case OPERAND_KEY:
			args->operands[args->operand_count++] = optarg;
			break;
		case 'h':
			print_help(args->command);
			exit(STATUS_OK);
		case '?':
		case ':':
			bad_option(args);
		default:
			return args->key;
		}
	}
}

const char *option_text(const struct args *args __attribute__((unused)))
{
	return optarg;
}

static __attribute__((noreturn)) void bad_operands(const struct args *args)
{
	usage_error(args, "%s takes %s", args->command->name,
		    args->command->operands);
}

char **operands(struct args *args, int min, int max)
{
	int count = args->operand_count;

	for (int i = optind; i < args->argc; i++)
		args->operands[count++] = args->argv[i];
	if (count < min)
		bad_operands(args);
	if (count > max)
		usage_error(args, "extra operand '%s'", args->operands[max]);
	return args->operands;
}

const char *sole_operand(struct args *args)
{
	next_option(args);
	return operands(args, 1, 1)[0];
}

const char *name_and_program(struct args *args, char ***program)
{
	if (args->operand_count != 1 || optind == args->argc)
		bad_operands(args);
	*program = args->argv + optind;
	return args->operands[0];
}
