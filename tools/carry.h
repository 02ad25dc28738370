/* SPDX-License-Identifier: MIT */
/* What weir save and weir restore share. They speak to the module directly. */
#ifndef WEIR_TOOLS_CARRY_H
#define WEIR_TOOLS_CARRY_H

#include <linux/weir.h>
#include <stdarg.h>
#include <stdio.h>

#include "command.h"
#include "savefile.h"

/* Both return a negative errno on failure. */
int call_module(int fd, unsigned int cmd, const void *arg);
int open_named(int device, const char *name, uint32_t access);
/* What such an errno means here. */
const char *explain_error(int error);
/* Writes a report about an object, which may be in a name space. */
__attribute__((format(printf, 4, 0))) void report_object(FILE *out,
							 const char *space,
							 const char *name,
							 const char *format,
							 va_list values);

#endif /* WEIR_TOOLS_CARRY_H */
