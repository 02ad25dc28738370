// SPDX-License-Identifier: MIT
/* Kernel timers. The module does the work; this words its refusals. */
#include <weir_timer.h>

#include "internal.h"

SAME(WEIR_TIMER_REPLACE, WEIR_TIMING_REPLACE);
SAME(WEIR_TIMER_TASK_MAX + 1, WEIR_TIMER_TASK_SIZE);

static const char *describe(int error)
{
	switch (-error) {
	case ENOENT:
		return "there is no such timer";
	case EEXIST:
		return "it exists already";
	case EPERM:
		return "it is another user's";
	case EACCES:
		return "this handle may not send";
	case EPIPE:
		return "the object was terminated, and takes nothing more";
	case EBUSY:
		return "the object is for one sender, which a timer cannot be";
	case EPROTOTYPE:
		return "a timer takes bytes to a queue or topic, or a named task to an executor";
	case EMSGSIZE:
		return "its payload is longer than the object takes";
	case EINVAL:
		return "the object has no such priority";
	case ERANGE:
		return "the period is shorter than the module's min_timer_period_us";
	case EDQUOT:
		return "this user has reached the module's max_user_timers or max_user_bytes";
	case EBADF:
	case ENOTTY:
		return "the descriptor is not a queue's, a topic's or an executor's";
	default:
		return NULL;
	}
}

static int explain(int error, const char *name)
{
	if (describe(error))
		return weir_fail(error, "timer '%s': %s", name,
				 describe(error));
	return weir_fail_errno(error);
}

/* A negative @fd is the failure of the call that gave it, which has a sentence. */
static int command(int fd, unsigned int cmd, const char *name,
		   struct weir_ioc_timer *args)
{
	int ret = fd < 0 ? fd : weir_name_arg(args->name, name);

	if (ret)
		return ret;
	if (args->period_ns < 0)
		return weir_fail(-EINVAL, "the period is negative");
	ret = weir_ioctl(fd, cmd, (uintptr_t)args);
	return ret ? explain(ret, name) : 0;
}

int weir_timer_add(int fd, const char *name, const struct weir_timer_opts *opts)
{
	struct weir_timer_opts known;
	struct weir_ioc_timer args;
	int ret = weir_sized_in(&known, opts, "the options are");

	if (ret)
		return ret;
	if (known.flags & ~WEIR_TIMER_REPLACE)
		return weir_fail(-EINVAL, "unknown flags");
	if (known.task && strlen(known.task) >= sizeof(args.task))
		return weir_fail(-EINVAL, "a task's name has at most %zu bytes",
				 sizeof(args.task) - 1);
	args = (struct weir_ioc_timer){
		.data = (uintptr_t)known.data,
		.len = weir_narrow(known.len),
		.priority = known.priority,
		.due_ns = weir_deadline(known.delay_ns),
		.period_ns = known.period_ns,
		.flags = known.flags,
	};
	if (known.task)
		memcpy(args.task, known.task, strlen(known.task) + 1);
	return command(fd, WEIR_IOC_TIMER_ADD, name, &args);
}

int weir_timer_reschedule(int fd, const char *name, int64_t delay_ns,
			  int64_t period_ns)
{
	return command(fd, WEIR_IOC_TIMER_MOVE, name,
		       &(struct weir_ioc_timer){
			       .due_ns = weir_deadline(delay_ns),
			       .period_ns = period_ns,
		       });
}

int weir_timer_remove(int fd, const char *name)
{
	return command(fd, WEIR_IOC_TIMER_REMOVE, name,
		       &(struct weir_ioc_timer){});
}

static void stat_out(struct weir_timer_stat *stat,
		     const struct weir_ioc_timer_stat *in)
{
	struct weir_timer_stat known = {
		.uid = in->uid,
		.len = in->timer.len,
		.next_ns = in->timer.due_ns,
		.period_ns = in->timer.period_ns,
		.runs = in->runs,
		.missed = in->missed,
		.last_error = in->last_error,
		.priority = in->timer.priority,
	};

	memcpy(known.name, in->timer.name, sizeof(known.name));
	memcpy(known.task, in->timer.task, sizeof(known.task));
	weir_stat_out(stat, &known);
}

int weir_timer_stat(int fd, const char *name, struct weir_timer_stat *stat,
		    void *data, size_t size)
{
	struct weir_ioc_timer_stat in = {
		.timer = { .data = (uintptr_t)data, .len = weir_narrow(size) },
	};
	int ret = weir_stat_check(stat);

	if (!ret)
		ret = command(fd, WEIR_IOC_TIMER_STAT, name, &in.timer);
	if (!ret)
		stat_out(stat, &in);
	return ret;
}

int weir_timer_next(int fd, struct weir_timer_stat *stat, void *data,
		    size_t size)
{
	struct weir_ioc_timer_stat in = {
		.timer = { .data = (uintptr_t)data, .len = weir_narrow(size) },
	};
	int ret = fd < 0 ? fd : weir_stat_check(stat);

	if (!ret && stat->size < offsetof(struct weir_timer_stat, task))
		ret = weir_fail(-EINVAL,
				"the structure has no room for a name");
	if (!ret && stat->name[0])
		ret = weir_name_arg(in.timer.name, stat->name);
	if (ret)
		return ret;
	ret = weir_ioctl(fd, WEIR_IOC_TIMER_NEXT, (uintptr_t)&in);
	if (ret)
		return ret == -ENOENT ? 0 : explain(ret, stat->name);
	stat_out(stat, &in);
	return 1;
}
