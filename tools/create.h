/* SPDX-License-Identifier: MIT */
/* Values that several of the commands that create and change objects read. */
#ifndef WEIR_TOOLS_CREATE_H
#define WEIR_TOOLS_CREATE_H

#include <weir_executor.h>

#include "values.h"

/* For a new object: these refuse a 0 that the library would take for the default. */
mode_t option_first_mode(const struct args *args);
gid_t option_first_group(const struct args *args);

enum weir_policy option_policy(const struct args *args);

#endif /* WEIR_TOOLS_CREATE_H */
