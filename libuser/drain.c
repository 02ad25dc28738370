// SPDX-License-Identifier: MIT
/* Drains. The module does the work; this words its refusals. */
#include <weir_drain.h>

#include "internal.h"

SAME(WEIR_DRAIN_RAW, WEIR_DRAINING_RAW);
SAME(WEIR_DRAIN_SYNC, WEIR_DRAINING_SYNC);

static const char *describe(int error)
{
	switch (-error) {
	case ENXIO:
		return "the queue has no drain";
	case EPROTOTYPE:
		return "only a queue of bytes can be drained, not a topic or a bound queue";
	case EACCES:
		return "a drain receives, and this handle may not";
	case EPERM:
		return "the drain is another user's, and so is the queue";
	case EBUSY:
		return "the queue is for one receiver, and a process is that receiver";
	case EBADF:
		return "a drain needs a descriptor that is open for writing";
	case EMEDIUMTYPE:
		return "a drain needs a regular file on a local file system, without O_DIRECT";
	default:
		return NULL;
	}
}

static int call(struct weir_queue *q, unsigned int cmd, void *arg)
{
	int ret;

	if (q->local)
		return weir_fail_local("drains");
	ret = weir_ioctl(q->fd, cmd, (uintptr_t)arg);
	if (!ret)
		return 0;
	if (ret == -EDQUOT)
		return weir_fail(
			ret,
			"the drain would take this user past %s in " WEIR_PARAMETERS,
			weir_limit_met(q->w, WEIR_NEEDS_WORKQUEUE));
	return describe(ret) ? weir_fail(ret, "%s", describe(ret)) :
			       weir_fail_errno(ret);
}

int weir_drain_start(struct weir_queue *q, int fd,
		     const struct weir_drain_opts *opts)
{
	struct weir_drain_opts known;
	int ret = weir_opts_in(&known, opts);

	if (ret)
		return ret;
	if (known.flags & ~(WEIR_DRAIN_RAW | WEIR_DRAIN_SYNC))
		return weir_fail(-EINVAL, "unknown flags");
	if (known.sync_ns < 0)
		return weir_fail(-EINVAL, "the time until a sync is negative");
	if (known.sync_ns && known.flags & WEIR_DRAIN_SYNC)
		return weir_fail(
			-EINVAL,
			"a drain syncs after each batch or after a time, not both");
	return call(q, WEIR_IOC_DRAIN,
		    &(struct weir_ioc_drain){ fd, known.flags, known.sync_ns });
}

int weir_drain_flush(struct weir_queue *q, int64_t timeout_ns)
{
	int64_t deadline = weir_deadline(timeout_ns);
	int ret = call(q, WEIR_IOC_DRAIN_FLUSH, &deadline);

	switch (-ret) {
	case 0:
	case EINTR:
	case EIDRM:
	case ENXIO:
	case EUCLEAN:
	case EPROTOTYPE:
	case EOPNOTSUPP:
		return ret;
	case ETIMEDOUT:
		return weir_fail(timeout_ns > 0 ? ret : -EAGAIN,
				 "the drain had not caught up by the timeout");
	case ECANCELED:
		return weir_fail(ret, "the drain was stopped");
	default:
		return weir_fail_later(ret,
				       "the drain cannot write its file: %m", 0,
				       0);
	}
}

int weir_drain_stop(struct weir_queue *q)
{
	return call(q, WEIR_IOC_DRAIN_STOP, NULL);
}

int weir_drain_stat(struct weir_queue *q, struct weir_drain_stat *stat)
{
	struct weir_drain_stat known = {};
	struct weir_ioc_drain_stat in = {
		.path = (uintptr_t)known.path,
		.path_size = sizeof(known.path),
	};
	int ret = weir_stat_check(stat);

	if (!ret)
		ret = call(q, WEIR_IOC_DRAIN_STAT, &in);
	if (ret)
		return ret;
	known.flags = in.flags;
	known.sync_ns = in.sync_ns;
	if (in.ended)
		known.state = WEIR_DRAIN_ENDED;
	else if (in.error)
		known.state = WEIR_DRAIN_STALLED;
	known.uid = in.uid;
	known.error = in.error;
	known.last_error = in.last_error;
	known.messages = in.messages;
	known.bytes = in.bytes;
	known.syncs = in.syncs;
	known.errors = in.errors;
	weir_stat_out(stat, &known);
	return 0;
}
