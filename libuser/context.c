// SPDX-License-Identifier: MIT
/* Contexts, and the names in them. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

#define ANY_NOUN "queue, pool, topic or executor"

u64 *weir_epoch_word;

/* Returns whether the word is there. There is no lock for a fork to break. */
bool weir_epoch_prepare(void)
{
	u64 *word, *none = NULL;

	/* Pairs with the exchange below. */
	if (smp_load_acquire(&weir_epoch_word))
		return true;
	word = mmap(NULL, sizeof(*word), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (word == MAP_FAILED)
		return false;
	if (madvise(word, sizeof(*word), MADV_WIPEONFORK) ||
	    !try_cmpxchg(&weir_epoch_word, &none, word)) {
		munmap(word, sizeof(*word));
		return none;
	}
	return true;
}

u64 weir_epoch_begin(void)
{
	static u64 newest; /* inherited, so a child's is beyond its parent's */
	u64 epoch = 0, fresh;

	fresh = __atomic_add_fetch(&newest, 1, __ATOMIC_RELAXED);
	return try_cmpxchg(weir_epoch_word, &epoch, fresh) ? fresh : epoch;
}

static int context_create(int fd, struct weir **out)
{
	struct weir *w;

	if (!out)
		return weir_fail(-EINVAL, "the result pointer is null");
	w = calloc(1, sizeof(*w));
	if (!w || !weir_epoch_prepare() ||
	    (fd < 0 && weir_local_open(&w->local))) {
		free(w);
		return weir_fail_errno(-ENOMEM);
	}
	refcount_set(&w->refs, 1);
	w->fd = fd;
	*out = w;
	return 0;
}

static int fail_device(int error, const char *device)
{
	switch (-error) {
	case ENOENT:
		return weir_fail(
			error,
			"%s does not exist: load the module with 'modprobe weir'; if that fails, 'weir doctor' says why",
			device);
	case ENODEV:
	case ENXIO:
		return weir_fail(
			error,
			"no driver is behind %s: load the module with 'modprobe weir'; or it was the node of a name space that has been removed",
			device);
	case EACCES:
	case EPERM:
		return weir_fail(
			error,
			"no permission to open %s: join the group that owns it, and log in again",
			device);
	default:
		return weir_fail(error, "cannot open %s: %s", device,
				 strerrordesc_np(-error));
	}
}

int weir_open(const char *device, struct weir **out)
{
	int fd, ret;

	if (!device) {
		device = secure_getenv("WEIR_DEVICE");
		if (!device || !*device)
			device = "/dev/weir";
	}
	fd = open(device, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (fd < 0)
		return fail_device(-errno, device);

	if (weir_ioctl(fd, WEIR_IOC_VERSION, 0) != WEIR_ABI_VERSION)
		ret = weir_fail(-ENOTTY, "%s is not a weir device", device);
	else
		ret = context_create(fd, out);
	if (ret)
		close(fd);
	return ret;
}

int weir_open_local(struct weir **out)
{
	return context_create(-1, out);
}

void weir_context_put(struct weir *w)
{
	if (!refcount_dec_and_test(&w->refs))
		return;
	weir_loop_free(w);
	if (w->local)
		weir_local_close(w->local);
	else
		close(w->fd);
	free(w);
}

void weir_close(struct weir *w)
{
	if (!w)
		return;
	/* Pairs with weir_loop_begin(). */
	smp_store_mb(w->closed, true);
	weir_loop_close(w);
	weir_context_put(w);
}

int weir_device_fd(struct weir *w)
{
	return w->local ? weir_fail_local("descriptors") : w->fd;
}

int weir_fail_local(const char *what)
{
	return weir_fail(-EOPNOTSUPP,
			 "%s need the kernel module, and this context is local",
			 what);
}

int weir_name_arg(char to[WEIR_NAME_SIZE], const char *name)
{
	const char *reason = name ? weir_check_name(name) : "the name is null";

	if (reason)
		return weir_fail(-EINVAL, "%s", reason);
	memcpy(to, name, strlen(name) + 1);
	return 0;
}

const char *weir_noun(u32 type)
{
	static const char *const nouns[] = {
		[WEIR_TYPE_QUEUE] = "queue",
		[WEIR_TYPE_POOL] = "pool",
		[WEIR_TYPE_TOPIC] = "topic",
		[WEIR_TYPE_EXECUTOR] = "executor",
	};

	return type < ARRAY_SIZE(nouns) ? nouns[type] : "object";
}

int weir_fail_name(int error, const char *noun, const char *name)
{
	switch (-error) {
	case ENOENT:
		return weir_fail(error, "there is no %s '%s'", noun, name);
	case EEXIST:
		return weir_fail(error, "the name '%s' exists already", name);
	case EACCES:
		return weir_fail(
			error,
			"the mode of '%s' does not give this user that access",
			name);
	case EPERM:
		return weir_fail(error, "only its owner may remove '%s'", name);
	case ENODEV:
		return weir_fail(error, "this name space has been removed");
	case ENOTEMPTY:
		return weir_fail(
			error,
			"'%s' still has messages or tasks, or buffers that are out",
			name);
	default:
		return weir_fail_errno(error);
	}
}

/* Returns a descriptor. */
int weir_open_name(struct weir *w, const char *name, const char *noun,
		   u32 access)
{
	struct weir_ioc_name args = { .flags = access };
	int ret = w->local ? weir_fail_local("names") :
			     weir_name_arg(args.name, name);

	if (ret)
		return ret;
	ret = weir_ioctl(w->fd, WEIR_IOC_OPEN, (uintptr_t)&args);
	return ret < 0 ? weir_fail_name(ret, noun, name) : ret;
}

int weir_type_of(struct weir *w, const char *name)
{
	int fd = weir_open_name(w, name, ANY_NOUN, 0), ret;
	struct weir_ioc_info info;

	if (fd < 0)
		return fd;
	ret = weir_ioctl(fd, WEIR_IOC_INFO, (uintptr_t)&info);
	close(fd);
	return ret ? weir_fail_errno(ret) : info.config.type;
}

int weir_unlink(struct weir *w, const char *name, unsigned int flags)
{
	struct weir_ioc_name args = {
		.flags = flags & WEIR_FORCE ? WEIR_UNLINK_FORCE : 0,
	};
	int ret;

	if (w->local)
		return weir_fail_local("names");
	if (flags & ~WEIR_FORCE)
		return weir_fail(-EINVAL, "unknown flags %#x", flags);
	ret = weir_name_arg(args.name, name);
	if (ret)
		return ret;
	ret = weir_ioctl(w->fd, WEIR_IOC_UNLINK, (uintptr_t)&args);
	return ret ? weir_fail_name(ret, ANY_NOUN, name) : 0;
}

int weir_next_name(struct weir *w, char name[WEIR_NAME_MAX + 1])
{
	struct weir_ioc_name args = {};
	int ret;

	if (w->local)
		return weir_fail_local("names");
	if (!name)
		return weir_fail(-EINVAL, "the name is null");
	ret = *name ? weir_name_arg(args.name, name) : 0;
	if (ret)
		return ret;
	ret = weir_ioctl(w->fd, WEIR_IOC_NEXT_NAME, (uintptr_t)&args);
	if (ret)
		return ret == -ENOENT ? 0 : weir_fail_name(ret, ANY_NOUN, name);
	memcpy(name, args.name, WEIR_NAME_SIZE);
	return 1;
}
