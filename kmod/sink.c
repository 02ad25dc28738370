// SPDX-License-Identifier: GPL-2.0-only
/* A user's file, which a kernel worker writes with that user's rights and limits. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "drain.h"

/*
 * On these a write only stores bytes, and waits for no process or server. No flag
 * of a file system says so: fuseblk and the cluster ones have a device too.
 */
static const char *const local_types[] = {
	"bcachefs", "btrfs", "exfat", "ext2",	"ext3",	 "ext4",
	"f2fs",	    "jffs2", "jfs",   "nilfs2", "ntfs3", "ramfs",
	"rootfs",   "tmpfs", "ubifs", "vfat",	"xfs",	 "zfs",
};

static int check_file(struct file *file)
{
	/* Under an overlay, what counts is the layer that takes the writes. */
	struct inode *inode = d_real_inode(file->f_path.dentry);

	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if (!S_ISREG(inode->i_mode) || file->f_flags & O_DIRECT ||
	    match_string(local_types, ARRAY_SIZE(local_types),
			 inode->i_sb->s_type->name) < 0)
		return -EMEDIUMTYPE;
	return 0;
}

int weir_sink_open(struct weir_sink *sink, int fd)
{
	struct file *file __free(fput) = fget(fd);
	int ret = file ? check_file(file) : -EBADF;
	struct cred *cred;

	if (ret)
		return ret;
	cred = prepare_creds();
	if (!cred)
		return -ENOMEM;
	/* Senders choose the bytes, so not even root's drain keeps a setuid bit. */
	cap_lower(cred->cap_effective, CAP_FSETID);
	*sink = (struct weir_sink){
		.file = no_free_ptr(file),
		.cred = cred,
		.memcg = get_mem_cgroup_from_mm(current->mm),
		.size_limit = rlimit(RLIMIT_FSIZE),
	};
	return 0;
}

void weir_sink_close(struct weir_sink *sink)
{
	if (!sink->file)
		return;
	fput(sink->file);
	put_cred(sink->cred);
	mem_cgroup_put(sink->memcg);
}

static u64 size_of(const struct weir_sink *sink)
{
	return i_size_read(d_real_inode(sink->file->f_path.dentry));
}

/* The file system would apply the worker's limit, and there is none. */
u64 weir_sink_room(const struct weir_sink *sink)
{
	return sink->size_limit - min(size_of(sink), sink->size_limit);
}

/* Does the file still end with the last write? */
bool weir_sink_is_as_left(const struct weir_sink *sink)
{
	return size_of(sink) == sink->end;
}

struct identity {
	const struct cred *cred;
	struct mem_cgroup *memcg;
};

static struct identity act_as_user(const struct weir_sink *sink)
{
	return (struct identity){ override_creds(sink->cred),
				  set_active_memcg(sink->memcg) };
}

static void act_as_self(struct identity self)
{
	set_active_memcg(self.memcg);
	revert_creds(self.cred);
}

/* Returns how many bytes it wrote, which is never 0. */
ssize_t weir_sink_append(struct weir_sink *sink, void *data, size_t len)
{
	struct identity self = act_as_user(sink);
	struct kvec vec = { data, len };
	struct iov_iter iter;
	loff_t end = 0;
	ssize_t ret;

	iov_iter_kvec(&iter, ITER_SOURCE, &vec, 1, len);
	ret = vfs_iter_write(sink->file, &iter, &end, RWF_APPEND);
	act_as_self(self);
	if (ret > 0)
		sink->end = end;
	return ret ?: -EIO;
}

/* Takes the last @len bytes back, unless somebody has written after them. */
void weir_sink_retract(struct weir_sink *sink, u32 len)
{
	struct identity self = act_as_user(sink);
	struct file *file = sink->file;
	struct inode *inode = file_inode(file);
	struct iattr attr = {
		.ia_valid = ATTR_SIZE | ATTR_FILE | ATTR_MTIME | ATTR_CTIME,
		.ia_size = sink->end - len,
		.ia_file = file,
	};

	file_start_write(file);
	inode_lock(inode);
	if (!IS_APPEND(inode) && !IS_IMMUTABLE(inode) && attr.ia_size >= 0 &&
	    weir_sink_is_as_left(sink))
		notify_change(file_mnt_idmap(file), file->f_path.dentry, &attr,
			      NULL);
	inode_unlock(inode);
	file_end_write(file);
	act_as_self(self);
}

int weir_sink_sync(struct weir_sink *sink)
{
	struct identity self = act_as_user(sink);
	int ret = vfs_fsync(sink->file, true);

	act_as_self(self);
	return ret;
}
