// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "../command.h"
#include "log.h"

#define LINE_SIZE 1024
#define REPEAT_NS (60 * NSEC_PER_SEC)

static const char *route_name;
static char last_trouble[LINE_SIZE];
static int64_t last_trouble_at;
static bool reassured;

void log_as(const char *name)
{
	route_name = name;
}

/* Some of the text is the broker's, or a stranger's message id. */
__attribute__((format(printf, 2, 0))) static void compose(char line[LINE_SIZE],
							  const char *format,
							  va_list values)
{
	vsnprintf(line, LINE_SIZE, format, values);
	for (unsigned char *c = (unsigned char *)line; *c; c++)
		if (*c < ' ' || *c == 0x7f || (*c == 0xc2 && c[1] < 0xa0))
			*c = '?';
}

void note(const char *format, ...)
{
	char line[LINE_SIZE];
	va_list values;

	va_start(values, format);
	compose(line, format, values);
	va_end(values);
	report("route %s: %s", route_name, line);
}

void complain(const char *format, ...)
{
	char line[LINE_SIZE];
	va_list values;

	va_start(values, format);
	compose(line, format, values);
	va_end(values);
	if (!strcmp(line, last_trouble) &&
	    now_ns() - last_trouble_at < REPEAT_NS)
		return;
	snprintf(last_trouble, sizeof(last_trouble), "%s", line);
	last_trouble_at = now_ns();
	reassured = false;
	note("%s", line);
}

void reassure(const char *format, ...)
{
	char line[LINE_SIZE];
	va_list values;

	if (reassured)
		return;
	va_start(values, format);
	compose(line, format, values);
	va_end(values);
	reassured = true;
	note("%s", line);
}
