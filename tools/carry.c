// SPDX-License-Identifier: MIT
/* What weir save and weir restore share. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "carry.h"

int call_module(int fd, unsigned int cmd, const void *arg)
{
	int ret = ioctl(fd, cmd, arg);

	return ret < 0 ? -errno : ret;
}

int open_named(int device, const char *name, uint32_t access)
{
	struct weir_ioc_name args = { .flags = access };

	snprintf(args.name, sizeof(args.name), "%s", name);
	return call_module(device, WEIR_IOC_OPEN, &args);
}

const char *explain_error(int error)
{
	switch (-error) {
	case EDQUOT:
		return "a limit in /sys/module/weir/parameters is reached";
	case EUCLEAN:
		return "a process wrote over its mapping";
	case ENOBUFS:
		return "it or its pool has no room for the messages";
	case ENOTTY:
		return "the module is older than this command";
	case ENODEV:
		return "the name space has been removed";
	case EINVAL:
		return "the module refuses its settings or contents";
	default:
		return strerror(-error);
	}
}

void report_object(FILE *out, const char *space, const char *name,
		   const char *format, va_list values)
{
	char *text;

	if (vasprintf(&text, format, values) < 0)
		text = NULL;
	/* A drain's path is its user's text. */
	for (char *next = must_have_memory(text); *next; next++) {
		if (*next < ' ' || *next > '~')
			*next = '?';
	}
	fprintf(out, "weir: '%s'%s%s: %s\n", name, *space ? " in " : "", space,
		text);
	free(text);
}
