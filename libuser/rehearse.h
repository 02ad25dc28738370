/* SPDX-License-Identifier: MIT */
/*
 * The module's checks and defaults, for the weir command to run with no device.
 * Each returns what is wrong, or NULL. The shared library does not export them.
 */
#ifndef WEIR_REHEARSE_H
#define WEIR_REHEARSE_H

#include <linux/weir.h>
#include <stdint.h>

/* In a count or a size of a crew, where 0 means 0. */
#define WEIR_UNSAID UINT32_MAX

const char *weir_rehearse_name(const char *name);
const char *weir_rehearse_mode(uint32_t mode);
/* The other two may be NULL. @buffers is the capacity of the topic's pool. */
const char *weir_rehearse_config(struct weir_ioc_config *config,
				 const struct weir_ioc_config *dead_letter,
				 const struct weir_ioc_config *topic,
				 uint32_t buffers);
/* A negative keep-alive asks for the default too. */
const char *weir_rehearse_executor(struct weir_ioc_config *config,
				   struct weir_ioc_crew *crew);

#endif /* WEIR_REHEARSE_H */
