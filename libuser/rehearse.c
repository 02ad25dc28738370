// SPDX-License-Identifier: MIT
/* What creating an object would come to, without creating it. */
#include "executor.h"
#include "rehearse.h"

const char *weir_rehearse_name(const char *name)
{
	return weir_check_name(name);
}

const char *weir_rehearse_mode(uint32_t mode)
{
	return weir_check_mode(mode);
}

const char *weir_rehearse_config(struct weir_ioc_config *config,
				 const struct weir_ioc_config *dead_letter,
				 const struct weir_ioc_config *topic,
				 uint32_t buffers)
{
	const char *reason = NULL;

	if (topic) {
		config->flags |= WEIR_CONFIG_SUBSCRIBED;
		reason = weir_check_subscription(config, topic, buffers);
	}
	reason = reason ?: weir_check_config(config);
	if (!reason && dead_letter)
		reason = weir_check_dead_letter(config, dead_letter);
	return reason;
}

const char *weir_rehearse_executor(struct weir_ioc_config *config,
				   struct weir_ioc_crew *crew)
{
	struct weir_executor_opts opts = {
		.kind = crew->flags & WEIR_CREW_KERNEL ? WEIR_KERNEL :
							 WEIR_SHARED,
		.max_tasks = config->max_capacity,
	};

	if (crew->keep_alive_ns < 0)
		crew->keep_alive_ns = WEIR_DEFAULT_KEEP_ALIVE_NS;
	weir_crew_defaults(crew, &opts);
	return weir_check_crew(crew, WEIR_MAX_CAPACITY) ?:
		       weir_check_executor(config, crew, weir_task_size(crew));
}
