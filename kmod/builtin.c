// SPDX-License-Identifier: GPL-2.0-only
/* The operations that every kernel executor has. */
#include <crypto/hash.h>
#include <crypto/sha2.h>
#include <linux/module.h>

#include "compat.h"
#include "executor.h"

static struct crypto_shash *sha256_tfm;

static int fill_begin(struct weir_run *run)
{
	return run->len > 1 ? -EINVAL : 0;
}

static void fill_step(struct weir_run *run, void *const *data, size_t len)
{
	memset(data[0], run->len ? *(const u8 *)run->payload : 0, len);
}

static void copy_step(struct weir_run *run, void *const *data, size_t len)
{
	memcpy(data[1], data[0], len);
}

static u32 *crc_of(struct weir_run *run)
{
	return (u32 *)run->state;
}

/* A payload is the checksum of what came before. */
static int crc32c_begin(struct weir_run *run)
{
	if (run->len && run->len != sizeof(u32))
		return -EINVAL;
	*crc_of(run) = run->len ? ~*(const u32 *)run->payload : U32_MAX;
	return 0;
}

static void crc32c_step(struct weir_run *run, void *const *data, size_t len)
{
	*crc_of(run) = weir_crc32c(*crc_of(run), data[0], len);
}

static s64 crc32c_end(struct weir_run *run)
{
	return ~*crc_of(run);
}

struct sha256_run {
	int error;
	struct shash_desc desc; /* last, since the hash's state follows it */
};

static struct sha256_run *sha256_of(struct weir_run *run)
{
	static_assert(sizeof(struct sha256_run) + HASH_MAX_DESCSIZE <=
		      sizeof(run->state));

	return (struct sha256_run *)run->state;
}

static int sha256_begin(struct weir_run *run)
{
	struct sha256_run *hash = sha256_of(run);

	if (run->len)
		return -EINVAL;
	if (run->reply_size < SHA256_DIGEST_SIZE)
		return -EMSGSIZE;
	hash->error = 0;
	hash->desc.tfm = sha256_tfm;
	return crypto_shash_init(&hash->desc);
}

static void sha256_step(struct weir_run *run, void *const *data, size_t len)
{
	struct sha256_run *hash = sha256_of(run);

	hash->error = hash->error ?:
			      crypto_shash_update(&hash->desc, data[0], len);
}

static s64 sha256_end(struct weir_run *run)
{
	struct sha256_run *hash = sha256_of(run);

	run->reply_len = SHA256_DIGEST_SIZE;
	return hash->error ?: crypto_shash_final(&hash->desc, run->reply);
}

static struct weir_operation builtins[] = {
	{ .name = "nop" },
	{
		.name = "fill",
		.buffers = 1,
		.writes = true,
		.begin = fill_begin,
		.step = fill_step,
	},
	{
		.name = "copy",
		.buffers = 2,
		.writes = true,
		.step = copy_step,
	},
	{
		.name = "crc32c",
		.buffers = 1,
		.begin = crc32c_begin,
		.step = crc32c_step,
		.end = crc32c_end,
	},
	{
		.name = "sha256",
		.buffers = 1,
		.begin = sha256_begin,
		.step = sha256_step,
		.end = sha256_end,
	},
};

int weir_builtin_init(void)
{
	sha256_tfm = crypto_alloc_shash("sha256", 0, 0);
	if (IS_ERR(sha256_tfm))
		return PTR_ERR(sha256_tfm);
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		WARN_ON(weir_operation_register(&builtins[i]));
	return 0;
}

/* No executor is left, and the table goes with the module. */
void weir_builtin_exit(void)
{
	crypto_free_shash(sha256_tfm);
}

/* The hash is chosen once, so the processor's own must be there by then. */
MODULE_SOFTDEP("pre: sha256");
