/* SPDX-License-Identifier: GPL-2.0-only */
/* For cases that save and restore. The scene is in a name space of its own. */
#ifndef WEIR_SELFTESTS_SAVES_H
#define WEIR_SELFTESTS_SAVES_H

#include <weir_namespace.h>

#include "buffers.h"

#define SPACE_NAME "selftest.space"
#define SPACE_NODE (WEIR_NAMESPACE_PATH SPACE_NAME)
#define SAVED_FILE "/tmp/selftest.saved"

/* Replaces scene.w with an empty name space, as a reboot would. */
void space_renew(void);
void space_remove(void);

/* These run "weir VERB SAVED_FILE" on that name space. */
pid_t saves_start(const char *verb);
int saves_run(const char *verb);
/* Saves, renews the name space, and restores. All must succeed. */
void saves_reboot(void);
struct weir_queue *saves_open(const char *name);

#endif /* WEIR_SELFTESTS_SAVES_H */
