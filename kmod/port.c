// SPDX-License-Identifier: GPL-2.0-only
/*
 * A port: one pollable descriptor on which a process's parked requests complete,
 * for programs that do not or may not use io_uring. Reading it finishes them.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "internal.h"

struct port {
	struct mm_struct *mm; /* where its requests' buffers are */
	wait_queue_head_t readers;
	spinlock_t lock; /* guards both lists */
	struct list_head parked;
	struct list_head woken;
};

struct port_request {
	struct weir_async async;
	struct port *port;
	struct list_head node;
	bool finished;
	long result;
};

static void wake_request(struct weir_waiter *waiter)
{
	struct port_request *request =
		container_of(waiter, struct port_request, async.req.waiter);
	struct port *port = request->port;

	spin_lock(&port->lock);
	list_move_tail(&request->node, &port->woken);
	spin_unlock(&port->lock);
	/* Freeing the request, and so the port, needs the lock held here. */
	wake_up_interruptible_poll(&port->readers, EPOLLIN | EPOLLRDNORM);
}

static void free_request(struct port_request *request)
{
	spin_lock(&request->port->lock);
	list_del(&request->node);
	spin_unlock(&request->port->lock);
	weir_async_destroy(&request->async);
	kfree(request);
}

static struct port_request *pop_woken(struct port *port)
{
	struct port_request *request;

	spin_lock(&port->lock);
	request = list_first_entry_or_null(&port->woken, struct port_request,
					   node);
	if (request)
		list_del_init(&request->node);
	spin_unlock(&port->lock);
	return request;
}

static int report(struct port_request *request, char __user *buf)
{
	struct weir_completion completion = { .tag = request->async.tag };

	if (!request->finished)
		request->result = weir_async_finish(&request->async, false);
	request->finished = true;
	completion.result = request->result;

	if (copy_to_user(buf, &completion, sizeof(completion))) {
		spin_lock(&request->port->lock);
		list_add(&request->node, &request->port->woken);
		spin_unlock(&request->port->lock);
		return -EFAULT;
	}
	free_request(request);
	return 0;
}

static ssize_t port_read(struct file *file, char __user *buf, size_t size,
			 loff_t *pos)
{
	struct port *port = file->private_data;
	struct port_request *request;
	ssize_t done = 0;
	int ret = 0;

	if (port->mm != current->mm)
		return -EPERM;
	if (size < sizeof(struct weir_completion))
		return -EINVAL;

	while (size - done >= sizeof(struct weir_completion)) {
		request = pop_woken(port);
		ret = request ? report(request, buf + done) : -EAGAIN;
		if (ret)
			break;
		done += sizeof(struct weir_completion);
		cond_resched();
	}
	return done ?: ret;
}

static __poll_t port_poll(struct file *file, poll_table *table)
{
	struct port *port = file->private_data;
	bool empty;

	poll_wait(file, &port->readers, table);
	spin_lock(&port->lock);
	empty = list_empty(&port->woken);
	spin_unlock(&port->lock);
	return empty ? 0 : EPOLLIN | EPOLLRDNORM;
}

/* The newest first, since each message that is given back goes first. */
static struct port_request *last_request(struct port *port)
{
	struct port_request *request = NULL;
	struct list_head *list;

	spin_lock(&port->lock);
	list = list_empty(&port->parked) ? &port->woken : &port->parked;
	if (!list_empty(list))
		request = list_last_entry(list, struct port_request, node);
	spin_unlock(&port->lock);
	return request;
}

static int port_release(struct inode *inode, struct file *file)
{
	struct port *port = file->private_data;
	struct port_request *request;

	while ((request = last_request(port))) {
		if (!request->finished)
			weir_async_finish(&request->async, true);
		free_request(request);
		cond_resched();
	}
	mmdrop(port->mm);
	kfree(port);
	return 0;
}

static const struct file_operations port_fops = {
	.owner = THIS_MODULE,
	.read = port_read,
	.poll = port_poll,
	.release = port_release,
};

int weir_port_create(void)
{
	struct port *port = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!port)
		return -ENOMEM;
	port->mm = current->mm;
	init_waitqueue_head(&port->readers);
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->parked);
	INIT_LIST_HEAD(&port->woken);

	file = anon_inode_getfile("[weir-port]", &port_fops, port,
				  O_RDONLY | O_NONBLOCK);
	if (IS_ERR(file))
		kfree(port);
	else
		mmgrab(port->mm);
	return weir_install_fd(file);
}

struct port_errand {
	struct weir_errand errand;
	struct port *port;
};

static struct weir_async *create_request(struct weir_errand *errand)
{
	struct port *port =
		container_of(errand, struct port_errand, errand)->port;
	struct port_request *request =
		kzalloc(sizeof(*request), GFP_KERNEL_ACCOUNT);

	if (!request)
		return NULL;
	weir_async_init(&request->async, errand->handle, wake_request);
	request->port = port;
	spin_lock(&port->lock);
	list_add_tail(&request->node, &port->parked);
	spin_unlock(&port->lock);
	return &request->async;
}

/* Returns the operation's result, or -EINPROGRESS if the port will have it. */
long weir_port_submit(const struct weir_handle *handle,
		      const struct weir_ioc_submit __user *user)
{
	struct weir_ioc_submit args;
	struct port_errand door;
	long ret;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;

	CLASS(fd, target)(args.port_fd);
	if (!fd_file(target) || fd_file(target)->f_op != &port_fops)
		return -EBADF;
	door.port = fd_file(target)->private_data;
	if (door.port->mm != current->mm)
		return -EPERM;

	door.errand = (struct weir_errand){
		.handle = handle,
		.io = args.io,
		.tag = args.tag,
		.op = args.op,
		.create = create_request,
	};
	ret = weir_async_call(&door.errand);
	if (ret != WEIR_PARKED && door.errand.async)
		free_request(container_of(door.errand.async,
					  struct port_request, async));
	return ret;
}
