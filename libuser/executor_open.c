// SPDX-License-Identifier: MIT
/* Creating and opening an executor: its options, and their defaults. */
#include <unistd.h>

#include "executor.h"
#include "rehearse.h"

#define KNOWN_FLAGS                                                       \
	(WEIR_IF_MISSING | WEIR_NO_MAP | WEIR_ELASTIC | WEIR_GROW_FIRST | \
	 WEIR_NO_SUBMIT)
#define KERNEL_TASK_BYTES 64

static int check_handlers(const struct weir_handler *handler)
{
	for (; handler && handler->name; handler++) {
		if (!handler->fn || !handler->name[0] ||
		    strlen(handler->name) > WEIR_HANDLER_NAME_MAX)
			return weir_fail(
				-EINVAL,
				"the handler '%s' needs a function, and a name of 1 to %d characters",
				handler->name, WEIR_HANDLER_NAME_MAX);
	}
	return 0;
}

static int read_opts(struct weir *w, const struct weir_executor_opts *opts,
		     struct weir_executor **out, struct weir_executor *base)
{
	struct weir_executor_opts *known = &base->opts;
	int ret;

	*base = (struct weir_executor){ .w = w, .epoch = weir_epoch() };
	if (!out)
		return weir_fail(-EINVAL, "the result pointer is null");
	ret = weir_opts_in(known, opts);
	if (ret)
		return ret;
	if (known->flags & ~KNOWN_FLAGS)
		return weir_fail(-EINVAL, "unknown flags %#x",
				 known->flags & ~KNOWN_FLAGS);
	if (known->reserved)
		return weir_fail(-EINVAL, "a reserved field is not zero");
	known->cpus_size = known->cpus_size ?: sizeof(cpu_set_t);
	if (known->cpus && !CPU_COUNT_S(known->cpus_size, known->cpus))
		return weir_fail(-EINVAL, "the set of CPUs is empty");
	return check_handlers(known->handlers);
}

static u32 count_cpus(const struct weir_executor_opts *opts)
{
	cpu_set_t cpus;

	if (opts->cpus)
		return CPU_COUNT_S(opts->cpus_size, opts->cpus);
	/* It fails only where there are more than the set holds. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) ? WEIR_WORKERS_MAX :
							   CPU_COUNT(&cpus);
}

static u32 task_size(u32 kind, const struct weir_ioc_crew *crew)
{
	return kind == WEIR_SHARED || kind == WEIR_KERNEL ?
		       weir_task_size(crew) :
		       sizeof(struct weir_job);
}

static void fall_back(u32 *value, u32 fallback)
{
	if (*value == WEIR_UNSAID)
		*value = fallback;
}

/* Fills in what is WEIR_UNSAID. Of @opts it reads the kind, flags, CPUs and tasks. */
void weir_crew_defaults(struct weir_ioc_crew *crew,
			const struct weir_executor_opts *opts)
{
	u32 bytes = opts->kind == WEIR_KERNEL ? KERNEL_TASK_BYTES :
						WEIR_DEFAULT_MSG_SIZE;
	u32 cpus = min(count_cpus(opts), (u32)WEIR_WORKERS_MAX), tasks;

	cpus = min(cpus, crew->max_workers);
	fall_back(&crew->core_workers, cpus);
	fall_back(&crew->max_workers, crew->core_workers ?: cpus);
	fall_back(&crew->payload_size, bytes);
	fall_back(&crew->reply_size, bytes);

	/* Memory is taken as it is needed, so elastic only means large. */
	tasks = opts->max_tasks ?:
			weir_tasks_that_fit(task_size(opts->kind, crew));
	tasks -= min(tasks / 5 + crew->max_workers, tasks);
	fall_back(&crew->capacity, opts->flags & WEIR_ELASTIC ?
					   tasks :
					   min(WEIR_DEFAULT_CAPACITY, tasks));
}

/* Too large stays too large. */
static u32 read_size(u32 given)
{
	if (!given)
		return WEIR_UNSAID;
	return given == WEIR_NONE ? 0 : min(given, WEIR_NONE);
}

static void choose_crew(struct weir_executor *base)
{
	const struct weir_executor_opts *opts = &base->opts;

	base->crew = (struct weir_ioc_crew){
		.keep_alive_ns = opts->keep_alive_ns ?:
						       WEIR_DEFAULT_KEEP_ALIVE_NS,
		.flags = (opts->kind == WEIR_KERNEL ? WEIR_CREW_KERNEL : 0) |
			 (opts->flags & WEIR_GROW_FIRST ? WEIR_CREW_GROW_FIRST :
							  0),
		.core_workers = read_size(opts->core_workers),
		.max_workers = read_size(opts->max_workers),
		.capacity = read_size(opts->capacity),
		.policy = opts->policy,
		.payload_size = read_size(opts->payload_size),
		.reply_size = read_size(opts->reply_size),
	};
	weir_crew_defaults(&base->crew, opts);
}

static int check_kind(const struct weir_executor *base, const char *name)
{
	const struct weir_executor_opts *opts = &base->opts;

	if (opts->kind > WEIR_WRAPPED)
		return weir_fail(-EINVAL, "unknown kind of executor");
	if (opts->kind == WEIR_WRAPPED ? !opts->execute : !!opts->execute)
		return weir_fail(
			-EINVAL,
			"a wrapped executor, and no other, has a function to execute with");
	if (weir_executor_is_remote(base))
		return base->w->local ?
			       weir_fail_local("shared and kernel executors") :
			       0;
	if (name || opts->mode || opts->gid)
		return weir_fail(
			-EINVAL,
			"only shared and kernel executors have a name, a mode and a group");
	return 0;
}

/* Takes over base->q. The executor that is there decides the kind and the sizes. */
static int adopt(struct weir_executor *base, struct weir_executor **out)
{
	struct weir_ioc_crew_stat stat;
	int ret = weir_executor_crew(base, &stat);

	if (!ret) {
		base->crew = stat.crew;
		base->opts.kind = stat.crew.flags & WEIR_CREW_KERNEL ?
					  WEIR_KERNEL :
					  WEIR_SHARED;
		ret = weir_executor_check_policy(base, stat.crew.policy) ?:
			      weir_remote_create(base, out);
	}
	if (ret)
		weir_queue_close(base->q);
	return ret;
}

static int create_remote(struct weir_executor *base, const char *name,
			 const struct weir_ioc_config *given,
			 struct weir_executor **out)
{
	const struct weir_executor_opts *opts = &base->opts;
	struct weir_target target = { .type = WEIR_TYPE_EXECUTOR,
				      .flags = opts->flags };
	struct weir_ioc_create_executor args = {
		.create = {
			.config = *given,
			.flags = (opts->gid ? WEIR_CREATE_GID : 0) |
				 (opts->flags & WEIR_IF_MISSING ? WEIR_CREATE_IF_MISSING : 0),
			.mode = opts->mode,
			.gid = opts->gid,
			.pool_fd = opts->pool ? weir_pool_fd(opts->pool) : 0,
		},
		.crew = base->crew,
	};
	unsigned int needs =
		WEIR_NEEDS_OBJECT |
		(opts->kind == WEIR_KERNEL ? WEIR_NEEDS_WORKQUEUE : 0);
	int ret = min(args.create.pool_fd, 0);

	if (!ret && name)
		ret = weir_name_arg(args.create.name, name);
	if (ret)
		return ret;
	ret = weir_ioctl(base->w->fd, WEIR_IOC_CREATE_EXECUTOR,
			 (uintptr_t)&args);
	if (ret == -EDQUOT)
		return weir_fail(
			ret,
			"the executor would take this user past %s in " WEIR_PARAMETERS,
			weir_limit_met(base->w, needs));
	if (ret < 0)
		return weir_fail_create(ret, &args.create);
	target.fd = ret;
	return weir_handle_create(base->w, &target, &base->q) ?:
								adopt(base, out);
}

int weir_executor_create(struct weir *w, const char *name,
			 const struct weir_executor_opts *opts,
			 struct weir_executor **out)
{
	struct weir_ioc_config given, config;
	struct weir_executor base;
	const char *reason;
	int ret = read_opts(w, opts, out, &base) ?: check_kind(&base, name);

	if (ret)
		return ret;
	choose_crew(&base);
	given = (struct weir_ioc_config){
		.type = WEIR_TYPE_EXECUTOR,
		.flags = base.opts.pool ? WEIR_CONFIG_BOUND : 0,
		.max_capacity = base.opts.max_tasks,
		.max_deliveries = base.opts.max_deliveries,
	};
	config = given;
	reason = weir_check_crew(&base.crew, WEIR_MAX_CAPACITY);
	reason = reason ?:
			  weir_check_executor(&config, &base.crew,
					      task_size(base.opts.kind,
							&base.crew));
	reason = reason ?: weir_check_mode(base.opts.mode);
	if (reason)
		return weir_fail(-EINVAL, "%s", reason);
	ret = weir_executor_check_policy(&base, base.crew.policy);
	if (ret)
		return ret;

	if (weir_executor_is_remote(&base))
		return create_remote(&base, name, &given, out);
	if (base.opts.kind == WEIR_WRAPPED)
		return weir_wrapped_create(&base, out);
	return weir_threads_create(&base, &config, out);
}

int weir_executor_open(struct weir *w, const char *name,
		       const struct weir_executor_opts *opts,
		       struct weir_executor **out)
{
	struct weir_executor base;
	int ret = read_opts(w, opts, out, &base);

	if (!ret)
		ret = weir_handle_open(w, name, WEIR_TYPE_EXECUTOR,
				       base.opts.flags & WEIR_NO_MAP, &base.q);
	return ret ?: adopt(&base, out);
}

int weir_executor_from_fd(struct weir *w, int fd,
			  const struct weir_executor_opts *opts,
			  struct weir_executor **out)
{
	struct weir_executor base;
	int ret = read_opts(w, opts, out, &base);

	if (!ret)
		ret = weir_handle_from_fd(w, fd, WEIR_TYPE_EXECUTOR,
					  base.opts.flags & WEIR_NO_MAP,
					  &base.q);
	return ret ?: adopt(&base, out);
}
