// SPDX-License-Identifier: MIT
/* What creating an object would come to, without creating it. */
#include <sched.h>
#include <weir/task.h>

#include "rehearse.h"

#define KEEP_ALIVE_NS (60 * NSEC_PER_SEC)
#define KERNEL_TASK_BYTES 64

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

static void fall_back(u32 *value, u32 fallback)
{
	if (*value == WEIR_UNSAID)
		*value = fallback;
}

/* The defaults are those of weir_executor_create(). */
const char *weir_rehearse_executor(struct weir_ioc_config *config,
				   struct weir_ioc_crew *crew)
{
	u32 bytes = crew->flags & WEIR_CREW_KERNEL ? KERNEL_TASK_BYTES :
						     WEIR_DEFAULT_MSG_SIZE;
	u32 cpus = min(crew->max_workers, (u32)WEIR_MAX_WORKERS), tasks;
	cpu_set_t set;

	if (!sched_getaffinity(0, sizeof(set), &set))
		cpus = min(cpus, (u32)CPU_COUNT(&set));
	fall_back(&crew->core_workers, cpus);
	fall_back(&crew->max_workers, crew->core_workers ?: cpus);
	fall_back(&crew->payload_size, bytes);
	fall_back(&crew->reply_size, bytes);
	if (crew->keep_alive_ns < 0)
		crew->keep_alive_ns = KEEP_ALIVE_NS;

	tasks = config->max_capacity ?:
				       weir_tasks_that_fit(weir_task_size(crew));
	tasks -= min(tasks / 5 + crew->max_workers, tasks);
	fall_back(&crew->capacity, min(WEIR_DEFAULT_CAPACITY, tasks));
	return weir_check_crew(crew, WEIR_MAX_CAPACITY) ?:
		       weir_check_executor(config, crew, weir_task_size(crew));
}
