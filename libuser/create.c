// SPDX-License-Identifier: MIT
/* Creating an object of any kind, with a sentence for whatever is wrong. */
#include "internal.h"

#define HANDLE_FLAGS (WEIR_NO_MAP | WEIR_IF_MISSING)
#define CREATE_FLAGS                                                 \
	((WEIR_QUEUE_FLAGS | WEIR_POOL_FLAGS) << WEIR_CONFIG_SHIFT | \
	 HANDLE_FLAGS)

/* The options, and the handles that they name. */
struct recipe {
	struct weir_ioc_create args;
	struct weir_ioc_config config; /* with its defaults */
	struct weir_queue *dead_letter;
	struct weir_queue *pool;
	struct weir_queue *topic;
};

static int fail_option(const char *reason)
{
	return reason ? weir_fail(-EINVAL, "%s", reason) : 0;
}

static int check_related(struct weir *w, const struct weir_queue *other,
			 u32 access, const char *lacks)
{
	if (!other)
		return 0;
	if (other->w->local != w->local)
		return fail_option(
			"a local queue, its pool and its dead-letter queue must be of one context");
	return access & ~other->info.access ? weir_fail(-EACCES, "%s", lacks) :
					      0;
}

static int check_recipe(struct weir *w, struct recipe *recipe)
{
	struct weir_ioc_config *config = &recipe->config;
	const char *reason = NULL;
	int ret;

	*config = recipe->args.config;
	/* The module sizes a subscription by its pool; any size checks alike. */
	if (recipe->topic)
		reason = weir_check_subscription(config,
						 &recipe->topic->info.config,
						 1);
	reason = reason ?: weir_check_config(config);
	reason = reason ?: weir_check_mode(recipe->args.mode);
	if (!reason && recipe->dead_letter)
		reason = weir_check_dead_letter(
			config, &recipe->dead_letter->info.config);
	if (reason)
		return fail_option(reason);

	ret = check_related(w, recipe->pool, 0, NULL);
	if (!ret)
		ret = check_related(
			w, recipe->dead_letter, WEIR_ACCESS_SEND,
			"the dead-letter queue's handle may not send");
	if (!ret)
		ret = check_related(w, recipe->topic, WEIR_ACCESS_RECV,
				    "this handle may not subscribe");
	return ret;
}

static void read_opts(const struct weir_queue_opts *opts, u32 type,
		      struct recipe *recipe)
{
	struct weir_ioc_create *args = &recipe->args;

	args->config = (struct weir_ioc_config){
		.flags = opts->flags >> WEIR_CONFIG_SHIFT,
		.capacity = weir_narrow(opts->capacity),
		.max_capacity = weir_narrow(opts->max_capacity),
		.msg_size = weir_narrow(opts->msg_size),
		.priorities = opts->priorities,
		.overflow = opts->overflow,
		.max_deliveries = opts->max_deliveries,
		.type = type,
		.lease_ns = opts->lease_ns,
	};
	args->mode = opts->mode;
	args->gid = opts->gid;
	if (opts->gid)
		args->flags |= WEIR_CREATE_GID;
	if (opts->flags & WEIR_IF_MISSING)
		args->flags |= WEIR_CREATE_IF_MISSING;
	if (opts->dead_letter) {
		recipe->dead_letter = opts->dead_letter;
		args->flags |= WEIR_CREATE_DEAD_LETTER;
		args->dead_letter_fd = opts->dead_letter->fd;
	}
	if (opts->pool) {
		recipe->pool = &opts->pool->handle;
		args->config.flags |= WEIR_CONFIG_BOUND;
		args->pool_fd = recipe->pool->fd;
	}
	if (recipe->topic) {
		args->config.flags |= WEIR_CONFIG_SUBSCRIBED;
		args->topic_fd = recipe->topic->fd;
	}
}

static struct weir_local_queue *local_of(const struct weir_queue *q)
{
	return q ? q->local : NULL;
}

static int create_local(struct weir *w, const struct recipe *recipe,
			struct weir_target *target)
{
	int ret;

	if (recipe->args.mode || recipe->args.gid)
		return weir_fail_local("modes and groups");
	if (recipe->config.type == WEIR_TYPE_TOPIC)
		return weir_fail_local("topics");
	ret = weir_local_create(w->local, &recipe->config,
				local_of(recipe->dead_letter),
				local_of(recipe->pool), &target->local);
	return ret ? weir_fail_errno(ret) : 0;
}

int weir_fail_create(int error, const struct weir_ioc_create *args)
{
	if (error == -EPERM)
		return weir_fail(error, "the caller is not in the group %u",
				 args->gid);
	if (error == -EINVAL && args->gid)
		return weir_fail(error, "the group %u is not valid here",
				 args->gid);
	return weir_fail_name(error, weir_noun(args->config.type), args->name);
}

static int create_in_kernel(struct weir *w, const struct recipe *recipe,
			    struct weir_target *target)
{
	const struct weir_ioc_create *args = &recipe->args;
	const char *noun = weir_noun(recipe->config.type);
	int ret = weir_ioctl(w->fd, WEIR_IOC_CREATE, (uintptr_t)args);

	target->fd = ret;
	if (ret >= 0)
		return 0;
	if (ret != -EDQUOT)
		return weir_fail_create(ret, args);
	return weir_fail(
		ret,
		"a %s of up to %u times %u bytes would take this user past %s in " WEIR_PARAMETERS,
		noun, recipe->config.max_capacity, recipe->config.msg_size,
		weir_limit_met(w, WEIR_NEEDS_OBJECT));
}

/* With WEIR_IF_MISSING the name may have been something else's. */
static int check_created(struct weir_queue *q, const struct recipe *recipe)
{
	if (recipe->topic && q->info.topic_id != recipe->topic->info.id)
		return weir_fail(
			-EEXIST,
			"'%s' exists, and is not a subscription to this topic",
			recipe->args.name);
	if (recipe->pool && q->info.pool_id != recipe->pool->info.id)
		return weir_fail(-EEXIST,
				 "'%s' exists, and is not bound to this pool",
				 recipe->args.name);
	if (recipe->topic)
		weir_bound_share(q, recipe->topic);
	return recipe->pool ? weir_queue_attach(q, weir_pool_of(recipe->pool)) :
			      0;
}

/* @opts is the caller's, size-prefixed, or NULL. */
int weir_create(struct weir *w, const char *name, u32 type,
		const struct weir_queue_opts *opts, struct weir_queue *topic,
		union weir_out out)
{
	struct weir_target target = { .fd = -1,
				      .access = WEIR_ACCESS_ALL,
				      .type = type };
	struct recipe recipe = { .topic = topic };
	struct weir_queue_opts known;
	struct weir_queue *q;
	int ret = 0;

	if (!out.queue)
		return fail_option("the result pointer is null");
	if (name)
		ret = w->local ? weir_fail_local("names") :
				 weir_name_arg(recipe.args.name, name);
	if (!ret)
		ret = weir_opts_in(&known, opts);
	if (ret)
		return ret;
	if (known.flags & ~CREATE_FLAGS)
		return weir_fail(-EINVAL, "unknown flags %#x",
				 known.flags & ~CREATE_FLAGS);
	if (known.reserved)
		return fail_option("a reserved field is not zero");

	read_opts(&known, type, &recipe);
	target.flags = known.flags;
	ret = check_recipe(w, &recipe);
	if (!ret)
		ret = w->local ? create_local(w, &recipe, &target) :
				 create_in_kernel(w, &recipe, &target);
	if (!ret)
		ret = weir_handle_create(w, &target, &q);
	if (ret)
		return ret;
	ret = check_created(q, &recipe);
	if (ret)
		weir_queue_close(q);
	else
		weir_hand_out(q, out);
	return ret;
}

int weir_queue_create(struct weir *w, const char *name,
		      const struct weir_queue_opts *opts,
		      struct weir_queue **out)
{
	return weir_create(w, name, WEIR_TYPE_QUEUE, opts, NULL, out);
}
